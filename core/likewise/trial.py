"""The proxy's decision for two prompts, without a proxy or an index."""

from textwrap import shorten

from likewise.matching.locate import locate
from likewise.matching.matcher import Ask, Candidate, Matcher, Step
from likewise.matching.replacement import Verifiers
from likewise.matching.wording import search_text
from likewise.models import Models, cosine
from likewise.policy import Bypass, Match, Strategy
from likewise.reasons import Reason
from likewise.screening import screen


class Trial:
    def __init__(
        self, models: Models, match: Match, bypass: Bypass, verifiers: Verifiers | None = None
    ) -> None:
        self._models = models
        self._matcher = Matcher(models)
        self._match = match
        self._bypass = bypass
        self._verifiers = verifiers

    async def decide(self, stored: str, asked: str, *, system: str, answer: str, steps: list[Step]) -> Reason:
        def check(name: str, passed: bool, detail: str) -> bool:
            steps.append(Step(name, passed, detail))
            return passed

        a, b = locate(stored, self._match.question), locate(asked, self._match.question)
        for label, text, parts in (("A", stored, a), ("B", asked, b)):
            if reason := screen(text, parts.question if parts else None, self._bypass):
                check("bypass", False, f"{label}: {reason.sentence}")
                return reason
        check("bypass", True, "Both may be cached.")
        if stored == asked:
            check("exact", True, "The prompts are identical.")
            return Reason.EXACT
        if not check("strategy", self._match.strategy is not Strategy.EXACT, self._match.strategy):
            return Reason.EXACT_ONLY
        if a is None or b is None:
            check("question", False, f"{'B' if a else 'A'} has no clear question that the models can read.")
            return Reason.NO_QUESTION
        check("question", True, f"A: {shorten(a.question, 200)}\nB: {shorten(b.question, 200)}")
        same = (a.before, a.after) == (b.before, b.after)
        if not check(
            "context", same, f"The text around the questions {'is the same' if same else 'differs'}."
        ):
            return Reason.NO_CANDIDATE

        ask = Ask(system, b)
        if reason := await self._matcher.admits(ask, steps):
            return reason
        if reason := await self._matcher.admits(Ask(system, a)):
            check("task of A", False, reason.sentence)
            return Reason.NO_CANDIDATE
        first, second = [await self._models.embed(search_text(each.question)) for each in (a, b)]
        if first is None or second is None:
            check("similarity", False, "A question is longer than the embedding model's window.")
            return Reason.NO_QUESTION
        similarity, least = cosine(first, second), self._match.min_similarity
        if not check(
            "similarity", similarity >= least, f"cosine {similarity:.3f}; a candidate needs {least}"
        ):
            return Reason.NO_CANDIDATE
        verdict = await self._matcher.prove(
            ask, [Candidate(a.question, answer, similarity)], self._match, steps, self._verifiers
        )
        return verdict.reason
