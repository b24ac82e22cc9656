"""The life of one replica of the operator: it waits for its keys, serves, leads if elected, and drains."""

import asyncio
import logging
import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import AsyncExitStack, aclosing
from pathlib import Path

from aiohttp import web

from likewise.fields import seconds
from likewise_operator import listening, metrics, vault
from likewise_operator.config import Config
from likewise_operator.kube import Kube
from likewise_operator.lease import Lease
from likewise_operator.parts import Parts
from likewise_operator.tasks import Tasks, repeat
from likewise_protos.certificate import Certificate
from likewise_store.store import Store
from likewise_telemetry.instruments import Reading, counter, gauge
from likewise_telemetry.service import Telemetry

log = logging.getLogger(__name__)


async def run(config: Config, stop: asyncio.Event) -> None:
    async with AsyncExitStack() as stack:
        api = Kube.connect(as_pod="KUBERNETES_SERVICE_HOST" in os.environ and "KUBECONFIG" not in os.environ)
        await stack.enter_async_context(aclosing(api))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="likewise-")))
        await Replica(config, api, folder, stop).run(stack)


class Replica:
    def __init__(self, config: Config, api: Kube, folder: Path, stop: asyncio.Event) -> None:
        self._config, self._api, self._stop = config, api, stop
        self._identity = os.environ.get("POD_NAME") or socket.gethostname()
        self._vault = vault.Vault(api, config, folder)
        self._lease = Lease(api, config, self._identity)
        self._tasks = Tasks(stop)
        self._parts: Parts | None = None
        self._warm = asyncio.Event()

    async def run(self, stack: AsyncExitStack) -> None:
        ports, spawn, telemetry = self._config.ports, self._tasks.spawn, Telemetry("operator", self._readings)
        stack.push_async_callback(telemetry.close)
        stack.push_async_callback(self._tasks.aclose)
        admin = [
            web.get("/healthz", self._alive),
            web.get("/readyz", self._ready),
            web.get("/metrics", telemetry.scrape),
        ]
        await stack.enter_async_context(listening.http(ports.host, ports.admin, admin))
        telemetry.start()
        spawn(repeat("read the Secrets", self._vault.load, vault.POLL_SECONDS, self._vault.mended))
        leading, stopping = spawn(self._lease.run(self._lead)), spawn(self._stop.wait())
        await asyncio.wait([stopping, spawn(self._vault.loaded.wait())], return_when="FIRST_COMPLETED")
        if self._stop.is_set():
            return
        self._parts = parts = self._assemble(stack)
        parts.start()
        certificate = Certificate(self._vault.pem_file, self._vault.pem_file)
        await stack.enter_async_context(listening.http(ports.host, ports.https, parts.routes(), certificate))
        async with listening.stream(ports.host, ports.stream, parts.service, certificate):
            spawn(parts.warm_up())
            log.info("Serving the webhook and the stream.")
            await stopping
            leading.cancel()
            await asyncio.sleep(seconds(self._config.drain))
        await parts.leave()

    def _assemble(self, stack: AsyncExitStack) -> Parts:
        first = self._vault.keys
        store = Store.connect(
            first.index.address, api_key=lambda: self._vault.keys.index.token, ca=first.index.ca or None
        )
        stack.push_async_callback(store.close)
        parts = Parts(
            self._config,
            self._api,
            self._vault,
            store,
            identity=self._identity,
            spawn=self._tasks.spawn,
            holds_lease=lambda: self._lease.is_held,
            warm=self._warm,
        )

        def keys_changed() -> None:
            parts.registry.renew()
            if (self._vault.keys.hash_key, self._vault.keys.index.ca) != (first.hash_key, first.index.ca):
                log.warning("The hash key or the index's CA has been replaced; stopping, to start afresh.")
                self._stop.set()

        self._vault.on_change = keys_changed
        return parts

    async def _lead(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(repeat("mend the Secrets", self._vault.mend, vault.POLL_SECONDS))
            await self._warm.wait()
            assert self._parts
            tasks.create_task(self._parts.migration.run())
            await self._parts.keeper.run()

    async def _alive(self, _: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def _ready(self, _: web.Request) -> web.Response:
        ready = self._parts and self._parts.is_serving() and not self._stop.is_set()
        return web.Response(status=200 if ready else 503, text="ready\n" if ready else "not ready\n")

    def _readings(self) -> Iterator[Reading]:
        own = "likewise.operator."
        yield gauge(own + "leader", "1 while this replica holds the Lease.", self._lease.is_held)
        yield counter(own + "admissions", "Pods seen by the webhook.", metrics.admissions, "outcome")
        recorded = metrics.invalidations or {("cacheInvalidation",): 0}
        yield counter(own + "invalidations", "Events that this replica recorded.", recorded, "source")
        current = self._parts is not None and self._parts.publisher.is_current()
        yield gauge(own + "current", "1 while the API server confirms what this replica streams.", current)
        if self._parts:
            yield from self._parts.readings(own)
