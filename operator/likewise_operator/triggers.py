"""Turns changed ConfigMaps and rollouts into invalidations.

A source is read after the status, and its fingerprint is swapped in together with the log. So a change is
recorded once, whichever replica sees it and however late, and no replica has to wait for a leader.
"""

import asyncio
import contextlib
import copy
import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import astuple
from functools import partial
from typing import NamedTuple

import msgspec
from cachetools import LRUCache

from likewise import keys
from likewise.entry import Selector
from likewise.errors import Unavailable
from likewise.invalidation import Log
from likewise.policy import Spec, Trigger
from likewise_control import clock
from likewise_control.invalidator import Invalidator
from likewise_control.registry import Ref
from likewise_operator import metrics
from likewise_operator.kube import CONFIG_MAPS, DEPLOYMENTS, PODS, Conflict, Kube, Object
from likewise_operator.policies import SWAP_ATTEMPTS, Known, Policies, write_log
from likewise_operator.publisher import Publisher
from likewise_operator.tasks import Spawn, repeat

POLL_SECONDS = 3
ABSENT = "absent"
UNTIL_ROLLED_OUT = 2**33
"""The end of a hold that only a later record lifts."""
logger = logging.getLogger(__name__)


class Sight(NamedTuple):
    fingerprint: str
    is_rolling: bool = False
    version: str = ""
    """Of a ConfigMap. Where nobody was watching, another version may hide a change that was undone."""

    def __str__(self) -> str:
        return f"{self.fingerprint} {self.version}".strip()


class Effect(NamedTuple):
    selector: Selector
    settle: float


def sources(spec: Spec) -> dict[str, Effect]:
    """Of the triggers that are watched, each joined with those that name the same source."""
    named: dict[str, list[Trigger]] = {}
    for trigger in spec.invalidate_on:
        if trigger.config_map:
            named.setdefault(f"configMap/{trigger.config_map}", []).append(trigger)
        elif trigger.rollout:
            named.setdefault(f"rollout/{trigger.rollout}", []).append(trigger)
    return {source: effect_of(triggers) for source, triggers in named.items()}


def effect_of(triggers: Sequence[Trigger]) -> Effect:
    tags = [tag for each in triggers for tag in each.tags] if all(each.tags for each in triggers) else []
    return Effect(keys.selector(b"", tags=tags), max(each.settle_seconds for each in triggers))


def advance(known: Known, sights: Mapping[str, Sight], now: float, *, was_away: bool = False) -> Log:
    """The log that covers these sights. A new log needs no record, as no entry is older than it."""
    log, seen, wanted = known.log or Log.begin(now), known.status.get("triggers", {}), sources(known.spec)
    rolling = {(source, wanted[source].selector) for source, sight in sights.items() if sight.is_rolling}
    held = {(each.source, each.selector) for each in log.records if each.hold_until == UNTIL_ROLLED_OUT}
    for source, selector in held - rolling:
        settle = wanted[source].settle if source in wanted else 0
        log = log.append(selector, now, source=source, hold_until=settle and now + settle)
    for source, (selector, settle) in wanted.items():
        last, sight = seen.get(source, ""), sights[source]
        is_same = last == str(sight) or (not was_away and last.partition(" ")[0] == sight.fingerprint)
        changed = known.log is not None and not is_same
        if (source, selector) in rolling:
            if changed or (source, selector) not in held:
                log = log.append(selector, now, source=source, hold_until=UNTIL_ROLLED_OUT)
        elif changed:
            log = log.append(selector, now, source=source, hold_until=settle and now + settle)
    return log


class Triggers:
    def __init__(
        self,
        kube: Kube,
        policies: Policies,
        publisher: Publisher,
        invalidator: Invalidator,
        spawn: Spawn,
        key: bytes,
        identity: str,
    ) -> None:
        self._identity = identity
        self._kube = kube
        self._policies = policies
        self._publisher = publisher
        self._invalidator = invalidator
        self._spawn = spawn
        self._key = key
        self._followers: dict[Ref, tuple[asyncio.Task[None], asyncio.Event, object]] = {}
        self._sights: LRUCache[tuple[str, str], Sight] = LRUCache(4096)
        self._unread: set[Ref] = set()
        self.trouble: dict[Ref, str] = {}

    def follow(self, ref: Ref) -> None:
        """Call it whenever the policy changes."""
        known, follower = self._policies.get(ref), self._followers.pop(ref, None)
        if known is None:
            self.trouble.pop(ref, None)
            self._unread.discard(ref)
            if follower:
                follower[0].cancel()
            return
        state = (known.uid, known.generation, known.log is None)
        if follower is None:
            self._unread.add(ref)
            wake, job = asyncio.Event(), f"follow the triggers of {ref.namespace}/{ref.name}"
            follower = self._spawn(repeat(job, partial(self._check, ref), POLL_SECONDS, wake)), wake, state
        elif follower[2] != state:
            follower[1].set()
        self._followers[ref] = follower[0], follower[1], state

    def has_looked(self) -> bool:
        return not self._unread

    def hint(self, namespace: str, source: str) -> None:
        for known in self._policies.within(namespace):
            if source in sources(known.spec):
                self._followers[known.ref][1].set()

    async def _check(self, ref: Ref) -> None:
        try:
            for _ in range(SWAP_ATTEMPTS):
                with contextlib.suppress(Conflict):
                    if known := self._policies.get(ref):
                        await self._record(known)
                    self.trouble.pop(ref, None)
                    return
        except Unavailable as error:
            self.trouble[ref] = str(error)
            raise
        finally:
            self._unread.discard(ref)

    async def _record(self, known: Known) -> None:
        began, named = time.monotonic(), list(sources(known.spec))
        found = await asyncio.gather(*(self._look(known, source) for source in named))
        sights = dict(zip(named, found, strict=True))
        log = advance(known, sights, clock.now(), was_away=not self._publisher.is_vouched(known))
        if self._identity not in log.replicas:
            # Before it streams the policy, so that no record retires without its sidecars' word.
            log = log.heard_by(self._identity, 0)
        status = copy.deepcopy(known.status)
        if log != known.log:
            write_log(status, log)
        status["triggers"] = {source: str(sight) for source, sight in sights.items()}
        await self._policies.swap(known, status)
        if known.log is None and "triggers" in known.status:
            logger.warning(
                "%s/%s: status.log is missing or damaged, so every entry counts as invalidated.",
                *astuple(known.ref),
            )
        self._publisher.vouch(known, began)
        for record in log.records:
            if known.log and record.number > known.log.head:
                metrics.invalidations[(record.source.partition("/")[0],)] += 1
                self._spawn(self._invalidator.purge(known.published(), [record]))

    async def _look(self, known: Known, source: str) -> Sight:
        kind, _, name = source.partition("/")
        if kind == "configMap":
            return await self._config_map(CONFIG_MAPS.path(known.ref.namespace, name))
        deployment = await self._kube.get(DEPLOYMENTS.path(known.ref.namespace, name))
        if deployment is None:
            return Sight(ABSENT)
        fingerprint, status = self._digest(deployment["spec"]["template"]), deployment.get("status", {})
        if status.get("replicas", 0) != status.get("updatedReplicas", 0):
            return Sight(fingerprint, is_rolling=True)
        records = known.log.records if known.log else ()
        is_held = any((each.source, each.hold_until) == (source, UNTIL_ROLLED_OUT) for each in records)
        if not is_held and known.status.get("triggers", {}).get(source) == fingerprint:
            return Sight(fingerprint)
        is_noticed = status.get("observedGeneration", 0) >= deployment["metadata"]["generation"]
        return Sight(fingerprint, is_rolling=not is_noticed or await self._has_old_pods(deployment))

    async def _config_map(self, path: str) -> Sight:
        found = await self._kube.get(path, metadata_only=True)
        if found and (sight := self._sights.get((path, found["metadata"]["resourceVersion"]))):
            return sight
        if not (found := found and await self._kube.get(path)):
            return Sight(ABSENT)
        fingerprint = self._digest([found.get("data") or {}, found.get("binaryData") or {}])
        sight = Sight(fingerprint, version=found["metadata"]["resourceVersion"])
        self._sights[path, sight.version] = sight
        return sight

    async def _has_old_pods(self, deployment: Object) -> bool:
        """A Deployment's status leaves out the pods that are shutting down, and those still answer."""
        name, namespace = deployment["metadata"]["name"], deployment["metadata"]["namespace"]
        labels = deployment["spec"]["selector"].get("matchLabels", {})
        query = {
            "labelSelector": ",".join([*map("=".join, labels.items()), "pod-template-hash"]),
            "fieldSelector": "status.phase!=Succeeded,status.phase!=Failed",
        }
        revisions = set()
        async for page in self._kube.pages(PODS.path(namespace), metadata_only=True, **query):
            for pod in (each["metadata"] for each in page["items"]):
                revision = pod["labels"]["pod-template-hash"]
                replica_set = f"{name[: 252 - len(revision)]}-{revision}"
                if any(owner["name"] == replica_set for owner in pod.get("ownerReferences", ())):
                    revisions.add(revision)
        return len(revisions) > bool(deployment["status"].get("updatedReplicas"))

    def _digest(self, content: object) -> str:
        return keys.digest(self._key, "trigger", body=msgspec.json.encode(content, order="sorted"))
