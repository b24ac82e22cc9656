"""Decides which hits by meaning go upstream instead, and learns from the answers that come back."""

import asyncio
import random
from collections import Counter

import msgspec
from cachetools import LRUCache

from likewise import keys
from likewise.dialects.base import Summary
from likewise.entry import Entry
from likewise.finding import Finding
from likewise.invalidation import BY_MEANING
from likewise.matching.compare import canonical
from likewise.plan import Plan
from likewise.policy import Mode
from likewise.pool import Check, Observation, Origin
from likewise.reasons import Reason
from likewise.snapshot import Snapshot
from likewise.subject import Subject
from likewise_sidecar import clock
from likewise_sidecar.backends import Backends
from likewise_sidecar.link import ControlLink
from likewise_sidecar.memory import Hit

MAX_COMPARISONS = 32
FIRST_SPOT_CHECK = 8
"""An entry is checked when it has drawn this many different prompts, and each time that doubles."""
SAMPLE_CHARACTERS = 4000


class Pair(msgspec.Struct):
    a: str
    b: str
    system: str
    answer_a: str
    answer_b: str
    similarity: float | None
    finding: Finding


class Auditor:
    def __init__(self, link: ControlLink, backends: Backends) -> None:
        self._link = link
        self._backends = backends
        self._drawn: LRUCache[tuple[str, float], int] = LRUCache(8192)
        self._compared: LRUCache[int, None] = LRUCache(8192)
        self._comparisons: set[asyncio.Task[None]] = set()
        self._sampled = 0
        self._sample: list[tuple[Pair, Entry]] = []
        self.findings: Counter[tuple[Check, Finding]] = Counter()
        self.answers: LRUCache[str, str] = LRUCache(1024)
        """What the hashes in the pools stand for, as far as this sidecar has seen."""

    def withholds(self, plan: Plan, hit: Hit, *, is_new: bool) -> tuple[Reason, Check] | None:
        """Why a hit by meaning is not served. `is_new` is false for a wording that was proved before."""
        if plan.settings.mode is Mode.SHADOW:
            return Reason.SHADOW, Check.SHADOW
        if (pool := plan.snapshot.pools.by_id.get(hit.pool)) and pool.stopped:
            return Reason.OVER_BUDGET, Check.STOPPED
        rate = plan.settings.match.audit_rate
        if not rate or plan.request.directives.only_if_cached:
            return None
        if random.random() < rate:
            return Reason.AUDIT, Check.AUDIT
        if is_new:
            key = hit.entry.id, hit.entry.created_at
            drawn = self._drawn[key] = self._drawn.get(key, 0) + 1
            if drawn >= FIRST_SPOT_CHECK and drawn.bit_count() == 1:
                return Reason.AUDIT, Check.SPOT
        return None

    def learn(self, plan: Plan, subject: Subject, hit: Hit, check: Check, fresh: Summary) -> None:
        """`fresh` is what the provider answered to a request for which `hit` was found, or guessed."""
        # The same two prompts again are no new evidence.
        pair = hash((plan.id, hit.entry.id, hit.entry.created_at))
        if not fresh.complete or pair in self._compared:
            return
        self._compared[pair] = None
        stored = plan.dialect.summarize(msgspec.json.decode(hit.entry.reply)).text
        if fresh.calls_tools or hit.reason is Reason.LEARNED:
            same = not fresh.calls_tools and canonical(stored) == canonical(fresh.text)
            finding: Finding | None = Finding.RIGHT if same else Finding.WRONG
        else:
            finding = Finding.UNKNOWN if len(self._comparisons) >= MAX_COMPARISONS else None

        async def settle() -> None:
            found = finding or await self._backends.compare(subject.question, stored, fresh.text)
            self._report(plan, hit, check, found, stored)
            if check is Check.SHADOW:
                texts = (hit.entry.question, subject.question, subject.system, stored, fresh.text)
                a, b, system, answer_a, answer_b = (text[:SAMPLE_CHARACTERS] for text in texts)
                shown = Pair(a, b, system, answer_a, answer_b, hit.similarity, found)
                # Whatever ends the stored answer, or purges the second asker, also ends the pair.
                marks, number = hit.entry.marks | plan.marks, max(hit.entry.number, plan.snapshot.log.head)
                fate = msgspec.structs.replace(hit.entry, reply=b"", marks=marks, number=number)
                self._keep((shown, fate), plan.snapshot.rules.spec.shadow_sample)
            if found is Finding.WRONG and check is not Check.MISS:
                # The entry is still right for its own request.
                self._link.outbox.add(
                    (*keys.selector(b"", entry=hit.entry.id, tenant=plan.tenant), BY_MEANING)
                )

        self._comparisons.add(task := asyncio.create_task(settle()))
        task.add_done_callback(self._comparisons.discard)

    def _report(self, plan: Plan, hit: Hit, check: Check, finding: Finding, stored: str) -> None:
        match, answer = plan.settings.match, ""
        if hit.reason is Reason.LEARNED and check is not Check.MISS:
            answer = keys.digest(plan.snapshot.key, "answer", canonical(stored))[:10]
            self.answers[answer] = stored.strip()[:80]
        origin = Origin(hit.pool, plan.tenant, plan.settings.rule, plan.call.model[:100], match.error_budget)
        weight = min(1 / match.audit_rate, 1000) if check is Check.AUDIT else 1
        self.findings[check, finding] += 1
        self._link.observe(Observation(origin, check, finding, hit.features, weight, answer))

    def sample(self, snapshot: Snapshot) -> list[Pair]:
        """Also forgets the pairs that have expired, been invalidated or are no longer wanted."""
        live = [
            (p, fate)
            for p, fate in self._sample
            if fate.expires_at > clock.now() and not snapshot.kills(fate, fate.number)
        ]
        self._sample = live[: snapshot.rules.spec.shadow_sample]
        return [pair for pair, _ in self._sample]

    def _keep(self, pair: tuple[Pair, Entry], size: int) -> None:
        """Reservoir sampling: every pair so far is as likely to be kept."""
        self._sampled += 1
        if len(self._sample) < size:
            self._sample.append(pair)
        elif (slot := random.randrange(self._sampled)) < size:
            self._sample[slot] = pair
