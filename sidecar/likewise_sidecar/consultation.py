"""One request's dealings with the cache, whether it came through the proxy or the gRPC API."""

from dataclasses import dataclass, field
from functools import partial

from likewise.credentials import Standing
from likewise.dialects.base import Summary
from likewise.plan import Plan
from likewise.policy import Mode
from likewise.pool import Check
from likewise.reasons import Reason
from likewise.subject import Subject, examine
from likewise_sidecar import clock
from likewise_sidecar.auditor import Auditor
from likewise_sidecar.budget import Budget, Share
from likewise_sidecar.cache import Cache
from likewise_sidecar.counts import Counts
from likewise_sidecar.memory import Hit
from likewise_sidecar.search import Miss
from likewise_sidecar.stages import stage
from likewise_sidecar.threads import INLINE_BYTES, run_sized


@dataclass(frozen=True)
class Desk:
    """What all requests share."""

    cache: Cache
    auditor: Auditor
    counts: Counts
    budget: Budget = field(default_factory=Budget)


class Consultation:
    """`recall`, `examine`, `search`, until there is a hit or a `refusal`. Then `learn` from the answer."""

    def __init__(self, desk: Desk, plan: Plan, standing: Standing | None = None) -> None:
        """Without `standing`, no provider has a say in who may have a hit."""
        self._desk = desk
        self._standing = standing
        self._subject: Subject | None = None
        self._miss: Miss | None = None
        self._to_check: tuple[Hit, Check] | None = None
        self.plan = plan
        self.refusal: Reason | None = None
        self.share: Share | None = None
        """What a large hit is charged to, until its caller has read it."""

    @property
    def wants_answer(self) -> bool:
        return self._subject is not None

    def recall(self) -> Hit | None:
        plan = self.plan
        if plan.snapshot.log.holds(plan.marks, plan.request.began):
            self.refusal = Reason.SETTLING
        elif not plan.request.directives.max_age:
            self.refusal = Reason.NO_CACHE
        else:
            return self._offer(self._desk.cache.recall(plan), is_new=False)
        return None

    async def examine(self, size: int) -> None:
        if self.refusal is not Reason.SETTLING:
            if self.plan.snapshot.rules.spec.bypass.patterns or self.plan.settings.match.question.pattern:
                size += INLINE_BYTES  # Their time grows with their own size too.
            with stage("screen"):
                subject = await run_sized(size, partial(examine, self.plan))
            if isinstance(subject, Reason):
                self.refusal = subject
            else:
                self._subject = subject

    async def search(self) -> Hit | None:
        asked = self.plan.request.directives
        if self._subject and self.refusal is Reason.NO_CACHE and not (asked.no_store or asked.only_if_cached):
            with stage("lookup"):
                self._miss = await self._desk.cache.find_replaced(self.plan, self._subject)
        if self.refusal or self._subject is None:
            return None
        with stage("lookup"):
            found, self._miss = await self._desk.cache.look_up(self.plan, self._subject)
        if self._miss.guess and not found:
            self._to_check = self._miss.guess, Check.MISS
        hit = self._offer(found, is_new=True)
        self.refusal = None if hit else self.refusal or self._miss.reason
        return hit

    def _offer(self, hit: Hit | None, *, is_new: bool) -> Hit | None:
        plan, counts = self.plan, self._desk.counts
        shared = "Credentials" in plan.snapshot.rules.spec.scope.share_across
        if self._standing and not self._standing.may_hit(
            plan.request.credential, shared=shared, now=clock.now()
        ):
            self.refusal = Reason.CREDENTIAL
        if hit is None or self.refusal:
            return None
        if self.share and hit.is_large and not self.share.resize(self.share.size + 3 * len(hit.entry.reply)):
            self.refusal = Reason.OVERLOADED
            return None
        if hit.pool and (withheld := self._desk.auditor.withholds(plan, hit, is_new=is_new)):
            self.refusal, self._to_check = withheld[0], (hit, withheld[1])
        if plan.settings.mode is Mode.SHADOW:
            self.refusal = Reason.SHADOW
            counts.hit(plan, hit, "shadow")
        if self.refusal:
            return None
        counts.outcomes[hit.reason] += 1
        counts.hit(plan, hit, "saved")
        return hit

    def learn(self, packed: bytes | None, summary: Summary) -> bool:
        """True if the answer was stored."""
        subject = self._subject
        if subject is None or self.refusal is None:
            return False
        if self._to_check:
            self._desk.auditor.learn(self.plan, subject, *self._to_check, summary)
        # `Shadow` must hold just what `Serve` would, or it would promise too many hits.
        if self.refusal is Reason.SHADOW:
            return False
        miss = self._miss or Miss.unsearched(self.refusal, subject)
        return self._desk.cache.remember(self.plan, subject, miss, packed, summary)
