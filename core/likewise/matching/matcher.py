"""The checks that a stored question must pass before its answer serves another wording.

Guards veto first, as they cost nothing. In English a small verifier then discards and ranks the candidates,
and a large one decides. Other measured languages have one verifier.
"""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from cachetools import LRUCache

from likewise.matching import guards
from likewise.matching.exchange import Ask, Kind, Reading, exchange_text, question_text
from likewise.matching.patterns import ends
from likewise.matching.replacement import Verifiers
from likewise.matching.retyping import is_retyped
from likewise.matching.traces import trace
from likewise.models import CLASSIFIER, ENGLISH_CLASSIFIER, MULTILINGUAL_VERIFIER, SMALL_VERIFIER, Models
from likewise.policy import Bypass, Match
from likewise.reasons import Reason

DISCARD_BELOW, ACCEPT_FROM = 0.05, 0.99
"""Scores of the small verifier, which training calibrates to these."""

_DISCARD_FARTHER_BELOW = 0.7
"""Each candidate behind the nearest is one more chance of a wrong hit, and is less often the right one."""
_MOST_RANKED, _MOST_VERIFIED = 8, 2
_MARGIN = 0.15
"""A candidate whose cosine is this far below the nearest one's is not worth a model's time."""
_REMEMBERED = 8192
_SHORT_LINE = 200
_SURE_OF_QUESTION = 0.95


@dataclass(frozen=True, slots=True)
class Candidate:
    """A stored entry of the same context."""

    question: str
    answer: str
    """Empty if unknown."""
    similarity: float
    kind: Kind | None = None
    """None if the entry was stored before the classifier had read it."""
    reasoning: str = ""
    """What the reply holds in fields of their own beside the answer, which a hit carries too."""


@dataclass(frozen=True, slots=True)
class Step:
    name: str
    passed: bool
    detail: str


@dataclass(frozen=True, slots=True)
class Verdict:
    reason: Reason
    chosen: int | None = None


@dataclass(frozen=True, slots=True)
class Checks:
    """What a policy asks of a match."""

    match: Match = field(default_factory=Match)
    bypass: Bypass = field(default_factory=Bypass)
    verifiers: Verifiers = field(default_factory=Verifiers)


class Matcher:
    def __init__(self, models: Models) -> None:
        self.models = models
        self._readings: LRUCache[bytes, Reading] = LRUCache(_REMEMBERED)

    async def read_question(self, question: str, *, background: bool = False) -> Reading:
        return await self._read(question_text(question), CLASSIFIER, background)

    async def read_exchange(self, question: str, text: str, *, background: bool = False) -> Reading:
        """`text` is the `exchange_text` of that question."""
        is_english = (await self.read_question(question, background=background)).language == "en"
        return await self._read(text, ENGLISH_CLASSIFIER if is_english else CLASSIFIER, background)

    async def _read(self, text: str, classifier: str, background: bool) -> Reading:
        key = hashlib.blake2b(f"{classifier} {text}".encode(errors="replace"), digest_size=16).digest()
        if (reading := self._readings.get(key)) is None:
            found = await self.models.classify(text, classifier, background=background)
            if found is None:  # Code and numbers take more tokens than prose.
                shorter = "\n".join(ends(line, _SHORT_LINE) for line in text.split("\n")[:4])
                found = await self.models.classify(shorter, classifier, background=background)
            reading = self._readings[key] = Reading.of(found)
        return reading

    async def admits(self, question: str, bypass: Bypass, steps: list[Step] | None = None) -> Reason | None:
        """Why this question may not match by meaning, whatever is stored."""
        reading = await self.read_question(question)
        # A doubtful case is settled by the stored exchange, whose answer shows more than a question can.
        is_doubtful = (
            reading.kind in (Kind.LITERAL, Kind.PERSONAL) and reading.probability < _SURE_OF_QUESTION
        )
        refusal = None if is_doubtful else reading.kind.refusal(bypass)
        if steps is not None:
            steps.append(Step("kind of question", refusal is None, str(reading)))
        return refusal

    async def prove(
        self,
        ask: Ask,
        candidates: Sequence[Candidate],
        checks: Checks,
        steps: list[Step] | None = None,
        has_time: Callable[[], bool] = lambda: True,
    ) -> Verdict:
        """The candidate whose answer serves an admitted request, or why the nearest one does not.

        Candidates come nearest first. A second one is verified only if `has_time`.
        """
        return await _Proof(self, ask, candidates, checks, [] if steps is None else steps).run(has_time)


@dataclass(slots=True)
class _Proof:
    """One request against its candidates. Each check returns its reason to refuse, or None."""

    matcher: Matcher
    ask: Ask
    candidates: Sequence[Candidate]
    checks: Checks
    steps: list[Step]
    refusals: dict[int, Reason] = field(default_factory=dict)

    @property
    def asked(self) -> str:
        return self.ask.split.question

    async def run(self, has_time: Callable[[], bool]) -> Verdict:
        for at, candidate in enumerate(self.candidates):
            if is_retyped(self.asked, candidate.question):
                self._note("retyped", True, "only case, spacing, final punctuation or courtesies differ")
                if self._survives(at, self._guards(candidate) or await self._kind(candidate, retyped=True)):
                    return Verdict(Reason.SIMILAR, at)
        language = await self._language(self.asked)
        ranked = await self._rank(await self._shortlist(language), language)
        for turn, (at, is_sure) in enumerate(ranked[:_MOST_VERIFIED]):
            if turn and not has_time():
                break
            candidate = self.candidates[at]
            refusal = await self._verify(candidate.question, language, is_sure)
            if self._survives(at, refusal or (None if candidate.kind else await self._kind(candidate))):
                return Verdict(Reason.SIMILAR, at)
            if refusal is Reason.VERIFIER_DOWN:
                return Verdict(refusal)
        return Verdict(self.refusals[min(self.refusals)] if self.refusals else Reason.NO_CANDIDATE)

    async def _shortlist(self, language: str | None) -> list[int]:
        """The nearest candidates that nothing rules out without a model."""
        kept: list[int] = []
        for at, candidate in enumerate(self.candidates):
            if len(kept) == _MOST_RANKED or candidate.similarity < self.candidates[0].similarity - _MARGIN:
                break
            if at not in self.refusals:
                refusal = await self._kind(candidate) if candidate.kind else None
                if self._survives(at, refusal or self._guards(candidate) or self._trace(candidate, language)):
                    kept.append(at)
        return kept

    async def _rank(self, shortlist: list[int], language: str | None) -> list[tuple[int, bool]]:
        """The likeliest first, each with whether the small verifier is sure enough to decide alone."""
        scores = None
        if shortlist and language == "en" and not self.checks.verifiers.choose("", "", language):
            pairs = [(self.asked, self.candidates[at].question) for at in shortlist]
            scores = await self.matcher.models.entail(pairs, SMALL_VERIFIER)
        if scores is None:
            return [(at, False) for at in shortlist]
        ranked, enough = [], max(ACCEPT_FROM, self.checks.match.min_entailment)
        by_place = {at: score or 0 for at, score in zip(shortlist, scores, strict=True)}
        for at, score in sorted(by_place.items(), key=lambda item: -item[1]):
            least = _DISCARD_FARTHER_BELOW if at else DISCARD_BELOW
            detail = f"{score:.3f}; it discards below {least}, and decides alone from {enough}"
            passed = self._note("small verifier", score >= least, detail)
            if self._survives(at, None if passed else Reason.NOT_ENTAILED):
                ranked.append((at, score >= enough))
        return ranked

    async def _verify(self, stored: str, language: str | None, is_sure: bool) -> Reason | None:
        verifiers, theirs = self.checks.verifiers, await self._language(stored)
        named = verifiers.choose(self.asked, stored, language) if language == theirs else None
        detail = " and ".join(dict.fromkeys(code or "an unmeasured language" for code in (theirs, language)))
        if not self._note("language", language == theirs and bool(language or named), detail):
            return Reason.LANGUAGE
        if is_sure:
            return None
        if named and named.judge:
            if guards.adds_a_sentence(self.asked, stored):
                self._note("guards", False, "one question has a sentence more, which a judge is not shown")
                return Reason.GUARD
            same, detail = await verifiers.judged(stored, self.asked)
        else:
            built_in = "" if language == "en" else MULTILINGUAL_VERIFIER
            same, detail = await self._entailed(stored, (named and named.model) or built_in)
        if self._note("verifier", bool(same), detail):
            return None
        return Reason.VERIFIER_DOWN if same is None else Reason.NOT_ENTAILED

    async def _entailed(self, stored: str, model: str) -> tuple[bool | None, str]:
        scores = await self.matcher.models.entail([(self.asked, stored), (stored, self.asked)], model)
        if scores is None:
            return None, f"the embedder was not started with {model}"
        (there, back), needed = (score or 0.0 for score in scores), self.checks.match.min_entailment
        found = f"{there:.3f} both ways" if there == back else f"{there:.3f} and {back:.3f}"
        detail = f"entailment {found}; it must reach {needed}"
        return min(there, back) >= needed, f"{model}: {detail}" if model else detail

    async def _language(self, question: str) -> str | None:
        return (await self.matcher.read_question(question)).language

    async def _kind(self, candidate: Candidate, *, retyped: bool = False) -> Reason | None:
        kind, detail = candidate.kind, str(candidate.kind)
        if kind is None:
            text = exchange_text(self.ask, candidate.question, candidate.answer)
            reading = await self.matcher.read_exchange(candidate.question, text)
            kind, detail = reading.kind, str(reading)
        refusal = None if retyped and kind is Kind.PERSONAL else kind.refusal(self.checks.bypass)
        self._note("kind of exchange", refusal is None, detail)
        # The new question was admitted, so it must not be turned away for what the stored one was.
        return Reason.NO_CANDIDATE if refusal and kind.bypass(self.checks.bypass) else refusal

    def _guards(self, candidate: Candidate) -> Reason | None:
        found = guards.objection(self.asked, candidate.question)
        return None if self._note("guards", not found, found or "they find no difference") else Reason.GUARD

    def _trace(self, candidate: Candidate, language: str | None) -> Reason | None:
        found = trace(candidate.question, candidate.answer, self.ask, language, candidate.reasoning)
        passed = self._note("names", not found, found or "the answer repeats none that the new request lacks")
        return None if passed else Reason.PERSONAL_ANSWER

    def _survives(self, at: int, refusal: Reason | None) -> bool:
        if refusal:
            self.refusals[at] = refusal
        return refusal is None

    def _note(self, name: str, passed: bool, detail: str) -> bool:
        self.steps.append(Step(name, passed, detail))
        return passed
