"""The responses that the proxy makes itself."""

import random
from contextlib import suppress

import msgspec
from aiohttp import web

from likewise.plan import Plan
from likewise_sidecar import clock
from likewise_sidecar.memory import Hit
from likewise_sidecar.stages import note_outcome


def hit_response(plan: Plan, hit: Hit) -> web.Response:
    note_outcome(hit.reason, hit.entry.id)
    body = plan.dialect.replay(hit.entry.reply, plan.call, random.randbytes(16).hex())
    headers = {
        "Content-Type": plan.call.content_type,
        "Cache-Status": "likewise; hit; detail=" + hit.reason,
        "Age": str(max(0, int(clock.now() - hit.entry.created_at))),
        "Likewise-Entry": hit.entry.id,
    }
    if hit.similarity is not None:
        headers["Likewise-Similarity"] = f"{hit.similarity:.4f}"
    return web.Response(body=body, headers=headers)


async def send(http: web.BaseRequest, response: web.Response) -> None:
    """Returns once the caller has taken most of it, or has hung up."""
    with suppress(ConnectionError):
        await response.prepare(http)
        await response.write_eof()
    # aiohttp keeps a connection's last response until its next request.
    response.body = None


def error_response(status: int, code: str, message: str) -> web.Response:
    body = msgspec.json.encode({"error": {"type": "likewise_error", "code": code, "message": message}})
    return web.Response(status=status, body=body, content_type="application/json")
