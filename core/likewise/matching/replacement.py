"""The verifiers that a policy puts in place of the built-in one, and which of them gets a pair."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

from likewise.matching.wording import CHINESE, ENGLISH, VIETNAMESE, Wording
from likewise.policy import Match, Verifier
from likewise.reasons import Reason

_ANY = "*"
_CODES: dict[str | None, str] = {ENGLISH: "en", CHINESE: "zh", VIETNAMESE: "vi"}
_PLAUSIBLE, _SURE = 0.05, 0.9

_TASK = (
    "Two people sent the messages `first` and `second` to the same assistant. "
    "Decide whether one reply would serve both."
)
_VERDICTS = (
    "They differ in any way that could change the reply, or in language, or you are unsure.",
    "They ask exactly the same thing in the same language.",
)
_SAME = 1

NamedModels = Callable[[str, Sequence[tuple[str, str]]], Awaitable[list[float | None] | None]]
"""`Models.entail` for the model of that name, or None if there is no such model."""


class LlmJudge(Protocol):
    async def decide(self, task: str, texts: Mapping[str, str], verdicts: Sequence[str]) -> int | None:
        """The position of the verdict that holds, or None after an error, a time-out or an unclear reply."""


class Replacement(Protocol):
    async def verify(self, asked: Wording, stored: Wording, match: Match) -> tuple[Reason | None, str]:
        """Why the pair is refused, if it is, and what was found."""


@dataclass(frozen=True, slots=True)
class _ByModel:
    name: str
    entail: NamedModels

    async def verify(self, asked: Wording, stored: Wording, match: Match) -> tuple[Reason | None, str]:
        scores = await self.entail(self.name, [(asked.text, stored.text), (stored.text, asked.text)])
        if scores is None:
            return Reason.VERIFIER_DOWN, f"the embedder was not started with {self.name}"
        there, back = (score or 0.0 for score in scores)
        needed = match.min_entailment
        detail = f"{self.name}: entailment {there:.2f} and {back:.2f}; each must reach {needed:.2f}"
        return None if min(there, back) >= needed else Reason.NOT_ENTAILED, detail


@dataclass(frozen=True, slots=True)
class _ByJudge:
    judge: LlmJudge

    async def verify(self, asked: Wording, stored: Wording, match: Match) -> tuple[Reason | None, str]:
        verdict = await self.judge.decide(_TASK, {"first": stored.text, "second": asked.text}, _VERDICTS)
        if verdict is None:
            return Reason.VERIFIER_DOWN, "the judge gave no clear verdict in time"
        return None if verdict == _SAME else Reason.NOT_ENTAILED, f"the judge: {_VERDICTS[verdict]}"


@dataclass(frozen=True, slots=True)
class Verifiers:
    listed: Sequence[Verifier]
    models: NamedModels
    judge: LlmJudge | None

    def choose(self, a: Wording, b: Wording) -> Replacement | None:
        """None leaves the pair to the built-in checks, which refuse two different languages."""
        if not self.listed:
            return None
        ours, theirs = _languages(a), _languages(b)
        shared = {code: max(ours[code], theirs[code]) for code in ours.keys() & theirs.keys()}
        if not shared:
            return None
        language = max(shared, key=shared.__getitem__)
        named = self._naming(language) if shared[language] >= _SURE else None
        verifier = named or self._naming(_ANY)
        if verifier and verifier.model:
            return _ByModel(verifier.model, self.models)
        return _ByJudge(self.judge) if verifier and verifier.judge and self.judge else None

    def _naming(self, code: str) -> Verifier | None:
        return next((verifier for verifier in self.listed if code in verifier.languages), None)


@cache
def language_identifier() -> Any:
    """Slow the first time, so a server calls it ahead of its lookups."""
    from py3langid import langid

    return langid.LanguageIdentifier.from_pickled_model(langid.MODEL_FILE, norm_probs=True)


def _languages(wording: Wording) -> dict[str, float]:
    """The languages that a question may be in, with their chances. A short one often fits several."""
    if known := _CODES.get(wording.language):
        return {known: 1}
    return {code: chance for code, chance in language_identifier().rank(wording.text) if chance >= _PLAUSIBLE}
