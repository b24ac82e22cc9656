"""What each setting served, and which one a budget allows."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field
from itertools import product
from math import ceil
from typing import Literal

from likewise.finding import Finding
from likewise.interval import interval
from likewise.policy import Match, Strategy

_SIMILARITIES = (0.5, 0.7, 0.8, 0.9, 0.95)
_ENTAILMENTS = (0.5, 0.6, 0.8, 0.9, 0.95, 0.99)
_MOST_HITS = 10**7


@dataclass(slots=True)
class Score:
    """The similar hits of one setting. A plain cosine threshold has no `entailment`."""

    similarity: float
    entailment: float | None = None
    found: Counter[Finding] = field(default_factory=Counter)

    @property
    def right(self) -> int:
        return self.found[Finding.RIGHT]

    @property
    def wrong(self) -> int:
        return self.found[Finding.WRONG]

    @property
    def unknown(self) -> int:
        return self.found[Finding.UNKNOWN]

    @property
    def judged(self) -> int:
        return self.right + self.wrong

    @property
    def hits(self) -> int:
        return self.found.total()

    def applied_to(self, match: Match) -> Match:
        return match.model_copy(update={"min_similarity": self.similarity, "min_entailment": self.entailment})

    def is_as_strict_as(self, other: "Score") -> bool:
        return self.similarity >= other.similarity and (self.entailment or 0) >= (other.entailment or 0)


@dataclass(frozen=True, slots=True)
class Mistake:
    where: str
    a: str
    b: str
    similarity: float | None
    step: str
    detail: str
    answers: tuple[str, ...] = ()


class Results:
    def __init__(self, match: Match, kind: Literal["pairs", "log"], cosines: tuple[float, ...]) -> None:
        self.match, self.kind = match, kind
        self.similarities = sorted({*_SIMILARITIES, match.min_similarity})
        self.entailments = sorted({*_ENTAILMENTS, match.min_entailment})
        self.grid = {key: Score(*key) for key in product(self.similarities, self.entailments)}
        self.current = self.grid[match.min_similarity, match.min_entailment]
        self.cosine = [Score(threshold) for threshold in cosines]
        self.rows = self.matches = self.exact = self.failures = 0
        self.wrongly_served: list[Mistake] = []
        self.missed: list[Mistake] = []
        self.refusals: Counter[str] = Counter()

    @property
    def traps(self) -> int:
        return self.rows - self.matches


@dataclass(frozen=True, slots=True)
class Advice:
    budget: float
    score: Score | None
    """None where every setting that serves anything is over the budget."""
    shown: bool = False
    more_hits: int = 0
    """How many more judged hits, none of them wrong, would show it."""
    more_rows: int | None = None

    @property
    def fields(self) -> dict[str, object]:
        if self.score is None:
            return {"strategy": Strategy.EXACT.value}
        return {
            "minSimilarity": self.score.similarity,
            "minEntailment": self.score.entailment,
            "errorBudget": self.budget,
        }


def advise(results: Results, budget: float, *, may_loosen: bool) -> Advice:
    current = results.current
    stricter = [score for score in results.grid.values() if score.is_as_strict_as(current)]

    def merit(score: Score) -> tuple[float, ...]:
        # Of settings that did alike, the one in force, or else the nearest on the strict side.
        distance = abs(score.similarity - current.similarity) + abs(
            (score.entailment or 0) - (current.entailment or 0)
        )
        return score.right, -score.wrong, score.is_as_strict_as(current), -distance

    allowed = results.grid.values() if may_loosen else stricter
    if shown := [score for score in allowed if score.judged and _fits(score.wrong, score.judged, budget)]:
        return Advice(budget, max(shown, key=merit), shown=True)
    # Too few data are no reason to loosen, and hits that could not be judged none to tighten.
    plausible = [score for score in stricter if score.hits and score.wrong <= budget * score.hits]
    if not plausible and current.wrong:
        return Advice(budget, None)
    best = max(plausible, key=merit, default=current)
    more = bisect_left(range(_MOST_HITS), True, 1, key=lambda n: _fits(best.wrong, best.judged + n, budget))
    return Advice(budget, best, False, more, ceil(more * results.rows / best.judged) if best.judged else None)


def _fits(wrong: int, judged: int, budget: float) -> bool:
    return interval(wrong, judged)[1] <= budget
