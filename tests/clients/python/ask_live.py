import asyncio
import sys

from google import genai


async def ask(model, question):
    async with genai.Client().aio.live.connect(model=model) as session:
        await session.send_client_content(turns={"role": "user", "parts": [{"text": question}]})
        async for message in session.receive():
            print(message.text)


asyncio.run(ask(*sys.argv[1:]))
