"""What the sidecar has done. A request only counts; prices are looked up later, once for equal calls."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from cachetools import LRUCache

from likewise.dialects.base import MALFORMED, Summary, Usage
from likewise.distinct import Distinct
from likewise.ledger import MAX_NAME, Account, Advice, Bill, Books, Kind, Line, Where
from likewise.plan import Plan
from likewise.policy import Price
from likewise.prefix import SHORTEST_PREFIX, Workload
from likewise.reasons import Reason
from likewise_sidecar.memory import Hit

STUDY_SHARE = 0.05
"""Of the sidecar's time, over `STUDY_SECONDS`. Under more load, a sample of the prompts is studied."""
STUDY_SECONDS = 10


def where_of(plan: Plan) -> Where:
    return Where(plan.tenant, plan.request.name, plan.call.model[:MAX_NAME])


class _Studied(NamedTuple):
    workload: Workload
    url: str
    replied_as: str
    needs_marker: bool
    at: float


class Counts:
    def __init__(self) -> None:
        self.outcomes: Counter[str] = Counter()
        self.reported_wrong = 0
        self.loaded = asyncio.Event()
        """Set once the price list is."""
        self.prompts = {Reason.SIMILAR: Distinct(), Reason.LEARNED: Distinct()}
        self.answers = {reason: Distinct() for reason in self.prompts}
        self.prices: Sequence[Price] = ()
        self._calls: Counter[tuple[Where, Kind, str, Bill]] = Counter()
        self._lookups: defaultdict[Where, list[float]] = defaultdict(list)
        self._workloads: LRUCache[Where, _Studied] = LRUCache(32)
        self._study_from = 0.0
        self._books, self._unsent = Books(time.time()), Books(time.time())

    async def run(self) -> None:
        await self.loaded.wait()
        while True:
            self.settle()
            await asyncio.sleep(0.25)

    def hit(self, plan: Plan, hit: Hit, kind: Kind) -> None:
        self._calls[where_of(plan), kind, plan.request.url, hit.bill] += 1
        if hit.pool and kind == "saved":
            self.prompts[hit.reason].add(plan.id, now := time.monotonic())
            self.answers[hit.reason].add(hit.entry.id, now)

    def spent(self, where: Where, url: str, bill: Bill, lookup_seconds: float | None) -> None:
        self._calls[where, "spent", url, bill] += 1
        if lookup_seconds is not None:
            self._lookups[where].append(lookup_seconds)

    def study(self, plan: Plan, summary: Summary) -> None:
        """Looks at how a miss's prompt is laid out."""
        if (began := time.monotonic()) < self._study_from:
            return
        used = time.thread_time()
        where, provider = where_of(plan), plan.dialect.provider
        known = self._workloads.get(where)
        workload = (
            known.workload if known else Workload(2048 if provider.startswith("gcp") else SHORTEST_PREFIX)
        )
        model = Bill.of(summary).model
        self._workloads[where] = _Studied(
            workload, plan.request.url, model, provider == "anthropic", time.time()
        )
        with suppress(*MALFORMED):
            workload.observe(plan.dialect.prompt_parts(plan.call), summary.usage)
        self._study_from = (
            max(self._study_from, began - STUDY_SECONDS) + (time.thread_time() - used) / STUDY_SHARE
        )

    def books(self) -> Books:
        """Since the start."""
        self.settle()
        return Books(self._books.since, dict(self.outcomes.most_common()), self._books.lines, self._advice())

    def news(self) -> Books | None:
        """What has been settled since the last call, without the requests."""
        if not self._unsent.lines:
            return None
        news, self._unsent = self._unsent, Books(time.time())
        news.advice = self._advice()
        return news

    def settle(self) -> None:
        for where, times in self._lookups.items():
            self._enter(Line(where, lookups=len(times), lookup_seconds=sum(times)))
        self._lookups.clear()
        calls, self._calls = self._calls, Counter()
        for (where, kind, url, bill), count in calls.items():
            self._enter(Line(where, {kind: Account.of(bill.usage, count, self._cost(where, url, bill))}))

    def _enter(self, line: Line) -> None:
        self._books.enter(line)
        self._unsent.enter(line)

    def _cost(self, where: Where, url: str, bill: Bill) -> float | None:
        from likewise.prices import cost

        return cost(bill.usage, where, url, bill.model, self.prices)

    def _advice(self) -> list[Advice]:
        found = []
        for where, (workload, url, model, needs_marker, at) in list(self._workloads.items()):
            if usual := workload.finding():
                tokens = usual.static_tokens
                full, cached = (
                    self._cost(where, url, Bill(Usage(tokens, 0, read), model)) for read in (0, tokens)
                )
                gain = None if full is None or cached is None else full - cached
                found.append(
                    Advice(
                        where=where,
                        at=at,
                        dollars_per_call=gain,
                        needs_marker=needs_marker,
                        **usual._asdict(),
                    )
                )
        return found
