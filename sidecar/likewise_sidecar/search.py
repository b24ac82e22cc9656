"""One lookup in the index: by id, then by what `Learned` guesses, then by what can be proved."""

import asyncio
import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple, TypeAlias

import msgspec
from cachetools import LRUCache, TTLCache, cached

from likewise.dialects.base import Summary
from likewise.dialects.replies import reasoning_in
from likewise.entry import UNEMBEDDED, Entry
from likewise.ledger import Bill
from likewise.matching.compare import canonical
from likewise.matching.exchange import Ask, Kind
from likewise.matching.matcher import Candidate
from likewise.plan import Plan
from likewise.reasons import Reason
from likewise.rules import Rules
from likewise.screening import screen
from likewise.subject import Subject
from likewise_sidecar import clock
from likewise_sidecar.backends import Backends
from likewise_sidecar.memory import Hit
from likewise_sidecar.stages import stage
from likewise_sidecar.writer import Needs, Writer

CANDIDATES = 8
NEIGHBOURS = 32
"""That `Learned` looks at."""
Accepts: TypeAlias = Callable[[Entry, bool], bool]
"""It is told whether the entry is wanted for another wording."""


class Miss(msgspec.Struct):
    reason: Reason
    vector: bytes | Ask | None
    """For the entry that the upstream's reply will make. An `Ask` is still to be embedded."""
    guess: Hit | None = None
    """What `Learned` would have served, had it been sure."""
    replaces: set[str] = set()
    """The ids of the entries that the caller wants a fresher answer than."""
    may_replace_more: bool = False

    @classmethod
    def unsearched(cls, reason: Reason, subject: Subject) -> "Miss":
        return cls(reason, subject.ask if isinstance(subject.ask, Ask) else None)


class _Near(NamedTuple):
    entry: Entry
    summary: Summary
    similarity: float
    vector: Sequence[float]


# By its hash, so that no question outlasts its entry here.
@cached(LRUCache(4096), key=lambda question, rules: (hash(question), rules))
def _is_barred(question: str, rules: Rules) -> bool:
    return screen(question, question, rules.spec.bypass) is not None


class Search:
    def __init__(self, backends: Backends, plan: Plan, subject: Subject, accepts: Accepts) -> None:
        self._backends = backends
        self._plan = plan
        self._subject = subject
        self._accepts = accepts
        self._timeout = plan.snapshot.rules.lookup_timeout
        self._deadline = asyncio.get_running_loop().time() + self._timeout
        self.miss = Miss.unsearched(Reason.EMBEDDER_DOWN, subject)
        """How far the search came."""

    @property
    def _collection(self) -> str:
        return self._plan.snapshot.collections[self._plan.tenant]

    async def run(self, writer: Writer, embedded: TTLCache[str, bool]) -> Hit | Reason:
        """`embedded` holds the conversations that were lately found to have all their vectors."""
        ask, context, asked = self._subject.ask, self._subject.context, self._plan.request.directives
        self._backends.index.check()
        with stage("get"):
            async with self._backends.reading(self._deadline, many=False) as store:
                entry = await store.get(self._collection, self._plan.id, clock.now())
        if entry and (summary := self._usable(entry, by_meaning=False)):
            return Hit(entry, Bill.of(summary))
        if entry and (asked.max_age < math.inf or asked.min_fresh):
            self.miss.replaces = {entry.id}
        if isinstance(ask, Reason):
            return ask
        unembedded: list[Entry] = []
        if self._subject.continues and context not in embedded:
            # Nearly every turn of a chat has a history of its own, so nothing could match it.
            await writer.caught_up(self._timeout / 4, context)
            async with self._backends.reading(self._deadline, many=False) as store:
                some = partial(store.some, self._collection, context, now=clock.now())
                if not await some(limit=1):
                    return Reason.NO_CANDIDATE
                if not (unembedded := await some((UNEMBEDDED,), limit=CANDIDATES)):
                    embedded[context] = True
        # A judge has time of its own, and its slowness says nothing of the embedder's.
        is_judged = any(each.judge for each in self._plan.snapshot.rules.spec.verifiers)
        async with nullcontext() if is_judged else self._backends.gate.turn(self._timeout):
            return await self._by_meaning(ask, writer, unembedded)

    async def _by_meaning(self, ask: Ask, writer: Writer, unembedded: list[Entry]) -> Hit | Reason:
        backends, plan = self._backends, self._plan
        learns, spec, match = plan.settings.learns, plan.snapshot.rules.spec, plan.settings.match
        with stage("embed"):
            vector = await backends.vector(
                ask.split.question, self._deadline, None if learns else spec.bypass
            )
        if isinstance(vector, Reason):
            self.miss.vector = None
            return vector
        self.miss.vector = vector

        for entry in unembedded:
            answer = plan.dialect.summarize(msgspec.json.decode(entry.reply)).text
            writer.add_vector(
                plan.tenant, entry, Needs.for_meaning(ask, entry, answer), plan.snapshot.log.head
            )
        await writer.caught_up(self._timeout / 4, self._subject.context, (vector, match.min_similarity))
        with stage("search"):
            near = await self._nearest(vector, learns)
        if not near:
            return Reason.NO_CANDIDATE
        if near[0].entry.id == plan.id:  # It has landed since the read by id.
            return Hit(near[0].entry, Bill.of(near[0].summary))
        if learns:
            # A guess comes from other questions, whose answers `no-cache` does not replace.
            if plan.request.directives.max_age and (hit := self._guess(vector, near)):
                return hit
            if self._subject.literal:
                return Reason.UNSURE
        candidates = [
            Candidate(
                each.entry.question,
                each.summary.text,
                each.similarity,
                Kind.marked(each.entry.marks),
                reasoning_in(each.entry.reply),
            )
            for each in near[:CANDIDATES]
        ]
        if learns:
            # Most such traffic is a literal task, and needs no model to say so again.
            if all(each.kind is Kind.LITERAL for each in candidates):
                return Reason.UNSURE
            async with backends.embedder.until(self._deadline):
                if await backends.matcher.admits(ask.split.question, spec.bypass):
                    return Reason.UNSURE
        with stage("verify"):
            verdict = await backends.prove(ask, candidates, spec, match, self._deadline)
        if verdict.chosen is None:
            return Reason.UNSURE if self.miss.guess else verdict.reason
        return self._hit(near[verdict.chosen], Reason.SIMILAR)

    async def _nearest(self, vector: bytes, learns: bool) -> list[_Near]:
        async with self._backends.reading(self._deadline, many=True) as store:
            found = await store.neighbours(
                self._collection,
                self._subject.context,
                vector,
                now=clock.now(),
                min_similarity=self._plan.settings.match.min_similarity,
                limit=NEIGHBOURS if learns else CANDIDATES,
                with_vectors=learns,
            )
        return [
            _Near(entry, summary, cosine, stored)
            for entry, cosine, stored in found
            if (summary := self._usable(entry, by_meaning=True))
        ]

    def _usable(self, entry: Entry, *, by_meaning: bool) -> Summary | None:
        """The index also holds what an earlier, looser policy let in."""
        rules = self._plan.snapshot.rules
        if not self._accepts(entry, by_meaning) or _is_barred(entry.question, rules):
            return None
        if rules.spec.bypass.time_sensitive and Kind.MOMENT.mark in entry.marks:
            return None
        summary = self._plan.dialect.summarize(msgspec.json.decode(entry.reply))
        return None if summary.calls_tools and rules.spec.bypass.tool_calls else summary

    def _guess(self, vector: bytes, near: list[_Near]) -> Hit | None:
        # Only a policy that learns pays for numpy.
        from likewise import learning

        neighbours = [learning.Neighbour(n.entry.question, canonical(n.summary.text), n.vector) for n in near]
        guess = learning.guess(self._subject.question, vector, neighbours)
        match, pool = self._plan.settings.match, self._plan.snapshot.pools.by_id.get(self._subject.pool)
        if guess is None or learning.is_among(neighbours[guess.chosen].answer, match.never_learned):
            return None
        hit = self._hit(near[guess.chosen], Reason.LEARNED, guess.features)
        if pool and learning.is_sure(pool.learner, guess.features, match.error_budget):
            return hit
        self.miss.guess = hit
        return None

    def _hit(self, near: _Near, reason: Reason, features: tuple[float, ...] = ()) -> Hit:
        return Hit(
            near.entry, Bill.of(near.summary), reason, min(near.similarity, 1), self._subject.pool, features
        )
