import { anthropic } from "@ai-sdk/anthropic";
import { createGoogle } from "@ai-sdk/google";
import { openai } from "@ai-sdk/openai";
import { generateText } from "ai";

const [model, ...questions] = process.argv.slice(2);
// This one reads no variable by itself.
const google = createGoogle({ baseURL: `${process.env.GOOGLE_GEMINI_BASE_URL}/v1beta` });
const provider = { gpt: openai, claude: anthropic, gemini: google }[model.split("-")[0]];
for (const prompt of questions) {
  console.log((await generateText({ model: provider(model), prompt })).text);
}
