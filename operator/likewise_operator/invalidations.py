"""Carries out each `CacheInvalidation`, and reports in its status."""

import asyncio
import contextlib
import time
from dataclasses import dataclass

from likewise.errors import ConfigError
from likewise.manifest import validate
from likewise_control.invalidator import Invalidator
from likewise_control.registry import Ref
from likewise_operator import metrics
from likewise_operator.clock import parse_stamp
from likewise_operator.kube import INVALIDATIONS, Conflict, Kube, Missing, Object
from likewise_operator.mirror import ref_of
from likewise_operator.policies import Policies
from likewise_operator.resources import InvalidationSpec
from likewise_operator.status import Condition, condition
from likewise_operator.submit import TRANSIENT

POLL_SECONDS = 5
KEEP_TRANSIENT_SECONDS = 3600


@dataclass(frozen=True)
class Invalidations:
    kube: Kube
    policies: Policies
    invalidator: Invalidator

    async def carry_out(self) -> None:
        async for page in self.kube.pages(INVALIDATIONS.path()):
            outcomes = await asyncio.gather(*map(self._handle, page["items"]), return_exceptions=True)
            if failure := next(filter(None, outcomes), None):
                raise failure

    async def _handle(self, body: Object) -> None:
        ref, metadata = ref_of(body), body["metadata"]
        path = INVALIDATIONS.path(ref.namespace, ref.name)
        with contextlib.suppress(Missing):
            if ended := body.get("status", {}).get("conditions"):
                is_old = parse_stamp(ended[0]["lastTransitionTime"]) < time.time() - KEEP_TRANSIENT_SECONDS
                if is_old and TRANSIENT in metadata.get("labels", ()):
                    await self.kube.delete(path)
                return
            finding, removed = await self._invalidate(ref, body["spec"])
            status = {
                "conditions": [condition(finding, (), metadata["generation"], time.time())],
                "observedGeneration": metadata["generation"],
                **({} if removed is None else {"removed": removed}),
            }
            # Someone may have labelled it meanwhile, which must not make it run again.
            latest: Object | None = body
            while latest and latest["metadata"]["uid"] == metadata["uid"]:
                with contextlib.suppress(Conflict):
                    version = latest["metadata"]["resourceVersion"]
                    await self.kube.swap(f"{path}/status", version, {"/status": status})
                    return
                latest = await self.kube.get(path)

    async def _invalidate(self, ref: Ref, given: Object) -> tuple[Condition, int | None]:
        try:
            spec = validate(InvalidationSpec, given)
            known = await self.policies.fetch(Ref(ref.namespace, spec.policy))
            if known is None:
                message = f"There is no SemanticCachePolicy {spec.policy} in {ref.namespace}."
                return ("Complete", False, "PolicyNotFound", message), None
            policy = known.published()
            selector = spec.selector(self.invalidator.registry.key(policy), known.spec)
        except ConfigError as error:
            return ("Complete", False, "InvalidSpec", str(error)), None
        outcome = await self.invalidator.invalidate(policy, selector, source=f"cacheInvalidation/{ref.name}")
        metrics.invalidations.labels("cacheInvalidation").inc()
        if outcome.removed is None:
            message = (
                "The entries are no longer served. The index did not answer, so they go at a later sweep."
            )
            return ("Complete", True, "RemovalPending", message), None
        return ("Complete", True, "Removed", f"Entries removed: {outcome.removed}."), outcome.removed
