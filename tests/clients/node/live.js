import { GoogleGenAI } from "@google/genai";

const [model, turns] = process.argv.slice(2);
const onmessage = (message) => {
  if (message.text) console.log(message.text);
  if (message.serverContent?.turnComplete) session.close();
};
const session = await new GoogleGenAI({}).live.connect({ model, callbacks: { onmessage } });
session.sendClientContent({ turns });
