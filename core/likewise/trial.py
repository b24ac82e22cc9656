"""The proxy's decision for two prompts, without a proxy or an index."""

from textwrap import shorten

from likewise.matching.exchange import Ask
from likewise.matching.locate import locate
from likewise.matching.matcher import Candidate, Checks, Matcher, Step
from likewise.matching.retyping import search_text
from likewise.models import cosine
from likewise.policy import Strategy
from likewise.reasons import Reason
from likewise.screening import screen


class Trial:
    def __init__(self, matcher: Matcher, checks: Checks) -> None:
        self._matcher, self._checks = matcher, checks
        self._match, self._bypass = checks.match, checks.bypass

    async def decide(
        self, stored: str, asked: str, *, system: str, answer: str, steps: list[Step], earlier: str = ""
    ) -> Reason:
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

        if reason := await self._matcher.admits(b.question, self._bypass, steps):
            return reason
        if reason := await self._matcher.admits(a.question, self._bypass):
            check("kind of A", False, reason.sentence)
            return Reason.NO_CANDIDATE
        first, second = [await self._matcher.models.embed(search_text(each.question)) for each in (a, b)]
        if first is None or second is None:
            check("similarity", False, "A question is longer than the embedding model's window.")
            return Reason.NO_QUESTION
        similarity, least = cosine(first, second), self._match.min_similarity
        if not check(
            "similarity", similarity >= least, f"cosine {similarity:.3f}; a candidate needs {least}"
        ):
            return Reason.NO_CANDIDATE
        candidates = [Candidate(a.question, answer, similarity)]
        return (await self._matcher.prove(Ask(system, b, earlier), candidates, self._checks, steps)).reason
