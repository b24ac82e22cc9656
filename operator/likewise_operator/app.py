"""One replica of the operator: its parts, wired together."""

import asyncio
import contextlib
import logging
import os
import socket
import tempfile
from collections.abc import Coroutine, Iterator
from contextlib import AsyncExitStack, aclosing
from pathlib import Path
from typing import Any

import grpc
from aiohttp import web

from likewise.errors import PortTaken, Unavailable
from likewise.policy import seconds
from likewise_control.invalidator import Invalidator
from likewise_control.keeper import Keeper
from likewise_control.registry import Published, Ref, Registry
from likewise_control.service import ControlService
from likewise_control.space import follow_embedder
from likewise_control.statistics import Statistics
from likewise_operator import bookkeeper, fleet, invalidations, kube, metrics, pki, publisher, status, vault
from likewise_operator.clock import repeat
from likewise_operator.cloudevents import Receiver
from likewise_operator.config import Config
from likewise_operator.events import post_event
from likewise_operator.kube import Kube, Object
from likewise_operator.lease import Lease
from likewise_operator.mirror import ref_of
from likewise_operator.policies import Policies
from likewise_operator.reviews import Reviews
from likewise_operator.triggers import Triggers
from likewise_operator.watches import watch
from likewise_operator.webhook import Webhook
from likewise_protos import control_pb2_grpc
from likewise_protos.certificate import Certificate
from likewise_store.store import Store
from likewise_telemetry.instruments import Reading, counter, gauge
from likewise_telemetry.service import Telemetry

MAX_REPORT_BYTES = 256 * 1024
MAX_BODY_BYTES = 4 * 1024 * 1024
_GRPC_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_REPORT_BYTES),
    ("grpc.max_concurrent_streams", 16),
    ("grpc.so_reuseport", 0),
    # A sidecar whose node has vanished must not be counted for ever.
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.keepalive_timeout_ms", 10_000),
)
log = logging.getLogger(__name__)


async def run(config: Config, stop: asyncio.Event) -> None:
    async with AsyncExitStack() as stack:
        api = Kube.connect(as_pod="KUBERNETES_SERVICE_HOST" in os.environ and "KUBECONFIG" not in os.environ)
        await stack.enter_async_context(aclosing(api))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="likewise-")))
        await Replica(config, api, folder, stack, stop).run()


class Replica:
    def __init__(
        self, config: Config, api: Kube, folder: Path, stack: AsyncExitStack, stop: asyncio.Event
    ) -> None:
        self._config, self._api, self._stack, self._stop = config, api, stack, stop
        self._identity = os.environ.get("POD_NAME") or socket.gethostname()
        self._vault = vault.Vault(api, config, folder)
        self._lease = Lease(api, config, self._identity)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._serving = asyncio.Event()
        self._requested = asyncio.Event()
        self._is_assembled = False

    async def run(self) -> None:
        telemetry = Telemetry("operator", self._readings)
        self._stack.push_async_callback(telemetry.close)
        self._stack.push_async_callback(self._cancel_tasks)
        await self._listen(
            self._config.ports.admin,
            [
                web.get("/healthz", self._alive),
                web.get("/readyz", self._ready),
                web.get("/metrics", telemetry.scrape),
            ],
        )
        telemetry.start()
        self._spawn(repeat("read the Secrets", self._vault.load, vault.POLL_SECONDS, self._vault.mended))
        leading, stopping = self._spawn(self._lease.run(self._lead)), self._spawn(self._stop.wait())
        await asyncio.wait([stopping, self._spawn(self._vault.loaded.wait())], return_when="FIRST_COMPLETED")
        if self._stop.is_set():
            return
        self._assemble()
        server = await self._serve()
        self._spawn(self._warm_up())
        log.info("Serving the webhook and the stream.")
        await stopping
        leading.cancel()
        await asyncio.sleep(seconds(self._config.drain))
        await server.stop(0.1)
        with contextlib.suppress(Unavailable, TimeoutError):
            await asyncio.wait_for(self._bookkeeper.flush(), kube.REQUEST_SECONDS)
            await asyncio.wait_for(self._reporter.leave(), kube.REQUEST_SECONDS)

    async def _warm_up(self) -> None:
        """Sidecars that came sooner would be told to stop serving until their triggers had been read."""
        while not (self._publisher.is_current() and self._triggers.has_looked()):
            await asyncio.sleep(0.05)
        self._serving.set()

    def _assemble(self) -> None:
        config, api, keys = self._config, self._api, self._vault.keys
        self._registry = registry = Registry(keys.hash_key, keys.installation)
        self._policies = policies = Policies(api)
        self._publisher = publisher.Publisher(policies, registry, config.max_collections)
        self._reviews = Reviews(api)
        self._fleet = fleet.Fleet(
            api,
            policies,
            self._publisher,
            self._reviews,
            self._vault,
            token_seconds=seconds(config.token_life),
        )
        store = Store.connect(
            keys.index.address, api_key=lambda: self._vault.keys.index.token, ca=keys.index.ca or None
        )
        self._stack.push_async_callback(store.close)
        self._keeper = Keeper(
            registry,
            store,
            sweep_seconds=seconds(config.sweep_every),
            replicas=config.qdrant.replicas,
            shards=config.qdrant.shards,
            is_orphan=self._publisher.is_orphan,
        )
        self._invalidator = Invalidator(registry, policies, self._keeper)
        self._triggers = Triggers(
            api, policies, self._publisher, self._invalidator, self._spawn, keys.hash_key
        )
        self._statistics = Statistics(registry, policies, self._tell_of_stop)
        self._service = ControlService(registry, self._invalidator, self._statistics, self._fleet)
        self._bookkeeper = bookkeeper.Bookkeeper(policies)
        self._service.on_books = self._bookkeeper.add
        self._reporter = status.Reporter(
            identity=self._identity,
            policies=policies,
            pods=self._fleet.pods,
            registry=registry,
            service=self._service,
            keeper=self._keeper,
            triggers=self._triggers,
            is_leader=lambda: self._lease.is_held and self._is_serving(),
        )
        policies.on_change, self._fleet.pods.on_change = self._policy_changed, self._pod_changed
        self._vault.on_change = lambda: self._keys_changed(keys)
        self._is_assembled = True

    def _tell_of_stop(self, policy: Published, message: str) -> None:
        self._spawn(post_event(self._api, policy.ref, policy.uid, "OverErrorBudget", message))

    def _policy_changed(self, ref: Ref) -> None:
        self._reporter.recount(ref)
        self._triggers.follow(ref)
        self._fleet.reassign(ref)
        self._publisher.refresh()

    def _pod_changed(self, ref: Ref) -> None:
        self._reporter.recount(ref)
        self._fleet.assign(ref)

    def _keys_changed(self, first: vault.Keys) -> None:
        self._registry.renew()
        if (self._vault.keys.hash_key, self._vault.keys.index.ca) != (first.hash_key, first.index.ca):
            log.warning("The hash key or the index's CA has been replaced; stopping, to start afresh.")
            self._stop.set()

    async def _serve(self) -> grpc.aio.Server:
        config, policies, pods = self._config, self._policies, self._fleet.pods

        def hint(kind: str, body: Object) -> None:
            self._triggers.hint(ref_of(body).namespace, f"{kind}/{ref_of(body).name}")

        async def renew_tokens() -> None:
            self._registry.renew()

        listeners = {
            kube.POLICIES: policies.hear,
            kube.PODS: pods.hear,
            kube.CONFIG_MAPS: lambda body, _: hint("configMap", body),
            kube.DEPLOYMENTS: lambda body, _: hint("rollout", body),
            kube.INVALIDATIONS: lambda body, _: None if "status" in body else self._requested.set(),
        }
        requests = invalidations.Invalidations(
            self._api, policies, self._publisher, self._invalidator, self._spawn, lambda: self._lease.is_held
        )
        self._spawn(watch(listeners))
        self._spawn(
            repeat("read the invalidations", requests.carry_out, publisher.CONFIRM_SECONDS, self._requested)
        )
        self._spawn(repeat("confirm the policies", self._publisher.confirm, publisher.CONFIRM_SECONDS))
        self._spawn(repeat("list the pods", pods.confirm, fleet.RELIST_SECONDS))
        self._spawn(repeat("write the status", self._reporter.report, status.TICK_SECONDS))
        self._spawn(repeat("renew the tokens", renew_tokens, seconds(config.token_life) / 3))
        self._spawn(self._statistics.run(every=2))
        self._spawn(repeat("write the ledger", self._bookkeeper.flush, bookkeeper.FLUSH_SECONDS))
        self._spawn(follow_embedder(self._registry, self._fleet.embedder))

        certificate = Certificate(self._vault.pem_file, self._vault.pem_file)
        webhook = Webhook(
            self._api,
            policies,
            lambda: config.sidecar.model_copy(update={"ca": self._vault.keys.ca.decode()}),
            self._spawn,
        )
        receiver = Receiver(self._reviews, policies, self._invalidator)
        routes = [
            web.post("/inject", webhook.handle),
            web.post("/events/{namespace:[a-z0-9-]+}", receiver.handle),
        ]
        await self._listen(config.ports.https, routes, certificate)
        server = grpc.aio.server(options=_GRPC_OPTIONS)
        control_pb2_grpc.add_ControlServicer_to_server(self._service, server)
        try:
            server.add_secure_port(
                f"{config.ports.host or '[::]'}:{config.ports.stream}", certificate.for_grpc()
            )
        except RuntimeError as error:
            raise PortTaken(config.ports.stream, "`ports`") from error
        await server.start()
        return server

    async def _lead(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(repeat("mend the Secrets", self._vault.mend, vault.POLL_SECONDS))
            await self._serving.wait()
            await self._keeper.run()

    async def _listen(self, port: int, routes: list[web.RouteDef], tls: Certificate | None = None) -> None:
        app = web.Application(client_max_size=MAX_BODY_BYTES)
        app.add_routes(routes)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
        await runner.setup()
        self._stack.push_async_callback(runner.cleanup)
        host = self._config.ports.host or None
        try:
            await web.TCPSite(runner, host, port, ssl_context=tls.for_http() if tls else None).start()
        except OSError as error:
            raise PortTaken(port, "`ports`") from error

    def _is_serving(self) -> bool:
        return self._serving.is_set() and self._publisher.is_current()

    async def _alive(self, _: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def _ready(self, _: web.Request) -> web.Response:
        ready = self._is_serving() and not self._stop.is_set()
        return web.Response(status=200 if ready else 503, text="ready\n" if ready else "not ready\n")

    def _readings(self) -> Iterator[Reading]:
        own = "likewise.operator."
        yield gauge(own + "leader", "1 while this replica holds the Lease.", self._lease.is_held)
        yield counter(own + "admissions", "Pods seen by the webhook.", metrics.admissions, "outcome")
        recorded = metrics.invalidations or {("cacheInvalidation",): 0}
        yield counter(own + "invalidations", "Events that this replica recorded.", recorded, "source")
        current = self._is_assembled and self._publisher.is_current()
        yield gauge(own + "current", "1 while the API server confirms what this replica streams.", current)
        if not self._is_assembled:
            return
        sidecars, expiry = self._service.sidecars, pki.expiry(self._vault.keys.own.certificate)
        stale = sum(
            each.generation != known.generation
            for each in sidecars
            if each.ref and (known := self._policies.get(each.ref))
        )
        yield gauge(own + "sidecars", "Streams that are open on this replica.", len(sidecars))
        yield gauge(own + "stale_sidecars", "Those that lack their policy's latest generation.", stale)
        yield gauge(own + "policies", "Policies in force.", len(self._registry.policies))
        yield gauge(own + "certificate_expiry_timestamp_seconds", "When its certificate runs out.", expiry)

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("A part has failed; stopping, to start afresh.", exc_info=error)
            self._stop.set()

    async def _cancel_tasks(self) -> None:
        for task in self._tasks:
            if not task.cancelling():
                task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
