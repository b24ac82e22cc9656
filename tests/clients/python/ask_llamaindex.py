import sys

model, *questions = sys.argv[1:]
if model.startswith("gpt"):
    from llama_index.llms.openai import OpenAI as Model
elif model.startswith("claude"):
    from llama_index.llms.anthropic import Anthropic as Model
else:
    from llama_index.llms.google_genai import GoogleGenAI as Model

llm = Model(model=model)
for question in questions:
    print(llm.complete(question).text)
