"""The policies in force, whatever their source, and the names and keys that follow from them."""

import asyncio
import json
import logging
import re
from dataclasses import astuple, dataclass, replace
from functools import cached_property

from likewise import keys
from likewise.entry import FORMAT_VERSION
from likewise.invalidation import OVERFLOW, Log
from likewise.models import VectorSpace
from likewise.policy import Spec
from likewise_control import clock

ANY_PREFIX = "likewise_"
log = logging.getLogger(__name__)


@dataclass(frozen=True, order=True)
class Ref:
    namespace: str
    name: str


@dataclass(frozen=True, kw_only=True)
class Published:
    ref: Ref
    uid: str = ""
    """Tells a policy from an earlier one of the same name."""
    generation: int
    spec: Spec
    log: Log
    pools: str = ""
    """Encoded."""
    over_cap: frozenset[str] = frozenset()
    """The tenants that get no collection."""

    @cached_property
    def tenants(self) -> tuple[str, ...]:
        return self.spec.tenants(self.ref.namespace)

    @cached_property
    def encoded(self) -> tuple[str, bytes]:
        """The spec and the log, encoded once for all sidecars."""
        # Defaults stay unsaid, so that sidecars from before an upgrade meet no field that they do not know.
        spec = self.spec.model_dump(mode="json", exclude_defaults=True)
        for rule, written in zip(self.spec.rules, spec.get("rules", ()), strict=True):
            if rule.match:
                # It overrides just the fields that it names, also with their defaults.
                written["match"] = rule.match.model_dump(mode="json", exclude_unset=True)
        return json.dumps(spec), self.log.encode()


class Registry:
    def __init__(self, secret: bytes, installation: bytes = b"") -> None:
        """`installation` outlives a change of the secret, so that the old collections are still found."""
        self._secret, self._installation = secret, installation or secret
        self.policies: dict[Ref, Published] = {}
        self.space: VectorSpace | None = None
        self.epoch = 0
        self.changed = asyncio.Event()
        """Set at the next change, and then replaced."""

    def publish(self, policy: Published) -> None:
        held = self.policies.get(policy.ref)
        if held and held.uid == policy.uid and held.log.head > policy.log.head:
            policy = replace(policy, log=held.log)
        # Once for each value: an old one would put the time ahead after the system's clock is put right.
        if held is None or policy.log.ahead != held.log.ahead:
            clock.now(policy.log.ahead)
        if held and policy.log is not held.log and _overflows(policy.log) - _overflows(held.log):
            log.warning(
                "%s/%s: the invalidation log is full, since its deletes cannot run. Older entries are lost.",
                *astuple(policy.ref),
            )
        if policy != held:
            self.policies[policy.ref] = policy
            self._announce()

    def withdraw(self, ref: Ref) -> None:
        if self.policies.pop(ref, None):
            self._announce()

    def set_space(self, space: VectorSpace) -> None:
        if space != self.space:
            self.space = space
            self._announce()

    def renew(self) -> None:
        """Sends every sidecar its snapshot again, with fresh tokens."""
        self.epoch += 1
        self._announce()

    def _announce(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()

    def key(self, policy: Published) -> bytes:
        """A sidecar gets only this, which tells it nothing of another policy's hashes."""
        return bytes.fromhex(keys.digest(self._secret, policy.ref.namespace, policy.ref.name, policy.uid))

    @cached_property
    def prefix(self) -> str:
        """Of this installation's collections. Others on a shared server are never touched."""
        return f"{ANY_PREFIX}{keys.digest(self._installation, 'installation')[:8]}_"

    def family(self, ref: Ref) -> str:
        """Of every collection that a policy of this name may have."""
        return f"{self.prefix}{_readable(ref.namespace)}_{_readable(ref.name)}_"

    def stem(self, policy: Published, tenant: str) -> str:
        """Of a tenant's collections: the present one, and those left by another model or format."""
        unique = keys.digest(self.key(policy), "tenant", tenant)[:16]
        return f"{self.family(policy.ref)}{_readable(tenant)}_{unique}_"

    def collections(self, policy: Published, space: VectorSpace | None = None) -> dict[str, str]:
        """By tenant, in the present space unless another is given."""
        if (space := space or self.space) is None:
            return {}
        ending = f"{keys.digest(b'', space.id)[:8]}_v{FORMAT_VERSION}"
        tenants = (tenant for tenant in policy.tenants if tenant not in policy.over_cap)
        return {tenant: self.stem(policy, tenant) + ending for tenant in tenants}

    def wanted(self) -> set[str]:
        return {name for policy in self.policies.values() for name in self.collections(policy).values()}


def _overflows(log: Log) -> set[int]:
    return {record.number for record in log.records if record.source == OVERFLOW}


def _readable(word: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", word.lower())[:40]
