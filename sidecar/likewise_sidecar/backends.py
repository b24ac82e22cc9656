"""The embedder and the index, each behind a breaker. Failing open is decided here, once."""

import asyncio
import importlib
import logging
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from likewise.breaker import Breaker
from likewise.errors import Unavailable
from likewise.fields import seconds
from likewise.finding import Finding
from likewise.matching.compare import compare
from likewise.matching.exchange import Ask, Kind
from likewise.matching.matcher import Candidate, Checks, Matcher, Verdict
from likewise.matching.replacement import Verifiers, language_identifier
from likewise.matching.retyping import search_text
from likewise.policy import Bypass, Judge, Match, Spec
from likewise.reasons import Reason
from likewise.snapshot import Snapshot
from likewise_sidecar.embedder_client import EmbedderClient
from likewise_sidecar.gate import Gate
from likewise_sidecar.judge_client import JudgeClient, open_session

if TYPE_CHECKING:
    from likewise_store.store import Store

FAIR_SECONDS = 0.02
MAX_READS, MAX_SEARCHES = 128, 16
"""At once, since each brings whole replies into memory."""
CLASSIFY_SECONDS, COMPARE_SECONDS = 2, 20
log = logging.getLogger(__name__)


class Down(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Dependency:
    def __init__(self, name: str, reason: Reason) -> None:
        self.name = name
        self.reason = reason
        self.breaker = Breaker()
        self.failures = 0

    def check(self) -> None:
        if not self.breaker.allows(time.monotonic()):
            raise Down(self.reason)

    @asynccontextmanager
    async def until(self, deadline: float) -> AsyncIterator[asyncio.Timeout]:
        """Turns a failure, or the passing of the deadline on the loop's clock, into `Down`."""
        # One that was left no time by the other is not to blame.
        had_time = deadline - asyncio.get_running_loop().time() > FAIR_SECONDS
        try:
            async with asyncio.timeout_at(deadline) as timer:
                yield timer
        except (Unavailable, TimeoutError) as error:
            if isinstance(error, TimeoutError) and not had_time:
                raise Down(self.reason) from error
            was_open = self.breaker.is_open
            self.failures += 1
            self.breaker.failed(time.monotonic())
            if self.breaker.is_open and not was_open:
                log.warning(
                    "The %s is failing (%s); requests go upstream.", self.name, str(error) or "too slow"
                )
            raise Down(self.reason) from error

    def succeeded(self) -> None:
        if self.breaker.is_open:
            log.info("The %s answers again.", self.name)
        self.breaker.succeeded()


class _OnItsOwnTime:
    """Stops the embedder's clock while the judge works. One lookup's calls share the judge's time-out."""

    def __init__(self, judge: JudgeClient, timer: asyncio.Timeout) -> None:
        self._judge, self._timer = judge, timer
        self._spent = 0.0

    async def decide(self, task: str, texts: Mapping[str, str], verdicts: Sequence[str]) -> int | None:
        clock = asyncio.get_running_loop().time
        began, deadline = clock(), self._timer.when()
        if deadline is None or deadline <= began or self._timer.expired():
            return None
        self._timer.reschedule(None)
        try:
            # A second call that is cut short is not the judge's failure.
            async with asyncio.timeout(self._judge.timeout - self._spent if self._spent else None):
                return await self._judge.decide(task, texts, verdicts)
        except TimeoutError:
            return None
        finally:
            self._spent += (took := clock() - began)
            self._timer.reschedule(deadline + took)


class Backends:
    """The clients follow the snapshot, so a moved embedder or a renewed token needs no restart."""

    def __init__(self) -> None:
        self.embedder = Dependency("embedder", Reason.EMBEDDER_DOWN)
        self.index = Dependency("index", Reason.INDEX_DOWN)
        # Apart from the lookups', so that neither's success or slowness speaks for the other.
        self.classifier = Dependency("classifier", Reason.EMBEDDER_DOWN)
        self._verdicts: dict[tuple[str, str], asyncio.Task[Kind | None]] = {}
        self.gate = Gate()
        self._reads, self._searches = asyncio.Semaphore(MAX_READS), asyncio.Semaphore(MAX_SEARCHES)
        self._snapshot: Snapshot | None = None
        self._changed = asyncio.Event()
        self._models: EmbedderClient | None = None
        self._matcher: Matcher | None = None
        self._store: Store | None = None
        self._judge: Judge | None = None
        self._lookup_judge: JudgeClient | None = None
        self._audit_judge: JudgeClient | None = None

    def adopt(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        if self._models:
            self._models.space = snapshot.space
        self._changed.set()

    async def run(self) -> None:
        # What only the cache needs is loaded aside, so that the proxy relays meanwhile.
        stores = await asyncio.to_thread(importlib.import_module, "likewise_store.store")
        connected = None
        async with AsyncExitStack() as clients, open_session() as session:
            while await self._changed.wait() and (snapshot := self._snapshot):
                self._changed.clear()
                spec, index, embedder = snapshot.rules.spec, snapshot.index, snapshot.embedder
                if spec.judge != self._judge:
                    judge = self._judge = spec.judge
                    self._lookup_judge = (
                        JudgeClient(session, judge, seconds(judge.timeout)) if judge else None
                    )
                    self._audit_judge = JudgeClient(session, judge, COMPARE_SECONDS - 1) if judge else None
                if snapshot.rules.learns:
                    await asyncio.to_thread(importlib.import_module, "likewise.learning")
                if spec.verifiers:
                    await asyncio.to_thread(language_identifier)
                if connected == (connected := (index.address, index.ca, embedder)):
                    continue
                outdated = clients.pop_all()
                self._store = stores.Store.connect(index.address, api_key=self._token, ca=index.ca or None)
                self._models = EmbedderClient(embedder.address, ca=embedder.ca or None, token=embedder.token)
                self._models.space, self._matcher = snapshot.space, Matcher(self._models)
                clients.push_async_callback(self.store.close)
                clients.push_async_callback(self._models.close)
                await outdated.aclose()

    def _token(self) -> str:
        return self._snapshot.index.token if self._snapshot else ""

    @property
    def models(self) -> EmbedderClient:
        if self._models is None or self._models.space is None:
            raise Down(Reason.EMBEDDER_DOWN)
        return self._models

    @property
    def matcher(self) -> Matcher:
        if self._matcher is None:
            raise Down(Reason.EMBEDDER_DOWN)
        return self._matcher

    @property
    def store(self) -> "Store":
        if self._store is None:
            raise Down(Reason.INDEX_DOWN)
        return self._store

    @asynccontextmanager
    async def reading(self, deadline: float, *, many: bool) -> AsyncIterator["Store"]:
        """The wait for a slot is not held against the index."""
        slots = self._searches if many else self._reads
        try:
            async with asyncio.timeout_at(deadline if slots.locked() else None):
                await slots.acquire()
        except TimeoutError as error:
            raise Down(Reason.INDEX_DOWN) from error
        try:
            async with self.index.until(deadline):
                yield self.store
        finally:
            slots.release()

    async def vector(self, question: str, deadline: float, bypass: Bypass | None) -> bytes | Reason:
        """The question's vector. Given `bypass`, or why the question may not be matched by meaning."""
        self.embedder.check()
        async with self.embedder.until(deadline):
            embedding = self.models.embed(search_text(question))
            if bypass is None:
                return await embedding or Reason.NO_QUESTION
            vector, refusal = await asyncio.gather(embedding, self.matcher.admits(question, bypass))
            return refusal or vector or Reason.NO_QUESTION

    async def classify(self, question: str, exchange: str = "") -> Kind | None:
        """The kind of an exchange, or else of the question alone. None if the classifier fails.

        Callers with the same texts share the work, which outlives them.
        """
        if (question, exchange) not in self._verdicts:
            self._verdicts[question, exchange] = asyncio.create_task(self._classify(question, exchange))
        return await asyncio.shield(self._verdicts[question, exchange])

    async def _classify(self, question: str, exchange: str) -> Kind | None:
        try:
            self.classifier.check()
            async with self.classifier.until(asyncio.get_running_loop().time() + CLASSIFY_SECONDS):
                if exchange:
                    reading = await self.matcher.read_exchange(question, exchange, background=True)
                else:
                    reading = await self.matcher.read_question(question, background=True)
        except Down:
            return None
        finally:
            del self._verdicts[question, exchange]
        self.classifier.succeeded()
        return reading.kind

    async def prove(
        self, ask: Ask, candidates: Sequence[Candidate], spec: Spec, match: Match, deadline: float
    ) -> Verdict:
        if spec.verifiers and spec.judge != self._judge:
            return Verdict(Reason.VERIFIER_DOWN)  # The policy has only just changed.
        clock = asyncio.get_running_loop().time
        async with self.embedder.until(deadline) as timer:
            left = deadline - clock()
            judge = self._lookup_judge and _OnItsOwnTime(self._lookup_judge, timer)
            checks = Checks(match, spec.bypass, Verifiers(spec.verifiers, judge))
            # A second verification takes about as long as the first, and a late one counts as a failure.
            return await self.matcher.prove(
                ask, candidates, checks, has_time=lambda: (timer.when() or 0) - clock() > left / 2
            )

    async def compare(self, question: str, stored: str, fresh: str) -> Finding:
        """For audits. It never raises, and no breaker of the lookups hears of its failures."""
        try:
            async with asyncio.timeout(COMPARE_SECONDS):
                return await compare(self.models, question, stored, fresh, self._audit_judge)
        except (Down, Unavailable, TimeoutError):
            return Finding.UNKNOWN
        except Exception as error:
            log.error("Comparing two answers met a bug (%s).", type(error).__name__)
            return Finding.UNKNOWN
