import { GoogleGenAI } from "@google/genai";

const [model, ...questions] = process.argv.slice(2);
const client = new GoogleGenAI({});
for (const contents of questions) {
  console.log((await client.models.generateContent({ model, contents })).text);
}
