import sys

from litellm import completion

model, *questions = sys.argv[1:]
provider = {"gpt": "openai", "claude": "anthropic", "gemini": "gemini"}[model.split("-")[0]]
for question in questions:
    reply = completion(model=f"{provider}/{model}", messages=[{"role": "user", "content": question}])
    print(reply.choices[0].message.content)
