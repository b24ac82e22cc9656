"""The parts that need the installation's keys, wired together."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator

from aiohttp import web

from likewise.errors import Unavailable
from likewise.fields import seconds
from likewise.invalidation import LATE_WRITE_SECONDS
from likewise_control.invalidator import Invalidator
from likewise_control.keeper import Keeper
from likewise_control.migration import Migration
from likewise_control.registry import Published, Ref, Registry
from likewise_control.retirement import Retirement
from likewise_control.service import ControlService
from likewise_control.space import follow_embedder
from likewise_control.statistics import Statistics
from likewise_operator import fleet, kube, pki, publisher, status
from likewise_operator.bookkeeper import Bookkeeper
from likewise_operator.cloudevents import Receiver
from likewise_operator.config import Config
from likewise_operator.events import post_event
from likewise_operator.invalidations import Invalidations
from likewise_operator.kube import Kube, Object
from likewise_operator.mirror import ref_of
from likewise_operator.policies import Policies
from likewise_operator.reviews import Reviews
from likewise_operator.tasks import Spawn, repeat
from likewise_operator.triggers import Triggers
from likewise_operator.vault import Vault
from likewise_operator.watches import watch
from likewise_operator.webhook import Webhook
from likewise_store.store import Store
from likewise_telemetry.instruments import Reading, gauge


class Parts:
    def __init__(
        self,
        config: Config,
        api: Kube,
        vault: Vault,
        store: Store,
        *,
        identity: str,
        spawn: Spawn,
        holds_lease: Callable[[], bool],
        warm: asyncio.Event,
    ) -> None:
        """It sets `warm` once it has read all that it needs to serve."""
        self._config, self._api, self._vault, self._spawn = config, api, vault, spawn
        self._warm = warm
        self.registry = registry = Registry(vault.keys.hash_key, vault.keys.installation)
        self._policies = policies = Policies(api)
        self.publisher = publisher.Publisher(policies, registry, config.max_collections)
        self._reviews = Reviews(api)
        self._fleet = fleet.Fleet(
            api, policies, self.publisher, self._reviews, vault, token_seconds=seconds(config.token_life)
        )
        self.keeper = Keeper(
            registry,
            store,
            sweep_seconds=seconds(config.sweep_every),
            replicas=config.qdrant.replicas,
            shards=config.qdrant.shards,
            is_orphan=self.publisher.is_orphan,
            owns_index=not config.qdrant.external,
        )
        self.migration = Migration(
            registry, store, self._fleet.embedder, config.qdrant.replicas, config.qdrant.shards
        )
        self._invalidator = invalidator = Invalidator(registry, policies, self.keeper)
        self._triggers = Triggers(
            api, policies, self.publisher, invalidator, spawn, vault.keys.hash_key, identity
        )
        self._requests = Invalidations(api, policies, self.publisher, invalidator, spawn, holds_lease)
        self._statistics = Statistics(registry, policies, self._tell_of_stop)
        self.service = ControlService(registry, invalidator, self._statistics, self._fleet)
        self._started = time.monotonic()
        self._retirement = Retirement(invalidator, self.keeper, self._heard, identity)
        self._bookkeeper = Bookkeeper(policies)
        self._reporter = status.Reporter(
            identity=identity,
            policies=policies,
            pods=self._fleet.pods,
            registry=registry,
            service=self.service,
            keeper=self.keeper,
            triggers=self._triggers,
            is_leader=lambda: holds_lease() and self.is_serving(),
        )
        self.service.on_books = self._bookkeeper.add
        policies.on_change, self._fleet.pods.on_change = self._policy_changed, self._pod_changed

    def routes(self) -> list[web.RouteDef]:
        webhook = Webhook(
            self._api,
            self._policies,
            lambda: self._config.sidecar.model_copy(update={"ca": self._vault.keys.ca.decode()}),
            self._spawn,
        )
        receiver = Receiver(self._reviews, self._policies, self._invalidator)
        return [
            web.post("/inject", webhook.handle),
            web.post("/events/{namespace:[a-z0-9-]+}", receiver.handle),
        ]

    def start(self) -> None:
        config, pods, requested = self._config, self._fleet.pods, asyncio.Event()

        def hint(kind: str, body: Object) -> None:
            self._triggers.hint(ref_of(body).namespace, f"{kind}/{ref_of(body).name}")

        async def renew_tokens() -> None:
            self.registry.renew()

        listeners = {
            kube.POLICIES: self._policies.hear,
            kube.PODS: pods.hear,
            kube.CONFIG_MAPS: lambda body, _: hint("configMap", body),
            kube.DEPLOYMENTS: lambda body, _: hint("rollout", body),
            kube.INVALIDATIONS: lambda body, _: None if "status" in body else requested.set(),
        }
        for work in (
            watch(listeners),
            repeat("read the invalidations", self._requests.carry_out, publisher.CONFIRM_SECONDS, requested),
            repeat("confirm the policies", self.publisher.confirm, publisher.CONFIRM_SECONDS),
            repeat("list the pods", pods.confirm, fleet.RELIST_SECONDS),
            repeat("write the status", self._reporter.report, seconds(config.status_every)),
            repeat("renew the tokens", renew_tokens, seconds(config.token_life) / 3),
            self._statistics.run(every=2),
            self._retirement.run(),
            repeat("write the ledger", self._bookkeeper.flush, seconds(config.ledger_every)),
            follow_embedder(self.registry, self._fleet.embedder),
        ):
            self._spawn(work)

    async def warm_up(self) -> None:
        """Sidecars that came sooner would be told to stop serving until their triggers had been read."""
        while not (self.publisher.is_current() and self._triggers.has_looked()):
            await asyncio.sleep(0.05)
        self._warm.set()

    def is_serving(self) -> bool:
        return self._warm.is_set() and self.publisher.is_current()

    async def leave(self) -> None:
        """Writes what is left to write, once the streams have ended."""
        with contextlib.suppress(Unavailable, TimeoutError):
            await asyncio.wait_for(self._bookkeeper.flush(), kube.REQUEST_SECONDS)
            await asyncio.wait_for(self._reporter.leave(), kube.REQUEST_SECONDS)

    def readings(self, own: str) -> Iterator[Reading]:
        sidecars, expiry = self.service.sidecars, pki.expiry(self._vault.keys.own.certificate)
        stale = sum(
            each.generation != known.generation
            for each in sidecars
            if each.ref and (known := self._policies.get(each.ref))
        )
        yield gauge(own + "sidecars", "Streams that are open on this replica.", len(sidecars))
        yield gauge(own + "stale_sidecars", "Those that lack their policy's latest generation.", stale)
        yield gauge(own + "policies", "Policies in force.", len(self.registry.policies))
        yield gauge(own + "certificate_expiry_timestamp_seconds", "When its certificate runs out.", expiry)

    def _heard(self, policy: Published) -> int:
        # After a restart under the same name, sidecars of the earlier process may still be writing.
        return self.service.heard(policy) if time.monotonic() - self._started > LATE_WRITE_SECONDS else 0

    def _tell_of_stop(self, policy: Published, message: str) -> None:
        self._spawn(post_event(self._api, policy.ref, policy.uid, "OverErrorBudget", message))

    def _policy_changed(self, ref: Ref) -> None:
        self._reporter.recount(ref)
        self._triggers.follow(ref)
        self._fleet.reassign(ref)
        self.publisher.refresh()

    def _pod_changed(self, ref: Ref) -> None:
        self._reporter.recount(ref)
        self._fleet.assign(ref)
