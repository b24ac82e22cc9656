"""The sidecar's memory and the index as one cache."""

import asyncio
from contextlib import suppress
from functools import partial

import msgspec
from cachetools import TTLCache

from likewise.dialects.base import Summary
from likewise.entry import UNEMBEDDED, Entry, Selector, selects
from likewise.invalidation import BY_MEANING, Invalidation
from likewise.ledger import Bill
from likewise.matching.exchange import KIND_MARKS, Ask, Kind, exchange_text
from likewise.plan import Plan
from likewise.reasons import Reason
from likewise.rules import Rules
from likewise.snapshot import Snapshot
from likewise.subject import Subject, entry_for
from likewise_sidecar import clock
from likewise_sidecar.backends import Backends, Down
from likewise_sidecar.gate import Crowded
from likewise_sidecar.link import ControlLink
from likewise_sidecar.memory import Hit, Memory
from likewise_sidecar.refresh import Refresh
from likewise_sidecar.search import Accepts, Miss, Search
from likewise_sidecar.writer import Needs, Writer, with_kind


def _is_unclassified(hit: Hit) -> bool:
    """The matcher has seen to that for a hit by meaning."""
    return not hit.pool and KIND_MARKS.isdisjoint(hit.entry.marks)


class Cache:
    def __init__(self, backends: Backends, link: ControlLink) -> None:
        self._backends = backends
        self._link = link
        self._head = 0
        self._rules: Rules | None = None
        self._memory = Memory()
        self._embedded: TTLCache[str, bool] = TTLCache(1024, ttl=10)
        self.writer = Writer(backends, link, self._note_verdict)
        self._refresh = Refresh(link, self._search)

    async def caught_up(self, seconds: float) -> None:
        """Waits for its writes and its invalidations."""
        await asyncio.gather(self.writer.caught_up(seconds), self._link.outbox.flush(seconds))

    def adopt(self, snapshot: Snapshot) -> None:
        log = snapshot.log
        # Memory is read before a request is screened, so it holds only what this policy let in.
        # Nor can it be trusted once records have retired that never came here.
        if snapshot.rules is not self._rules or log.retired > self._head:
            self._rules, self._memory = snapshot.rules, Memory()
        self._memory.forget({mark for record in log.after(self._head) for mark in record.marks}, log)
        self._head = log.head

    def _in_force(self, plan: Plan) -> Snapshot | None:
        snapshot = self._link.snapshot
        return snapshot if snapshot and snapshot.rules is plan.snapshot.rules else None

    def _accepts(self, plan: Plan, entry: Entry, by_meaning: bool) -> bool:
        snapshot = self._in_force(plan)
        return (
            snapshot is not None
            and plan.accepts(entry, snapshot, clock.now(), by_meaning)
            and not snapshot.retired.kills(entry, plan.snapshot.log.head)
            and not self._is_withdrawn(plan, entry, by_meaning)
        )

    def _is_withdrawn(self, plan: Plan, entry: Entry, by_meaning: bool) -> bool:
        """By an invalidation of this sidecar's that is not in the log yet."""
        outbox = self._link.outbox
        return bool(outbox.waiting) and outbox.kills(
            entry, plan.marks | BY_MEANING if by_meaning else plan.marks
        )

    def in_memory(self, snapshot: Snapshot, selector: Selector) -> list[Entry]:
        """Memory can hold entries that the index has evicted, or has not got yet."""
        now = clock.now()
        named = self._memory.entries(Invalidation(selector=selector).marks)
        picked = (
            each for each in named if selects(selector, each.marks) and not self._link.outbox.kills(each)
        )
        return [entry for entry in picked if entry.expires_at > now and not snapshot.log.kills(entry)]

    def has_marked(self, selector: Selector) -> bool:
        """Whether memory holds an entry, live or dead, with one of the selector's narrowest marks."""
        return bool(self._memory.entries(Invalidation(selector=selector).marks))

    def recall(self, plan: Plan) -> Hit | None:
        """An entry that the classifier has not read yet is left to `look_up`."""
        hit = self._held(plan)
        return hit if hit and not _is_unclassified(hit) else None

    def _held(self, plan: Plan) -> Hit | None:
        snapshot = self._in_force(plan)
        hit = self._memory.recall(plan, snapshot, clock.now()) if snapshot else None
        return None if hit and self._is_withdrawn(plan, hit.entry, bool(hit.pool)) else hit

    async def find_replaced(self, plan: Plan, subject: Subject) -> Miss:
        """For a request that wants a fresh answer."""
        proved = self._memory.proved_for(plan)
        miss = await self._refresh.look_up(plan, subject)
        miss.replaces |= proved
        return miss

    async def look_up(self, plan: Plan, subject: Subject) -> tuple[Hit | None, Miss]:
        """The miss is what the request becomes if there is no hit, or if the hit is withheld."""
        timeout = plan.snapshot.rules.lookup_timeout
        patient_until = asyncio.get_running_loop().time() + timeout / 2
        hit, miss = self._held(plan), Miss.unsearched(Reason.NO_CANDIDATE, subject)
        if hit is None or hit.pool:
            hit, miss = await self._search(plan, subject, partial(self._accepts, plan))
            hit = hit if hit and self._keep(plan, hit) else None
        if hit and _is_unclassified(hit):
            unfit = await self._classify(plan, subject, hit.entry, patient_until)
            miss.reason = unfit or miss.reason
            # An invalidation or a fresher answer may have come meanwhile.
            hit = None if unfit else self._held(plan)
        return hit, miss

    async def _classify(self, plan: Plan, subject: Subject, entry: Entry, deadline: float) -> Reason | None:
        """Why the entry should not have been kept. Without a verdict in time, it serves its own request."""
        answer, kind = plan.dialect.summarize(msgspec.json.decode(entry.reply)).text, None
        question = subject.shown.split.question
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                kind = await self._backends.classify(question, exchange_text(subject.shown, question, answer))
        if kind is None:
            return None
        if unfit := self._note_verdict(entry, kind):
            self.writer.discard(plan.tenant, entry)
        return unfit

    def _note_verdict(self, entry: Entry, kind: Kind) -> Reason | None:
        """Marks the entry in memory, or drops it and says why."""
        unfit = kind.bypass(self._rules.spec.bypass) if self._rules else None
        self._memory.revise(entry, None if unfit else with_kind(entry, kind))
        return unfit

    async def _search(self, plan: Plan, subject: Subject, accepts: Accepts) -> tuple[Hit | None, Miss]:
        search = Search(self._backends, plan, subject, accepts)
        miss = search.miss
        if plan.tenant not in plan.snapshot.collections:
            miss.reason = Reason.NO_COLLECTION if plan.snapshot.space else Reason.EMBEDDER_DOWN
            return None, miss
        try:
            hit = await search.run(self.writer, self._embedded)
        except Down as down:
            miss.reason = down.reason
            return None, miss
        except Crowded:
            self._backends.index.succeeded()
            miss.reason = Reason.EMBEDDER_DOWN
            return None, miss
        self._backends.index.succeeded()
        if isinstance(miss.vector, bytes):
            self._backends.embedder.succeeded()
        miss.reason = hit if isinstance(hit, Reason) else Reason.NO_CANDIDATE
        return None if isinstance(hit, Reason) else hit, miss

    def _keep(self, plan: Plan, hit: Hit) -> bool:
        # An invalidation or a fresher answer may have come while the models worked.
        if not (self._accepts(plan, hit.entry, bool(hit.pool)) and self._memory.keep(hit.entry, hit.bill)):
            return False
        if hit.pool:
            self._memory.point(plan, hit)
        return True

    def remember(
        self, plan: Plan, subject: Subject, miss: Miss, packed: bytes | None, summary: Summary
    ) -> bool:
        if summary.complete and not plan.request.directives.no_store:
            # Whether or not the new answer can be kept.
            self._refresh.replace(plan, subject, miss)
        snapshot = self._in_force(plan)
        entry = snapshot and entry_for(plan, subject, packed, summary)
        if (
            not snapshot
            or not entry
            or miss.reason in (Reason.TIME_SENSITIVE, Reason.RANDOM)
            or snapshot.kills(entry, entry.number)
            or not self._memory.keep(entry, Bill.of(summary))
        ):
            return False
        vector = None if summary.calls_tools or summary.bound_to_wording else miss.vector
        if subject.continues and isinstance(vector, Ask):
            entry, vector = msgspec.structs.replace(entry, marks=entry.marks | UNEMBEDDED), None
            self._embedded.pop(entry.context, None)
        needs = Needs(subject.shown.split.question)
        if vector and isinstance(subject.ask, Ask):
            needs = Needs.for_meaning(
                subject.ask, entry, summary.text, vector if isinstance(vector, bytes) else None
            )
        self.writer.submit(plan.tenant, entry, needs)
        return True
