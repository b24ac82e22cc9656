"""The cluster's policies, and their status, which is the operator's only durable state."""

import asyncio
import contextlib
import copy
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from weakref import WeakValueDictionary

import msgspec

from likewise.errors import ConfigError, Unavailable
from likewise.invalidation import Log
from likewise.manifest import validate
from likewise.policy import Policy, Spec
from likewise.pool import Pools
from likewise_control import clock
from likewise_control.registry import Published, Ref
from likewise_operator.clock import stamp
from likewise_operator.kube import POLICIES, Conflict, Kube, Object
from likewise_operator.mirror import Mirror, ref_of
from likewise_operator.selection import winner
from likewise_operator.sharing import SharedRead

SWAP_ATTEMPTS = 12
_NOWHERE = {"upstreams": [{"name": "none", "url": "http://none.invalid"}]}


@dataclass(frozen=True, kw_only=True)
class Known:
    ref: Ref
    uid: str
    version: str
    generation: int
    created: str
    policy: Policy
    problem: str | None
    """Why the spec is invalid. It still keeps its pods from other policies, and still takes invalidations."""
    status: Object
    log: Log | None

    @property
    def spec(self) -> Spec:
        return self.policy.spec

    def published(self, over_cap: frozenset[str] = frozenset()) -> Published:
        log = self.log or Log.begin(0)
        return Published(
            ref=self.ref,
            uid=self.uid,
            generation=self.generation,
            spec=self.spec,
            log=log,
            pools=self.status.get("pools", ""),
            over_cap=over_cap,
        )


class Policies(Mirror[Known]):
    def __init__(self, kube: Kube) -> None:
        super().__init__(kube, POLICIES, _distil)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self.catch_up = SharedRead(partial(self.confirm, versions_first=True))
        """With one namespace, whose latest policies may not have come down the watch yet."""

    def winner(self, namespace: str, labels: dict[str, str]) -> Known | None:
        won = winner(labels, [each.policy for each in self.within(namespace)])
        return self.get(Ref(namespace, won.metadata.name)) if won else None

    async def swap(self, known: Known, status: Object) -> None:
        """Raises `Conflict` if the policy has changed since, and then the mirror has the new one."""
        if status == known.status:
            return
        path = POLICIES.path(known.ref.namespace, known.ref.name)
        try:
            self.take(await self._kube.swap(f"{path}/status", known.version, {"/status": status}))
        except Conflict:
            await self.fetch(known.ref)
            raise

    async def change(
        self, ref: Ref, uid: str, edit: Callable[[Known, Object], None], attempts: int = SWAP_ATTEMPTS
    ) -> Object:
        """Lets `edit` change a copy of the latest status, as often as it takes to write it."""
        async with self._turns.setdefault(uid, asyncio.Lock()):
            for attempt in range(attempts):
                known = self.get(ref)
                if known is None or known.uid != uid:
                    raise Unavailable(f"the policy {ref.namespace}/{ref.name} is gone")
                edit(known, status := copy.deepcopy(known.status))
                with contextlib.suppress(Conflict):
                    await self.swap(known, status)
                    return status
                await asyncio.sleep(random.uniform(0, 0.02 * attempt))
        raise Unavailable(f"others keep changing the policy {ref.namespace}/{ref.name}")

    async def update(self, policy: Published, change: Callable[[Log], Log]) -> Log:
        def edit(known: Known, status: Object) -> None:
            write_log(status, change(known.log or Log.begin(clock.now())))

        # The other replica may be writing a flood of invalidations too.
        return Log.decode((await self.change(policy.ref, policy.uid, edit, 4 * SWAP_ATTEMPTS))["log"])

    async def update_pools(self, policy: Published, change: Callable[[str], str]) -> None:
        def edit(known: Known, status: Object) -> None:
            status["pools"] = change(status.get("pools", ""))
            pools = Pools.decode(status["pools"])
            status["wrongHits"] = {
                **msgspec.structs.asdict(pools.errors(known.spec.mode)),
                "stoppedPools": len(pools.stopped),
            }
            if rate := pools.errors(known.spec.mode).rate():
                status["wrongHits"] |= zip(("rate", "low", "high"), map("{:.2%}".format, rate), strict=True)

        await self.change(policy.ref, policy.uid, edit)


def write_log(status: Object, log: Log) -> None:
    status["log"] = log.encode().decode()
    if (last := log.records[-1]).source:
        status["lastInvalidation"] = {"time": stamp(last.at - log.ahead), "source": last.source}


def _distil(body: Object) -> Known:
    metadata, status = body["metadata"], body.get("status") or {}
    try:
        spec, problem = validate(Spec, body.get("spec")), None
    except Exception as error:  # One team's policy must never stop the others.
        problem = f"spec.{error}" if isinstance(error, ConfigError) else f"spec: {type(error).__name__}"
        spec = _salvage(body.get("spec") or {})
    try:
        log = Log.decode(status.get("log", ""))
    except ValueError:
        log = None
    identity = {key: metadata[key] for key in ("name", "namespace", "uid", "creationTimestamp")}
    return Known(
        ref=ref_of(body),
        uid=metadata["uid"],
        version=metadata["resourceVersion"],
        generation=metadata["generation"],
        created=metadata["creationTimestamp"],
        policy=Policy.model_validate({"metadata": identity, "spec": spec}),
        problem=problem,
        status=status,
        log=log,
    )


def _salvage(spec: Object) -> Spec:
    kept: Object = dict(_NOWHERE)
    for field in ("selector", "tenant", "scope", "invalidateOn"):
        with contextlib.suppress(Exception):
            validate(Spec, trial := {**kept, field: spec.get(field)})
            kept = trial
    return validate(Spec, kept)
