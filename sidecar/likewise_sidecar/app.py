"""Puts the sidecar together and runs it."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass

import grpc
from aiohttp import web

from likewise.errors import ConfigError
from likewise.policy import Upstream
from likewise.snapshot import Snapshot
from likewise_protos import cache_pb2_grpc
from likewise_sidecar.admin import admin_app
from likewise_sidecar.api import CacheApi
from likewise_sidecar.backends import Backends
from likewise_sidecar.cache import Cache
from likewise_sidecar.embedder_client import EmbedderClient
from likewise_sidecar.link import ControlLink
from likewise_sidecar.metrics import Counts, Metrics
from likewise_sidecar.proxy import Proxy
from likewise_sidecar.relay import MAX_HEADER_BYTES

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True, kw_only=True)
class Config:
    upstreams: Sequence[Upstream]
    """Routes to relay by until a policy arrives."""
    control: str
    embedder: str
    qdrant_url: str
    port: int
    grpc_port: int
    admin_port: int
    admin_host: str = LOOPBACK
    drain_seconds: float = 25


async def run(config: Config, stop: asyncio.Event) -> None:
    def adopt(snapshot: Snapshot) -> None:
        cache.adopt(snapshot)
        proxy.add_routes(snapshot.rules.spec.upstreams)

    counts = Counts()
    link = ControlLink(config.control, counts.outcomes, adopt)
    backends = Backends(EmbedderClient(config.embedder))
    cache = Cache(backends, lambda: link.snapshot)
    proxy = Proxy(link, cache, counts, config.upstreams)

    async with AsyncExitStack() as stack:
        stack.push_async_callback(backends.close)
        stack.push_async_callback(proxy.relay.close)
        stack.callback(asyncio.create_task(link.run()).cancel)
        stack.push_async_callback(cache.writer.caught_up, 3)

        server = web.Server(
            proxy.handle,
            handler_cancellation=True,
            auto_decompress=False,
            access_log=None,
            logger=logging.getLogger(__name__),
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
        )
        admin = admin_app(link, backends, Metrics(counts, link, backends, cache.writer))
        for runner, host, port, flag in (
            (
                web.ServerRunner(server, shutdown_timeout=config.drain_seconds),
                LOOPBACK,
                config.port,
                "--port",
            ),
            (web.AppRunner(admin, access_log=None), config.admin_host, config.admin_port, "--admin-port"),
        ):
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            try:
                await web.TCPSite(runner, host, port, backlog=1024).start()
            except OSError as error:
                raise _port_taken(port, flag) from error

        api = grpc.aio.server(options=[("grpc.so_reuseport", 0)])
        cache_pb2_grpc.add_CacheServicer_to_server(CacheApi(link, backends, cache.writer), api)
        try:
            api.add_insecure_port(f"{LOOPBACK}:{config.grpc_port}")
        except RuntimeError as error:
            raise _port_taken(config.grpc_port, "--grpc-port") from error
        await api.start()
        stack.push_async_callback(api.stop, 1)

        await backends.connect(config.qdrant_url, lambda: link.snapshot.store_token if link.snapshot else "")
        await stop.wait()


def _port_taken(port: int, flag: str) -> ConfigError:
    return ConfigError(f"port {port} is in use or not allowed; choose another with {flag}")
