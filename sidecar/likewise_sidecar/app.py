"""Puts the sidecar together and runs it."""

import asyncio
import logging
import socket
import ssl
from collections.abc import Callable, Coroutine, Iterable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from likewise.errors import PortTaken
from likewise.policy import Upstream
from likewise.snapshot import Snapshot
from likewise_sidecar import tls
from likewise_sidecar.access import guard_metrics
from likewise_sidecar.admin import admin_app
from likewise_sidecar.api import CacheApi, grpc_server
from likewise_sidecar.auditor import Auditor
from likewise_sidecar.backends import Backends
from likewise_sidecar.cache import Cache
from likewise_sidecar.consultation import Desk
from likewise_sidecar.counts import Counts
from likewise_sidecar.link import ControlLink, Plane
from likewise_sidecar.metrics import Metrics
from likewise_sidecar.proxy import Proxy
from likewise_sidecar.relay import MAX_HEADER_BYTES, READ_BYTES
from likewise_sidecar.stages import STAGE_SECONDS
from likewise_sidecar.upkeep import upkeep
from likewise_telemetry.service import Telemetry

LOOPBACK = "127.0.0.1"
log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Config:
    upstreams: Sequence[Upstream]
    """Routes to relay by until a policy arrives."""
    keep_routes: Callable[[Iterable[Upstream]], None]
    """Told of the routes in force, which a worker that follows this one must begin with."""
    policy: str | None
    """The policy that wrote those routes into the pod. No other may send them elsewhere."""
    control: Plane
    listener: socket.socket
    tls: ssl.SSLContext | None = None
    """With it, the listener also takes HTTPS."""
    grpc_port: int
    admin_port: int
    admin_host: str = LOOPBACK
    metrics_token_file: Path | None = None
    """Without it, the metrics can be read on loopback only."""
    drain_seconds: float = 25
    embedder_metrics: str | None = None
    """The socket of an embedder on this machine."""


async def run(config: Config, stop: asyncio.Event) -> None:
    def adopt(snapshot: Snapshot) -> None:
        cache.adopt(snapshot)
        proxy.repeats.adopt(snapshot)
        auditor.sample(snapshot)
        backends.adopt(snapshot)
        counts.prices = snapshot.rules.spec.prices
        for upstream in snapshot.rules.spec.upstreams:
            # In a pod the app chose the host, unless its policy has taken that choice over.
            decides = config.policy is None or (config.policy == snapshot.name and bool(upstream.env))
            proxy.add_route(upstream, repoint=decides)
        config.keep_routes(proxy.routes.values())

    counts = Counts()
    link = ControlLink(config.control, counts, adopt)
    backends = Backends()
    cache = Cache(backends, link)
    auditor = Auditor(link, backends)
    desk = Desk(cache, auditor, counts)
    proxy = Proxy(link, desk, config.upstreams)
    telemetry = Telemetry(
        "sidecar", Metrics(counts, link, backends, cache.writer, auditor).read, STAGE_SECONDS
    )

    def spawn(work: Coroutine[None, None, None]) -> None:
        stack.push_async_callback(asyncio.wait, [task := asyncio.create_task(work)])
        stack.callback(task.cancel)
        task.add_done_callback(_report_fault)

    async with AsyncExitStack() as stack:
        stack.push_async_callback(telemetry.close)
        stack.push_async_callback(proxy.relay.close)
        for work in (link.run(), backends.run(), counts.run(), upkeep(counts.loaded)):
            spawn(work)
        stack.push_async_callback(link.flush)
        stack.push_async_callback(cache.caught_up, 3)

        server = web.Server(
            proxy.handle,
            handler_cancellation=True,
            auto_decompress=False,
            read_bufsize=READ_BYTES,
            access_log=None,
            logger=log,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
        )
        await (front := web.ServerRunner(server, shutdown_timeout=config.drain_seconds)).setup()
        stack.push_async_callback(front.cleanup)
        if config.tls:
            spawn(tls.accept(config.listener, server, config.tls))
        else:
            await web.SockSite(front, config.listener, backlog=1024).start()

        admin = admin_app(link, backends, counts, telemetry, config.embedder_metrics)
        admin.middlewares.append(guard_metrics(config.metrics_token_file))
        await (back := web.AppRunner(admin, access_log=None)).setup()
        stack.push_async_callback(back.cleanup)
        try:
            await web.TCPSite(back, config.admin_host or None, config.admin_port).start()
        except OSError as error:
            raise PortTaken(config.admin_port, "--admin-port") from error

        api = await grpc_server(CacheApi(link, backends, desk))
        try:
            api.add_insecure_port(f"{LOOPBACK}:{config.grpc_port}")
        except RuntimeError as error:
            raise PortTaken(config.grpc_port, "--grpc-port") from error
        await api.start()
        stack.push_async_callback(api.stop, 1)

        telemetry.start()
        await stop.wait()


def _report_fault(task: asyncio.Task[None]) -> None:
    if not task.cancelled():
        log.error("Caching has stopped; requests are only relayed.", exc_info=task.exception())
