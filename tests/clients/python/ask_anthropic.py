import sys

from anthropic import Anthropic

model, *questions = sys.argv[1:]
client = Anthropic()
for question in questions:
    messages = [{"role": "user", "content": question}]
    print(client.messages.create(model=model, max_tokens=1024, messages=messages).content[0].text)
