import sys

from google import genai

model, *questions = sys.argv[1:]
client = genai.Client()
for question in questions:
    print(client.models.generate_content(model=model, contents=question).text)
