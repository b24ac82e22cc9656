"""The admin port: health and metrics. It changes nothing."""

import asyncio
import time

import aiohttp
from aiohttp import web

from likewise.errors import Unavailable
from likewise.models import CLASSIFIER
from likewise.reasons import Reason
from likewise_sidecar.backends import Backends, Down
from likewise_sidecar.counts import Counts
from likewise_sidecar.link import ControlLink
from likewise_telemetry.service import PROMETHEUS_TEXT, Telemetry


def admin_app(
    link: ControlLink, backends: Backends, counts: Counts, telemetry: Telemetry, embedder_socket: str | None
) -> web.Application:
    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        # Loading holds the GIL for long enough to make lookups run late.
        await counts.loaded.wait()
        fault = await _fault(link, backends)
        return web.Response(status=503, text=f"{fault}\n") if fault else web.Response(text="ok\n")

    async def embedder_metrics(_: web.Request) -> web.Response:
        if embedder_socket is None:
            raise web.HTTPNotFound
        try:
            async with (
                aiohttp.ClientSession(connector=aiohttp.UnixConnector(embedder_socket)) as session,
                session.get("http://embedder/metrics", timeout=aiohttp.ClientTimeout(5)) as reply,
            ):
                return web.Response(status=reply.status, body=await reply.read(), headers=PROMETHEUS_TEXT)
        except (aiohttp.ClientError, TimeoutError):
            return web.Response(status=503, text=f"{Reason.EMBEDDER_DOWN}\n")

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz)])
    app.add_routes([web.get("/metrics", telemetry.scrape), web.get("/metrics/embedder", embedder_metrics)])
    return app


async def _fault(link: ControlLink, backends: Backends) -> Reason | None:
    """Tries what a similar match needs, rather than trusting what was last seen."""
    snapshot = link.snapshot
    if snapshot is None:
        return Reason.NO_POLICY
    suspect = Reason.EMBEDDER_DOWN
    try:
        async with asyncio.timeout(2):
            vector = await backends.models.embed("Is the cache ready?")
            if vector is None or not snapshot.collections:
                return suspect
            await backends.models.classify("Is the cache ready?", CLASSIFIER)
            backends.embedder.succeeded()
            suspect = Reason.INDEX_DOWN
            for collection in snapshot.collections.values():
                await backends.store.search(
                    collection, "0" * 32, vector, now=time.time(), min_similarity=1, limit=1
                )
            backends.index.succeeded()
    except (Down, Unavailable, TimeoutError):
        return suspect
    return None
