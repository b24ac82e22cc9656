import sys

model, *questions = sys.argv[1:]
if model.startswith("gpt"):
    from langchain_openai import ChatOpenAI as Chat
elif model.startswith("claude"):
    from langchain_anthropic import ChatAnthropic as Chat
else:
    from langchain_google_genai import ChatGoogleGenerativeAI as Chat

chat = Chat(model=model)
for question in questions:
    print(chat.invoke(question).text)
