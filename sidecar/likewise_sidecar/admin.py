"""The admin port: health and metrics. It changes nothing."""

import asyncio
import time

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, ProcessCollector, generate_latest

from likewise.errors import Unavailable
from likewise.reasons import Reason
from likewise_sidecar.backends import Backends, Down
from likewise_sidecar.link import ControlLink
from likewise_sidecar.metrics import Metrics


def admin_app(link: ControlLink, backends: Backends, metrics: Metrics) -> web.Application:
    registry = CollectorRegistry()
    registry.register(metrics)
    ProcessCollector(registry=registry)

    async def healthz(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readyz(_: web.Request) -> web.Response:
        fault = await _fault(link, backends)
        return web.Response(status=503, text=f"{fault}\n") if fault else web.Response(text="ok\n")

    async def scrape(_: web.Request) -> web.Response:
        return web.Response(
            body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4}
        )

    app = web.Application()
    app.add_routes([web.get("/healthz", healthz), web.get("/readyz", readyz), web.get("/metrics", scrape)])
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
            await backends.matcher.warm()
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
