"""A support bot that knows nothing of Likewise.

`python bot.py` serves GET /?tenant=north&question=... and `python bot.py TENANT QUESTION` asks once.
"""

import json
import signal
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from openai import OpenAI

# Without retries, every failure shows.
client = OpenAI(max_retries=0)


def ask(tenant: str, question: str) -> str:
    reply = client.chat.completions.with_raw_response.create(
        model="stand-in",
        messages=[{"role": "user", "content": question}],
        extra_headers={"x-tenant": tenant},
    )
    answer = reply.parse().choices[0].message.content
    return json.dumps({"answer": answer, "cache": reply.headers.get("Cache-Status")})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = ask(**dict(parse_qsl(urlsplit(self.path).query)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body.encode())


if __name__ == "__main__":
    if sys.argv[1:]:
        print(ask(*sys.argv[1:]))
    else:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        ThreadingHTTPServer(("", 8000), Handler).serve_forever()
