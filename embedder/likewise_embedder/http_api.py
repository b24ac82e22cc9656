"""OpenAI's embeddings API, for callers other than the cache. All of it runs as bulk work."""

import asyncio
from typing import Literal

import msgspec
from aiohttp import web

from likewise.errors import ConfigError, Unavailable
from likewise_embedder.access import Access
from likewise_embedder.batching import Overloaded
from likewise_embedder.engine import Results
from likewise_embedder.service import MOST_BYTES, MOST_ITEMS, Service

_LONGEST_PREFIX = 1024


class _Request(msgspec.Struct):
    input: str | list[str]
    model: str | None = None
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: int | None = None
    prefix: str | None = None


def _error(status: int, code: str, message: str) -> web.Response:
    kind = "invalid_request_error" if status < 500 else "server_error"
    body = {"error": {"message": message, "type": kind, "param": None, "code": code}}
    return web.json_response(body, status=status, headers={"Retry-After": "1"} if status == 429 else None)


def _render(results: Results, model: str, base64: bool) -> bytes:
    # Row by row, so that a large reply never holds the GIL for long.
    rows = [
        msgspec.Raw(
            msgspec.json.encode(
                {
                    "object": "embedding",
                    "index": index,
                    "embedding": row.tobytes() if base64 else row.tolist(),
                }
            )
        )
        for index, row in enumerate(results.values)
    ]
    tokens = int(results.lengths.sum())
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return msgspec.json.encode({"object": "list", "data": rows, "model": model, "usage": usage})


class _Api:
    def __init__(self, service: Service, access: Access) -> None:
        self._service, self._access = service, access

    async def ready(self, _: web.Request) -> web.Response:
        return web.Response(text="ready\n")

    async def embeddings(self, http: web.Request) -> web.Response:
        if not self._access.admits(http.headers.get("Authorization", "")):
            return _error(401, "invalid_api_key", "Send the embedder's bearer token as the API key.")
        try:
            request = msgspec.json.decode(await http.read(), type=_Request)
        except web.HTTPRequestEntityTooLarge:
            return _error(413, "request_too_large", f"Send at most {MOST_BYTES // 2**20} MiB a request.")
        except (ValueError, RecursionError) as error:
            hint = " Send text: token ids belong to another tokenizer." if "$.input[" in str(error) else ""
            return _error(400, "invalid_request", f"{error}.{hint}")
        texts = [request.input] if isinstance(request.input, str) else request.input
        if refusal := self._refusal(request, len(texts)):
            return refusal
        try:
            results = await self._service.embed(texts, bulk=True, prefix=request.prefix)
        except Overloaded:
            return _error(429, "overloaded", "The embedder's queue is full.")
        except Unavailable as error:
            return _error(500, "model_failed", str(error))
        card = self._service.embedder.card
        if results.too_long.any():
            index = int(results.too_long.argmax())
            message = f"Input {index} has {results.lengths[index]} tokens, and the model takes {card.window}."
            return _error(400, "context_length_exceeded", message)
        body = await asyncio.to_thread(_render, results, card.name, request.encoding_format == "base64")
        return web.Response(body=body, content_type="application/json")

    def _refusal(self, request: _Request, count: int) -> web.Response | None:
        name, dimension = self._service.embedder.card.name, self._service.embedder.space.dimension
        # A caller that believes it has another model's vectors would mix them with that model's.
        if request.model and _short(request.model) != _short(name):
            return _error(404, "model_not_found", f"This server has only the model {name}.")
        if request.dimensions not in (None, dimension):
            return _error(400, "invalid_request", f"This model's vectors have {dimension} dimensions.")
        if not 1 <= count <= MOST_ITEMS:
            return _error(400, "invalid_request", f"Send from 1 to {MOST_ITEMS} inputs.")
        if len(request.prefix or "") > _LONGEST_PREFIX:
            return _error(400, "invalid_request", f"A prefix has at most {_LONGEST_PREFIX} characters.")
        return None


def _short(model: str) -> str:
    return model.partition("@")[0].rstrip("/").rpartition("/")[2].lower()


async def start(service: Service, host: str, port: int, access: Access) -> web.AppRunner:
    api = _Api(service, access)
    app = web.Application(client_max_size=MOST_BYTES)
    app.add_routes([web.post("/v1/embeddings", api.embeddings), web.get("/readyz", api.ready)])
    runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=5)
    await runner.setup()
    tls = access.certificate.for_http() if access.certificate else None
    try:
        await web.TCPSite(runner, host, port, ssl_context=tls).start()
    except OSError as error:
        raise ConfigError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --http-port."
        ) from error
    return runner
