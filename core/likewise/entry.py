"""A stored answer, and the selectors that pick entries out."""

from typing import TypeAlias

import msgspec

FORMAT_VERSION = 1
CLOCK_SKEW = 2
"""The seconds by which clocks may differ. An entry from further in the future is of unknown age."""

Selector: TypeAlias = tuple[frozenset[str], ...]
"""Picks the entries that have at least one mark of every group. No groups pick every entry."""

UNEMBEDDED = frozenset({"vector:later"})
"""Marks an entry that gets its vector only once another question is asked in its context."""


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    """A UUID: the keyed hash of the whole request."""
    context: str
    """The keyed hash, in hex, of all but the question. Only entries of one context are compared."""
    question: str
    """Empty where the request has no clear question."""
    reply: bytes
    """The provider's reply as UTF-8 JSON, in its non-streaming shape."""
    marks: frozenset[str]
    """What an invalidation can name: the entry's id, tenant and tags, and hashes of who asked."""
    number: int
    """The head of the invalidation log when the request began."""
    created_at: float
    """When the request began, in Unix seconds."""
    expires_at: float


def selects(selector: Selector, marks: frozenset[str]) -> bool:
    return not any(group.isdisjoint(marks) for group in selector)
