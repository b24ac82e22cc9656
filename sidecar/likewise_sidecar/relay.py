"""Passes a request to the upstream and its reply back, byte for byte, as they come. It never retries."""

import asyncio
import contextlib
import urllib.parse
import urllib.request
from collections.abc import AsyncIterable, Awaitable, Callable
from functools import lru_cache
from typing import TypeAlias

import aiohttp
from aiohttp import WSMsgType, web
from multidict import CIMultiDict, MultiMapping
from yarl import URL

from likewise.plan import Request
from likewise.reasons import Reason
from likewise.recorder import READABLE_ENCODINGS
from likewise_sidecar.responses import error_response, send

MAX_HEADER_BYTES = 64 * 1024
MAX_MESSAGE_BYTES = 32 * 1024 * 1024
READ_BYTES = 32 * 1024
"""A connection stops reading at twice this, while the other side is slow."""
_PER_HOP = frozenset(
    {
        "connection",
        "expect",
        "host",
        "keep-alive",
        "proxy-authenticate",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
    }
)

Body: TypeAlias = bytes | AsyncIterable[bytes] | None
Tap: TypeAlias = Callable[[bytes], Awaitable[None]]
"""Sees each chunk, and then an empty one if the body ended properly.

It sees them before the caller does, who may hang up or ask again as soon as it has the last byte.
"""
Watcher: TypeAlias = Callable[[aiohttp.ClientResponse], Tap | None]


class _Refused(Exception):
    """Carries the answer to a WebSocket handshake past aiohttp, which would drop its body or follow it."""

    def __init__(self, answer: aiohttp.ClientResponse) -> None:
        self.answer = answer


def _session(
    connector: aiohttp.BaseConnector, *middlewares: aiohttp.ClientMiddlewareType
) -> aiohttp.ClientSession:
    session = aiohttp.ClientSession(
        connector=connector,
        connector_owner=False,
        middlewares=middlewares,
        # How long to wait for an answer is the app's choice.
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=30),
        cookie_jar=aiohttp.DummyCookieJar(),
        auto_decompress=False,
        read_bufsize=READ_BYTES,
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        max_line_size=MAX_HEADER_BYTES,
        max_field_size=MAX_HEADER_BYTES,
    )
    # aiohttp would send a GET or DELETE again on a dropped connection, and has no public switch for that.
    session._retry_connection = False
    return session


class Relay:
    def __init__(self) -> None:
        self._connector = aiohttp.TCPConnector(limit=0)
        self._session = _session(self._connector)

    async def close(self) -> None:
        await self._session.close()
        await self._connector.close()

    async def forward(
        self,
        request: web.BaseRequest,
        route: Request,
        body: Body,
        reason: Reason,
        watch: Watcher,
        *,
        readable: bool,
    ) -> web.StreamResponse:
        """With `readable`, the upstream is offered only those of the caller's encodings that we can read."""
        target = URL(route.url + route.path + (route.query and f"?{route.query}"), encoded=True)
        headers = _end_to_end(request.headers)
        if readable and (offers := headers.popall("Accept-Encoding", None)):
            kept = [
                o.strip()
                for o in ",".join(offers).split(",")
                if o.strip().lower().startswith(READABLE_ENCODINGS)
            ]
            headers["Accept-Encoding"] = ", ".join(kept) or "identity"
        proxy = egress_proxy(target.scheme, target.raw_authority)
        try:
            if request.headers.get("Upgrade", "").lower() == "websocket":
                return await self._tunnel(request, target, headers, proxy)
            upstream = await self._session.request(
                request.method, target, headers=headers, data=body, allow_redirects=False, proxy=proxy
            )
        except _Refused as refusal:
            upstream = refusal.answer
        except (aiohttp.ClientError, OSError) as error:
            # The error's own text can hold the URL, and so a key.
            message = f"Likewise got no answer from {target.host} ({type(error).__name__})."
            return error_response(502, "upstream-unreachable", message)
        async with upstream:
            # A reply that is all here goes out in one write, and wakes its caller once.
            is_whole = upstream.content.is_eof() and not upstream.content.exception()
            kind = web.Response if is_whole else web.StreamResponse
            response = kind(
                status=upstream.status, reason=upstream.reason, headers=_end_to_end(upstream.headers)
            )
            if upstream.status // 100 == 3 and (location := upstream.headers.get("Location")):
                # The caller would resolve it against the proxy's address.
                location = urllib.parse.urljoin(str(target), location)
                inside = location.startswith(route.url + "/")
                response.headers["Location"] = (
                    f"/{route.name}{location[len(route.url) :]}" if inside else location
                )
            earlier = response.headers.popall("Cache-Status", [])
            response.headers["Cache-Status"] = ", ".join([*earlier, f"likewise; fwd=miss; detail={reason}"])
            await _pump(request, upstream, response, watch(upstream))
        return response

    async def _tunnel(
        self, request: web.BaseRequest, target: URL, headers: CIMultiDict[str], proxy: str | None
    ) -> web.StreamResponse:
        offered = ",".join(headers.getall("Sec-WebSocket-Protocol", ()))
        accepted: list[tuple[str, str]] = []

        async def shake(
            sent: aiohttp.ClientRequest, handler: aiohttp.ClientHandlerType
        ) -> aiohttp.ClientResponse:
            answer = await handler(sent)
            if answer.status != 101:
                raise _Refused(answer)
            accepted.extend(_beside_handshake(_end_to_end(answer.headers)))
            return answer

        async with (
            _session(self._connector, shake) as session,
            session.ws_connect(
                target,
                headers=_beside_handshake(headers),
                protocols=[name.strip() for name in offered.split(",") if name.strip()],
                proxy=proxy,
                max_msg_size=MAX_MESSAGE_BYTES,
            ) as upstream,
        ):
            protocols = [upstream.protocol] if upstream.protocol else []
            caller = web.WebSocketResponse(
                protocols=protocols, max_msg_size=MAX_MESSAGE_BYTES, compress=False
            )
            caller.headers.extend(accepted)
            await caller.prepare(request)
            await asyncio.gather(_copy(caller, upstream), _copy(upstream, caller))
        return caller


async def _pump(
    request: web.BaseRequest, upstream: aiohttp.ClientResponse, response: web.StreamResponse, tap: Tap | None
) -> None:
    async def tapped(chunk: bytes) -> bytes:
        if tap:
            await tap(chunk)
            if chunk and upstream.content.at_eof() and not upstream.content.exception():
                await tap(b"")
        return chunk

    if isinstance(response, web.Response):
        response.body = await tapped(upstream.content.read_nowait())
        return await send(request, response)
    # A caller that hangs up cancels this task, unless others share the call: then it reads on for them.
    with contextlib.suppress(ConnectionError):
        await response.prepare(request)
    while True:
        try:
            chunk = await upstream.content.readany()
        except (aiohttp.ClientError, OSError):
            # Ending the reply properly would pass off its first part as the whole.
            if request.transport:
                request.transport.close()
            return None
        if not await tapped(chunk):
            return None
        if request.transport:
            with contextlib.suppress(ConnectionError):
                await response.write(chunk)


_Socket: TypeAlias = "web.WebSocketResponse | aiohttp.ClientWebSocketResponse"


async def _copy(source: _Socket, sink: _Socket) -> None:
    with contextlib.suppress(ConnectionError):
        while (message := await source.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
            await (sink.send_str if message.type is WSMsgType.TEXT else sink.send_bytes)(message.data)
        if message.type is WSMsgType.CLOSE:
            await sink.close(code=message.data or 1000, message=(message.extra or "").encode())
    await sink.close(code=aiohttp.WSCloseCode.GOING_AWAY)


def _beside_handshake(headers: MultiMapping[str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.items() if not name.lower().startswith("sec-websocket-")]


def _end_to_end(headers: MultiMapping[str]) -> CIMultiDict[str]:
    kept = CIMultiDict(headers)
    for name in _per_hop(tuple(headers), headers.get("Connection", "")):
        kept.popall(name, None)
    return kept


@lru_cache(maxsize=64)
def _per_hop(names: tuple[str, ...], connection: str) -> list[str]:
    named = _PER_HOP.union(map(str.strip, connection.lower().split(",")))
    return [name for name in map(str.lower, names) if name in named or name.startswith("likewise-")]


@lru_cache(maxsize=64)
def egress_proxy(scheme: str, authority: str) -> str | None:
    """aiohttp's `trust_env` would look this up in a thread on every call, and add logins from `.netrc`."""
    proxy = None if urllib.request.proxy_bypass(authority) else urllib.request.getproxies().get(scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
