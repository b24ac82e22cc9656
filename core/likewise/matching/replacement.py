"""The verifiers that a policy puts in place of the built-in ones, and which of them gets a pair."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

from likewise.policy import Verifier

_ANY = "*"
_PLAUSIBLE, _SURE = 0.05, 0.9

_TASK = (
    "Two people sent the messages `first` and `second` to the same assistant. "
    "Decide whether one reply would serve both."
)
_VERDICTS = (
    "They differ in any way that could change the reply, or in language, or you are unsure.",
    "They ask exactly the same thing in the same language.",
)


class LlmJudge(Protocol):
    async def decide(self, task: str, texts: Mapping[str, str], verdicts: Sequence[str]) -> int | None:
        """The position of the verdict that holds, or None after an error, a time-out or an unclear reply."""


@dataclass(frozen=True, slots=True)
class Verifiers:
    listed: Sequence[Verifier] = ()
    judge: LlmJudge | None = None

    def choose(self, a: str, b: str, language: str | None) -> Verifier | None:
        """None leaves the pair to the built-in verifiers. `language` is None for an unmeasured one."""
        if not self.listed:
            return None
        sure = language is not None
        if language is None:
            ours, theirs = _languages(a), _languages(b)
            shared = {code: max(ours[code], theirs[code]) for code in ours.keys() & theirs.keys()}
            if not shared:
                return None
            language = max(shared, key=shared.__getitem__)
            sure = shared[language] >= _SURE
        verifier = (self._naming(language) if sure else None) or self._naming(_ANY)
        return verifier if verifier and (verifier.model or (verifier.judge and self.judge)) else None

    def _naming(self, code: str) -> Verifier | None:
        return next((verifier for verifier in self.listed if code in verifier.languages), None)

    async def judged(self, stored: str, asked: str) -> tuple[bool | None, str]:
        """Whether the judge finds that one reply serves both, if it can tell, and what it said."""
        texts = {"first": stored, "second": asked}
        verdict = await self.judge.decide(_TASK, texts, _VERDICTS) if self.judge else None
        if verdict is None:
            return None, "the judge gave no clear verdict in time"
        return bool(verdict), f"the judge: {_VERDICTS[verdict]}"


@cache
def language_identifier() -> Any:
    """Names the languages that the classifier calls "other". Slow at first, so a server calls it early."""
    from py3langid import langid

    return langid.LanguageIdentifier.from_pickled_model(langid.MODEL_FILE, norm_probs=True)


def _languages(question: str) -> dict[str, float]:
    """The languages that a question may be in, with their chances. A short one often fits several."""
    return {code: chance for code, chance in language_identifier().rank(question) if chance >= _PLAUSIBLE}
