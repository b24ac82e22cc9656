"""Tokens and money by tenant, upstream and model. What was not reported or has no price is never a zero."""

from collections import Counter
from typing import Annotated, Literal, NamedTuple, TypeAlias

import msgspec

from likewise.dialects.base import Summary, Usage

MAX_LINES = 64
MAX_NAME = 100
Kind: TypeAlias = Literal["spent", "saved", "shadow"]
_Word = Annotated[str, msgspec.Meta(max_length=253)]
TOKEN_TYPES = tuple(name.removesuffix("_tokens") for name in Usage.__struct_fields__)


class Where(NamedTuple):
    tenant: _Word
    upstream: _Word
    model: _Word


OTHER = Where("", "", "(other)")


class Bill(NamedTuple):
    """What a reply's price depends on."""

    usage: Usage
    model: str

    @classmethod
    def of(cls, summary: Summary) -> "Bill":
        return cls(summary.usage, summary.model[:MAX_NAME])


class Account(msgspec.Struct, omit_defaults=True):
    calls: int = 0
    tokens: dict[str, int] = {}
    """By type. A type that no reply has reported is absent."""
    reported: dict[str, int] = {}
    """By type, how many of the calls reported it."""
    priced: int = 0
    dollars: float = 0
    """Of the calls that could be priced."""

    @classmethod
    def of(cls, usage: Usage, calls: int, dollars_each: float | None) -> "Account":
        counts = zip(TOKEN_TYPES, msgspec.structs.astuple(usage), strict=True)
        tokens = {name: count * calls for name, count in counts if count is not None}
        priced = 0 if dollars_each is None else calls
        return cls(calls, tokens, dict.fromkeys(tokens, calls), priced, (dollars_each or 0) * calls)

    def add(self, other: "Account") -> None:
        self.calls += other.calls
        self.priced += other.priced
        self.dollars += other.dollars
        for name in other.tokens.keys() & other.reported.keys() & set(TOKEN_TYPES):
            self.tokens[name] = self.tokens.get(name, 0) + other.tokens[name]
            self.reported[name] = self.reported.get(name, 0) + other.reported[name]


class Line(msgspec.Struct, omit_defaults=True):
    where: Where
    accounts: dict[Kind, Account] = {}
    """`shadow` is what that mode would have saved."""
    lookups: int = 0
    lookup_seconds: float = 0
    """What the cache added to that many misses."""

    def add(self, other: "Line") -> None:
        self.lookups += other.lookups
        self.lookup_seconds += other.lookup_seconds
        for kind, account in other.accounts.items():
            self.accounts.setdefault(kind, Account()).add(account)


class Advice(msgspec.Struct, kw_only=True):
    where: Where
    at: float
    part: _Word
    character: int
    static_tokens: int
    calls: int
    """Of the recent misses, how many showed this."""
    of_calls: int
    dollars_per_call: float | None
    cache_read_tokens: float | None
    """What the provider reported for those, on average."""
    needs_marker: bool


class Books(msgspec.Struct, omit_defaults=True):
    since: float
    requests: dict[str, int] = {}
    """By reason."""
    lines: list[Line] = []
    advice: list[Advice] = []

    def enter(self, new: Line) -> None:
        """Callers choose the models' names, so past a limit they share one line."""
        known = {line.where: line for line in self.lines}
        where = new.where if new.where in known or len(known) < MAX_LINES else OTHER
        if where not in known:
            self.lines.append(known.setdefault(where, Line(where)))
        known[where].add(new)

    def add(self, other: "Books") -> None:
        self.since = min(self.since, other.since)
        self.requests = dict((Counter(self.requests) + Counter(other.requests)).most_common())
        for line in other.lines:
            self.enter(line)
        latest = {each.where: each for each in sorted(self.advice + other.advice, key=lambda each: each.at)}
        self.advice = list(latest.values())[-16:]

    def total(self, kind: Kind) -> Account:
        whole = Account()
        for line in self.lines:
            whole.add(line.accounts.get(kind, Account()))
        return whole
