"""The tiers in order: memory, the index by id, then the index by meaning."""

import asyncio
import time
from collections.abc import Callable

import msgspec

from likewise.dialects.base import Json, Summary
from likewise.entry import Entry, Selector, selects
from likewise.matching.matcher import Ask, Candidate
from likewise.plan import Plan
from likewise.reasons import Reason
from likewise.rules import Rules
from likewise.screening import screen
from likewise.snapshot import Snapshot
from likewise.subject import Subject, entry_for
from likewise_sidecar.backends import Backends, Down
from likewise_sidecar.memory import Hit, Memory
from likewise_sidecar.writer import Writer

CANDIDATES = 8


class Miss(msgspec.Struct):
    reason: Reason
    vector: bytes | Ask | None
    """For the entry that the upstream's reply will make. An `Ask` is still to be embedded."""

    @classmethod
    def unsearched(cls, reason: Reason, subject: Subject) -> "Miss":
        return cls(reason, subject.ask if isinstance(subject.ask, Ask) else None)


class Cache:
    def __init__(self, backends: Backends, current: Callable[[], Snapshot | None]) -> None:
        self._backends = backends
        self._current = current
        self._rules: Rules | None = None
        self._memory = Memory()
        self.writer = Writer(backends, current)

    def adopt(self, snapshot: Snapshot) -> None:
        if snapshot.rules is not self._rules:
            # Memory is read before a request is screened, so it holds only what this policy let in.
            self._rules, self._memory = snapshot.rules, Memory()

    def _in_force(self, plan: Plan) -> Snapshot | None:
        snapshot = self._current()
        return snapshot if snapshot and snapshot.rules is plan.snapshot.rules else None

    def _accepts(self, plan: Plan, entry: Entry) -> bool:
        snapshot = self._in_force(plan)
        return snapshot is not None and plan.accepts(entry, snapshot, time.time())

    def _usable(self, plan: Plan, entry: Entry) -> Summary | None:
        """The index also holds what an earlier, looser policy let in."""
        bypass = plan.snapshot.rules.spec.bypass
        if not self._accepts(plan, entry) or screen(entry.question, entry.question, bypass):
            return None
        summary = plan.dialect.summarize(msgspec.json.decode(entry.reply))
        return None if summary.calls_tools and bypass.tool_calls else summary

    def in_memory(self, snapshot: Snapshot, selector: Selector) -> list[Entry]:
        """Memory can hold entries that the index has evicted, or has not got yet."""
        now = time.time()
        picked = (entry for entry in self._memory.entries() if selects(selector, entry.marks))
        return [entry for entry in picked if entry.expires_at > now and not snapshot.log.kills(entry)]

    def recall(self, plan: Plan) -> Hit | None:
        snapshot = self._in_force(plan)
        return self._memory.recall(plan, snapshot, time.time()) if snapshot else None

    async def look_up(self, plan: Plan, subject: Subject) -> Hit | Miss:
        miss = Miss.unsearched(Reason.EMBEDDER_DOWN, subject)
        if plan.tenant not in plan.snapshot.collections:
            return miss
        try:
            hit = await self._search(plan, subject, miss)
        except Down as down:
            miss.reason = down.reason
            return miss
        self._backends.index.succeeded()
        if isinstance(miss.vector, bytes):
            self._backends.embedder.succeeded()
        if hit is None:
            return miss
        # An invalidation or a fresher answer may have come while the models worked.
        if not (self._accepts(plan, hit.entry) and self._memory.keep(hit.entry, hit.usage)):
            miss.reason = Reason.NO_CANDIDATE
            return miss
        if hit.reason is Reason.SIMILAR:
            self._memory.point(plan, hit)
        return hit

    async def _search(self, plan: Plan, subject: Subject, miss: Miss) -> Hit | None:
        """Notes in `miss` how far it came."""
        backends, match, ask = self._backends, plan.settings.match, subject.ask
        collection, timeout = plan.snapshot.collections[plan.tenant], plan.snapshot.rules.lookup_timeout
        deadline = asyncio.get_running_loop().time() + timeout

        backends.index.check()
        async with backends.index.until(deadline):
            entry = await backends.store.get(collection, plan.id, time.time())
        if entry and (summary := self._usable(plan, entry)):
            return Hit(entry, summary.usage)

        vector = ask if isinstance(ask, Reason) else await backends.vector(ask, deadline)
        if isinstance(vector, Reason):
            miss.reason, miss.vector = vector, None
            return None
        assert isinstance(ask, Ask)
        miss.vector = vector

        await self.writer.caught_up(timeout / 4, subject.context)
        async with backends.index.until(deadline):
            near = await backends.store.search(
                collection,
                subject.context,
                vector,
                now=time.time(),
                min_similarity=match.min_similarity,
                limit=CANDIDATES,
            )
        live = [(entry, score, summary) for entry, score in near if (summary := self._usable(plan, entry))]
        if not live:
            miss.reason = Reason.NO_CANDIDATE
            return None

        candidates = [Candidate(entry.question, summary.text, score) for entry, score, summary in live]
        verdict = await backends.prove(ask, candidates, match, deadline)
        if verdict.chosen is None:
            miss.reason = verdict.reason
            return None
        entry, score, summary = live[verdict.chosen]
        return Hit(entry, summary.usage, verdict.reason, min(score, 1))

    def remember(self, plan: Plan, subject: Subject, miss: Miss, reply: Json, summary: Summary) -> None:
        snapshot = self._in_force(plan)
        entry = snapshot and entry_for(plan, subject, reply, summary)
        if snapshot and entry and not snapshot.log.kills(entry) and self._memory.keep(entry, summary.usage):
            exact_only = summary.calls_tools or summary.bound_to_wording
            self.writer.submit(plan.tenant, entry, None if exact_only else miss.vector)
