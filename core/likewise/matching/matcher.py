"""The checks that a stored question must pass before its answer serves another wording."""

from collections.abc import Sequence
from dataclasses import dataclass

from likewise.matching.template import Split
from likewise.models import Models
from likewise.policy import Match
from likewise.reasons import Reason


@dataclass(frozen=True, slots=True)
class Ask:
    system: str
    split: Split


@dataclass(frozen=True, slots=True)
class Candidate:
    question: str
    answer: str
    similarity: float


@dataclass(frozen=True, slots=True)
class Step:
    name: str
    passed: bool
    detail: str


@dataclass(frozen=True, slots=True)
class Verdict:
    reason: Reason
    chosen: int | None = None


class Matcher:
    def __init__(self, models: Models) -> None:
        self._models = models

    async def admits(self, ask: Ask, steps: list[Step] | None = None) -> Reason | None:
        return Reason.LITERAL_TASK if "translat" in ask.system.lower() else None

    async def prove(
        self, ask: Ask, candidates: Sequence[Candidate], match: Match, steps: list[Step] | None = None
    ) -> Verdict:
        if not candidates:
            return Verdict(Reason.NO_CANDIDATE)
        asked, stored = ask.split.question, candidates[0].question
        scores = await self._models.entail([(asked, stored), (stored, asked)])
        if all((score or 0) >= match.min_entailment for score in scores):
            return Verdict(Reason.SIMILAR, 0)
        return Verdict(Reason.NOT_ENTAILED)
