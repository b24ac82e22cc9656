import OpenAI from "openai";

const [model, ...questions] = process.argv.slice(2);
const client = new OpenAI();
for (const content of questions) {
  const reply = await client.chat.completions.create({ model, messages: [{ role: "user", content }] });
  console.log(reply.choices[0].message.content);
}
