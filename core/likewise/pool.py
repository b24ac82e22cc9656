"""What is known of the errors of hits by meaning.

Showing a rate under 1% takes some 300 checks, so statistics, never entries, are pooled by tenant, rule,
model and system prompt. Sidecars send observations up, and the control plane sends the pools down.
"""

from enum import StrEnum
from typing import Annotated

import msgspec

from likewise.finding import Finding
from likewise.interval import interval
from likewise.policy import Mode

_Word = Annotated[str, msgspec.Meta(max_length=253)]
_Feature = Annotated[float, msgspec.Meta(ge=-100, le=100)]


class Check(StrEnum):
    """Why a stored answer could be compared with a fresh one."""

    AUDIT = "audit"
    """A hit picked at random."""
    SPOT = "spot"
    """A hit picked because its entry draws many prompts. It can raise the alarm, but is no fair sample."""
    SHADOW = "shadow"
    """A hit that `Shadow` did not serve."""
    STOPPED = "stopped"
    """A hit that a stopped pool did not serve. It can resume the pool, but says nothing of what is served."""
    MISS = "miss"
    """An answer that `Learned` was not sure of."""


class Origin(msgspec.Struct, frozen=True):
    id: _Word
    tenant: _Word
    rule: _Word
    model: _Word
    budget: Annotated[float, msgspec.Meta(gt=0, le=0.5)]


class Observation(msgspec.Struct, frozen=True, omit_defaults=True):
    origin: Origin
    check: Check
    finding: Finding
    features: Annotated[tuple[_Feature, ...], msgspec.Meta(max_length=16)] = ()
    """Those of a `Learned` guess."""
    weight: Annotated[float, msgspec.Meta(ge=1, le=1000)] = 1
    """How many requests it stands for."""
    answer: _Word = ""
    """A keyed hash of the answer that `Learned` guessed."""


class Tally(msgspec.Struct, omit_defaults=True):
    right: int = 0
    wrong: int = 0
    unknown: int = 0

    def add(self, finding: Finding) -> None:
        setattr(self, finding, getattr(self, finding) + 1)

    @property
    def judged(self) -> int:
        return self.right + self.wrong

    @property
    def checked(self) -> int:
        return self.judged + self.unknown

    def rate(self) -> tuple[float, float, float] | None:
        """Of wrong answers among those judged, and a 95% interval that holds whatever the others were."""
        if not self.judged:
            return None
        low, high = (
            interval(self.wrong, self.checked)[0],
            interval(self.wrong + self.unknown, self.checked)[1],
        )
        return self.wrong / self.judged, low, high

    def describe(self) -> str:
        rate = self.rate()
        shown = "{:.2%} (95% interval {:.2%} to {:.2%})".format(*rate) if rate else "unknown"
        return f"{shown}; {self.wrong} wrong, {self.right} right, {self.unknown} could not be told"


class Learner(msgspec.Struct, omit_defaults=True):
    """A logistic model of whether a guess is right. `learning` trains and reads it."""

    weights: list[float] = []
    covariance: list[list[float]] = []
    taught: int = 0
    traffic: list[float] = []
    """How many requests have lately had each level of risk."""
    waiting: list[tuple[list[float], bool, float]] = []
    """Features, outcome and weight of the guesses that make up the next batch."""


class Pool(msgspec.Struct, omit_defaults=True):
    origin: Origin
    tally: Tally = msgspec.field(default_factory=Tally)
    """The fair samples."""
    run: Tally = msgspec.field(default_factory=Tally)
    """Those since the pool last stopped or resumed."""
    alarm: float = 0
    stopped: bool = False
    stops: int = 0
    relapses: int = 0
    """Long good runs, since the pool stopped, that ended in an error."""
    answers: dict[str, Tally] = {}
    learner: Learner | None = None


class Pools(msgspec.Struct, omit_defaults=True):
    total: Tally = msgspec.field(default_factory=Tally)
    """Of the audits."""
    shadow: Tally = msgspec.field(default_factory=Tally)
    by_id: dict[str, Pool] = {}
    """The most recently used come last."""

    @classmethod
    def decode(cls, text: str) -> "Pools":
        """What cannot be read is begun anew: `Learned` then waits for evidence again."""
        try:
            return msgspec.json.decode(text, type=cls)
        except ValueError:
            return cls()

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()

    def errors(self, mode: Mode) -> Tally:
        """Apart, because `Shadow` checks every hit and would outweigh the audits fifty to one."""
        return self.shadow if mode is Mode.SHADOW else self.total

    @property
    def stopped(self) -> list[Pool]:
        return [pool for pool in self.by_id.values() if pool.stopped]
