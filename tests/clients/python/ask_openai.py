import sys

from openai import OpenAI

model, *questions = sys.argv[1:]
client = OpenAI()
for question in questions:
    print(client.responses.create(model=model, input=question).output_text)
