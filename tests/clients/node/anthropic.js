import Anthropic from "@anthropic-ai/sdk";

const [model, ...questions] = process.argv.slice(2);
const client = new Anthropic();
for (const content of questions) {
  const reply = await client.messages.create({ model, max_tokens: 1024, messages: [{ role: "user", content }] });
  console.log(reply.content[0].text);
}
