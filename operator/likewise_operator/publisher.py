"""Decides which policies are in force, and vouches for them only while direct reads confirm them."""

import math
import time
from collections.abc import Iterable

from likewise_control.registry import Ref, Registry
from likewise_operator.policies import Known, Policies

CONFIRM_SECONDS = 2
TRUST_SECONDS = 7
"""After this long without a confirmation, sidecars are told to stop serving. It is below their own limit."""


def over_cap(policies: Iterable[Known], cap: int) -> dict[str, frozenset[str]]:
    """By uid. Tenants that have a collection keep it. Then come older policies, each in its own order."""
    claims = [
        (tenant not in known.status.get("tenants", ()), known.uid, tenant)
        for known in sorted(policies, key=lambda each: (each.created, each.ref))
        for tenant in known.spec.tenants(known.ref.namespace)
    ]
    refused: dict[str, frozenset[str]] = {uid: frozenset() for _, uid, _ in claims}
    for _, uid, tenant in sorted(claims, key=lambda claim: claim[0])[cap:]:
        refused[uid] |= {tenant}
    return refused


class Publisher:
    def __init__(self, policies: Policies, registry: Registry, cap: int) -> None:
        self._policies = policies
        self._registry = registry
        self._cap = cap
        self._owned: tuple[str, ...] | None = None
        self._checked: dict[str, float] = {}
        self._requests_read_at = -math.inf
        self._behind: set[Ref] = set()

    def is_current(self) -> bool:
        listed_at = self._policies.listed_at
        recently = time.monotonic() - TRUST_SECONDS
        return listed_at is not None and min(listed_at, self._requests_read_at) > recently

    def is_orphan(self, collection: str) -> bool:
        return self.is_current() and self._owned is not None and not collection.startswith(self._owned)

    async def confirm(self) -> None:
        try:
            await self._policies.confirm(versions_first=self._policies.listed_at is not None)
        finally:
            self.refresh()

    def vouch(self, known: Known, began: float) -> None:
        """The policy's log has been found to cover the state in which its triggers were at that time."""
        self._checked[known.uid] = began
        if known.ref not in self._registry.policies:
            self.refresh()

    def is_vouched(self, known: Known) -> bool:
        return self._checked.get(known.uid, -math.inf) > time.monotonic() - TRUST_SECONDS

    def vouch_for_requests(self, began: float, *, behind: set[Ref]) -> None:
        """Each CacheInvalidation of that time is in its policy's log, except for these policies."""
        self._requests_read_at = began
        if behind != self._behind:
            self._behind = behind
            self.refresh()

    def refresh(self) -> None:
        if self._policies.listed_at is None:
            return
        registry, known = self._registry, list(self._policies)
        refused, recently = over_cap(known, self._cap), time.monotonic() - TRUST_SECONDS
        self._checked = {uid: at for uid, at in self._checked.items() if uid in refused and at > recently}
        in_force, owned = {}, []
        for each in known:
            policy = each.published(refused[each.uid])
            if each.problem:
                owned.append(registry.family(each.ref))
                continue
            owned += [registry.stem(policy, tenant) for tenant in policy.tenants]
            if each.log and each.uid in self._checked and each.ref not in self._behind:
                in_force[each.ref] = policy
        self._owned = tuple(owned)
        for ref in registry.policies.keys() - in_force.keys():
            registry.withdraw(ref)
        for policy in in_force.values():
            registry.publish(policy)
