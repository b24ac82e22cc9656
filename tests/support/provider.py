"""A stand-in for an OpenAI-compatible provider, on a real socket. It is the only part that tests replace."""

import asyncio
import json
import threading
from collections import deque
from dataclasses import dataclass

from aiohttp import web
from multidict import CIMultiDict

USAGE = {"prompt_tokens": 10, "completion_tokens": 20, "total_tokens": 30}
DONE = b"data: [DONE]\n\n"


@dataclass
class Call:
    method: str
    target: str
    headers: CIMultiDict
    body: bytes
    cancelled: bool = False


def completion(content="Here is what to do.", finish_reason="stop", **message):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": content, **message},
        "finish_reason": finish_reason,
    }
    frame = {"id": "chatcmpl-original", "object": "chat.completion", "created": 1, "model": "stand-in"}
    return {**frame, "choices": [choice], "usage": USAGE}


def chunk(finish_reason=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    frame = {"id": "chatcmpl-original", "object": "chat.completion.chunk", "created": 1, "model": "stand-in"}
    return event({**frame, "choices": [choice]})


def event(data):
    return b"data: " + json.dumps(data, ensure_ascii=False).encode() + b"\n\n"


def replying(body, status=200, headers=None, *, after=None):
    """`after` is a `threading.Event` that holds the reply back."""

    async def handle(request):
        await _released(after)
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        return web.Response(body=data, status=status, headers=headers, content_type="application/json")

    return handle


def streaming(*pieces, headers=None, then_drop=False):
    """Writes each piece apart. A `threading.Event` among them holds back the rest."""

    async def handle(request):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream", **(headers or {})})
        await response.prepare(request)
        for piece in pieces:
            if isinstance(piece, threading.Event):
                await _released(piece)
            else:
                await response.write(piece)
                await asyncio.sleep(0.002)
        if then_drop:
            request.transport.close()
        return response

    return handle


async def _released(gate):
    while gate and not gate.is_set():
        await asyncio.sleep(0.005)


class Provider:
    """Answers with the next handler in `script`, and otherwise with prose that differs on every call."""

    def __init__(self, tls=None):
        self.calls = []
        self.script = deque()
        self._answered = 0
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.port = asyncio.run_coroutine_threadsafe(self._start(tls), self._loop).result()
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.port}/v1"

    async def _start(self, tls):
        server = web.Server(self._handle, handler_cancellation=True, auto_decompress=False)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=tls).start()
        return self._runner.addresses[0][1]

    def close(self):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _handle(self, request):
        body = await request.content.read() if request.body_exists else b""
        self.calls.append(call := Call(request.method, request.raw_path, CIMultiDict(request.headers), body))
        try:
            return await (self.script.popleft() if self.script else self._answer(body))(request)
        except asyncio.CancelledError:
            call.cancelled = True
            raise

    def _answer(self, body):
        self._answered += 1
        text = f"Open the help centre and follow the steps in guide {self._answered}, which covers this."
        try:
            asked = json.loads(body)
            stream, options = asked.get("stream"), asked.get("stream_options")
        except (ValueError, AttributeError, RecursionError):
            stream = options = None
        if not stream:
            return replying(completion(text))
        usage = [event({"id": "chatcmpl-original", "choices": [], "usage": USAGE})] if options else []
        words = [chunk(content=text[:20]), chunk(content=text[20:])]
        return streaming(chunk(role="assistant"), *words, chunk("stop"), *usage, DONE)
