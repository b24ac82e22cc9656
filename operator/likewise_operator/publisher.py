"""Decides which policies are in force, and vouches for them only while direct reads confirm them."""

import time
from collections.abc import Iterable

from likewise_control.registry import Registry
from likewise_operator.policies import Known, Policies

CONFIRM_SECONDS = 2
TRUST_SECONDS = 7
"""After this long without a confirmation, sidecars are told to stop serving. It is below their own limit."""


def over_cap(policies: Iterable[Known], cap: int) -> dict[str, frozenset[str]]:
    """By uid. Older policies come first, and within a policy the tenants as it lists them."""
    refused = {}
    for known in sorted(policies, key=lambda each: (each.created, each.ref)):
        tenants = known.spec.tenants(known.ref.namespace)
        refused[known.uid] = frozenset(tenants[cap:])
        cap = max(cap - len(tenants), 0)
    return refused


class Publisher:
    def __init__(self, policies: Policies, registry: Registry, cap: int) -> None:
        self._policies = policies
        self._registry = registry
        self._cap = cap
        self._owned: tuple[str, ...] | None = None
        self._checked: dict[str, float] = {}

    def is_current(self) -> bool:
        listed_at = self._policies.listed_at
        return listed_at is not None and time.monotonic() - listed_at < TRUST_SECONDS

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
            if each.log and each.uid in self._checked:
                in_force[each.ref] = policy
        self._owned = tuple(owned)
        for ref in registry.policies.keys() - in_force.keys():
            registry.withdraw(ref)
        for policy in in_force.values():
            registry.publish(policy)
