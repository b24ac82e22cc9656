"""Carries out each `CacheInvalidation`. Every replica sees to its record; the leader deletes and reports."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from likewise.errors import ConfigError, Unavailable
from likewise.invalidation import Log, Record
from likewise.manifest import validate
from likewise_control import clock
from likewise_control.invalidator import Invalidator
from likewise_control.registry import Published, Ref
from likewise_operator import metrics
from likewise_operator.clock import parse_stamp
from likewise_operator.conditions import Condition, condition
from likewise_operator.kube import INVALIDATIONS, Conflict, Kube, Object
from likewise_operator.mirror import ref_of
from likewise_operator.policies import Policies
from likewise_operator.publisher import Publisher
from likewise_operator.resources import InvalidationSpec
from likewise_operator.submit import TRANSIENT
from likewise_operator.tasks import Spawn

KEEP_TRANSIENT_SECONDS = 3600
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recorded:
    policy: Published
    record: Record


@dataclass
class Invalidations:
    kube: Kube
    policies: Policies
    publisher: Publisher
    invalidator: Invalidator
    spawn: Spawn
    is_leader: Callable[[], bool]
    _pending: dict[str, Recorded | Condition] = field(default_factory=dict)
    _busy: set[str] = field(default_factory=set)

    async def carry_out(self) -> None:
        began, pending = time.monotonic(), {}
        async for page in self.kube.pages(INVALIDATIONS.path()):
            for body in page["items"]:
                if not (ended := body.get("status", {}).get("conditions")):
                    pending[body["metadata"]["uid"]] = body
                elif TRANSIENT in body["metadata"].get("labels", ()) and _is_old(ended[0]):
                    self._as_leader(body, self._delete)
        self._pending = {uid: held for uid, held in self._pending.items() if uid in pending}
        behind = await asyncio.gather(*map(self._handle, pending.values()))
        self.publisher.vouch_for_requests(began, behind=set(filter(None, behind)))

    async def _handle(self, body: Object) -> Ref | None:
        """Returns the policy, if its log still lacks the record."""
        ref, uid = ref_of(body), body["metadata"]["uid"]
        try:
            if uid not in self._pending:
                self._pending[uid] = await self._record(ref, uid, body["spec"])
        except Unavailable as error:
            log.warning("Cannot record the CacheInvalidation %s/%s: %s", ref.namespace, ref.name, error)
            return Ref(ref.namespace, body["spec"]["policy"])
        self._as_leader(body, self._finish)
        return None

    async def _record(self, ref: Ref, uid: str, given: Object) -> Recorded | Condition:
        try:
            spec = validate(InvalidationSpec, given)
            known = await self.policies.fetch(Ref(ref.namespace, spec.policy))
            if known is None:
                message = f"There is no SemanticCachePolicy {spec.policy} in {ref.namespace}."
                return "Complete", False, "PolicyNotFound", message
            policy = known.published()
            selector = spec.selector(self.invalidator.registry.key(policy), known.spec, ref.namespace)
        except ConfigError as error:
            return "Complete", False, "InvalidSpec", str(error)
        source = f"cacheInvalidation/{ref.name}/{uid[:8]}"

        def append_once(log: Log) -> Log:
            if any(each.source == source for each in log.records):
                return log
            return log.append(selector, clock.now(), source=source)

        records = (await self.policies.update(policy, append_once)).records
        return Recorded(policy, next(each for each in records if each.source == source))

    def _as_leader(self, body: Object, job: Callable[[Object], Coroutine[Any, Any, None]]) -> None:
        """In the background, so that a slow index holds up no other object."""
        uid = body["metadata"]["uid"]

        async def attempt() -> None:
            try:
                await job(body)
            except Unavailable as error:
                log.warning("Cannot finish the CacheInvalidation %s: %s", body["metadata"]["name"], error)
            finally:
                self._busy.discard(uid)

        if self.is_leader() and uid not in self._busy:
            self._busy.add(uid)
            self.spawn(attempt())

    async def _delete(self, body: Object) -> None:
        await self.kube.delete(_path(body))

    async def _finish(self, body: Object) -> None:
        metadata = body["metadata"]
        if (outcome := self._pending.get(metadata["uid"])) is None:
            return
        status: Object = {"observedGeneration": metadata["generation"]}
        if isinstance(outcome, Recorded):
            removed = await self.invalidator.purge(outcome.policy, [outcome.record])
            if removed is None:
                message = (
                    "The entries are no longer served. The index did not answer, so a sweep deletes them."
                )
                outcome = "Complete", True, "RemovalPending", message
            else:
                status["removed"] = removed
                outcome = "Complete", True, "Removed", f"Entries removed: {removed}."
        status["conditions"] = [condition(outcome, (), metadata["generation"], time.time())]
        latest: Object | None = body
        while latest and latest["metadata"]["uid"] == metadata["uid"]:
            if latest.get("status", {}).get("conditions"):
                return
            with contextlib.suppress(Conflict):
                version = latest["metadata"]["resourceVersion"]
                await self.kube.swap(f"{_path(body)}/status", version, {"/status": status})
                metrics.invalidations[("cacheInvalidation",)] += outcome[1]
                return
            latest = await self.kube.get(_path(body))


def _path(body: Object) -> str:
    return INVALIDATIONS.path(ref_of(body).namespace, ref_of(body).name)


def _is_old(ending: Object) -> bool:
    return parse_stamp(ending["lastTransitionTime"]) < time.time() - KEEP_TRANSIENT_SECONDS
