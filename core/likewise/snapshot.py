"""All that a sidecar knows from the control plane at one moment."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from likewise.entry import Entry
from likewise.invalidation import Log
from likewise.models import VectorSpace
from likewise.pool import Pools
from likewise.retired import Retired
from likewise.rules import Rules

STALE_SECONDS = 10
"""A sidecar that has heard nothing for this long may have missed an invalidation."""


@dataclass(frozen=True, slots=True)
class Endpoint:
    address: str
    ca: bytes = b""
    token: str = field(default="", repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    name: str
    generation: int
    rules: Rules
    log: Log
    retired: Retired
    pools: Pools
    key: bytes = field(repr=False)
    tenant: str = ""
    """The sidecar's tenant, unless each request names its own."""
    space: VectorSpace | None = None
    collections: Mapping[str, str] = field(default_factory=dict)
    """By tenant. Empty until the embedder has said what its vectors are."""
    index: Endpoint
    embedder: Endpoint

    def kills(self, entry: Entry, since: int) -> bool:
        """For an entry that was made, or read from the index, when the log's head was `since` or later."""
        return self.log.kills(entry) or self.retired.kills(entry, since)

    def tenant_of(self, headers: Mapping[str, str]) -> str:
        """As the request or the pod names it, whether or not the policy allows it."""
        header = self.rules.tenant_header
        return headers.get(header, "") if header else self.tenant
