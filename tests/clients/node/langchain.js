import { ChatAnthropic } from "@langchain/anthropic";
import { ChatGoogleGenerativeAI } from "@langchain/google-genai";
import { ChatOpenAI } from "@langchain/openai";

const [model, ...questions] = process.argv.slice(2);
const chat = {
  gpt: () => new ChatOpenAI({ model }),
  claude: () => new ChatAnthropic({ model }),
  // This one reads no variable by itself.
  gemini: () => new ChatGoogleGenerativeAI({ model, baseUrl: process.env.GOOGLE_GEMINI_BASE_URL }),
}[model.split("-")[0]]();
for (const question of questions) {
  console.log((await chat.invoke(question)).text);
}
