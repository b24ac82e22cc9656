"""A request log, replayed in order against an empty cache for each setting."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np
from numpy.typing import NDArray

from likewise.finding import Finding
from likewise.matching.compare import canonical, compare
from likewise.matching.exchange import Ask
from likewise.matching.locate import locate
from likewise.matching.matcher import Candidate, Checks, Matcher, Step
from likewise.matching.retyping import search_text
from likewise.matching.template import Split
from likewise.models import Models
from likewise.plan import uncacheable
from likewise.policy import Match
from likewise.reasons import Reason
from likewise.screening import holds_secret, screen
from likewise_cli.evaluation.dataset import Exchange
from likewise_cli.evaluation.pairs import deciding
from likewise_cli.evaluation.results import Mistake, Results, Score
from likewise_sidecar.search import CANDIDATES

_COSINES = (0.7, 0.75, 0.8, 0.85, 0.88, 0.9, 0.92, 0.94, 0.96, 0.98, 0.99)
_EMPTY = -1

Near = tuple[tuple[int, float], ...]
"""Earlier requests of the context by their place in it, each with its similarity, nearest first."""


@dataclass(frozen=True, slots=True)
class _Request:
    exchange: Exchange
    parts: Split | None

    @property
    def question(self) -> str:
        return self.parts.question if self.parts else ""


@dataclass(slots=True)
class Replay:
    models: Models
    matcher: Matcher
    checks: Checks
    apart_by_user: bool
    advance: Callable[[], None]

    async def run(self, log: Iterable[Exchange], match: Match) -> Results:
        results = Results(match, "log", _COSINES)
        # Contexts never meet, so each is replayed and searched alone.
        contexts: defaultdict[bytes, list[_Request]] = defaultdict(list)
        for exchange in log:
            results.rows += 1
            call, turn = exchange.call, exchange.turn
            parts = locate(turn.text, match.question) if turn.rest is not None else None
            question = parts.question if parts else None
            bypass = self.checks.bypass
            if reason := uncacheable(call, bypass) or screen(turn.text, question, bypass):
                results.refusals[reason] += 1
                self.advance()
                continue
            fixed = (turn.rest, parts.before, parts.after) if parts else call.keyed
            context = msgspec.json.encode((fixed, self.apart_by_user and call.end_users))
            contexts[hashlib.sha256(context).digest()].append(_Request(exchange, parts))
        for requests in contexts.values():
            await _Context(self, requests, results).replay()
        return results


class _Context:
    def __init__(self, replay: Replay, requests: Sequence[_Request], results: Results) -> None:
        self._replay, self._requests, self._results = replay, requests, results
        self._arms = [*results.grid.values(), *results.cosine]
        questions = dict.fromkeys(request.question for request in requests)
        self._slots = {question: slot for slot, question in enumerate(questions)}
        self._vectors: NDArray[np.float32] | None = None
        # A hit stores nothing, so the settings' caches differ: by question and arm, whose answer is held.
        self._held = np.full((len(self._slots), len(self._arms)), _EMPTY, np.int32)
        self._searchable = np.zeros(self._held.shape, np.bool_)
        self._seen = 0

    async def replay(self) -> None:
        for place, request in enumerate(self._requests):
            await self._arrive(place, request)
            self._replay.advance()

    async def _arrive(self, place: int, request: _Request) -> None:
        replay, results, reply = self._replay, self._results, request.exchange.reply
        slot = self._slots[request.question]
        self._seen = max(self._seen, slot + 1)
        vector = await replay.models.embed(search_text(request.question)) if request.parts else None
        turn = request.exchange.turn
        ask = Ask(turn.system, request.parts, turn.earlier) if request.parts and vector else None
        refusal: Reason | None = Reason.NO_QUESTION
        if ask:
            admits = replay.matcher.admits(request.question, replay.checks.bypass)
            refusal = await admits or (Reason.LITERAL_TASK if turn.literal else None)
        if refusal in (Reason.TIME_SENSITIVE, Reason.RANDOM):
            results.refusals[refusal] += 1
            return
        neighbours = self._search(slot, vector)
        storable = not (holds_secret(reply.text) or (reply.calls_tools and replay.checks.bypass.tool_calls))
        reusable = vector is not None and not (reply.calls_tools or reply.bound_to_wording)
        proofs: dict[tuple[Near, float], int | None] = {}
        findings: dict[int, Finding] = {}

        for arm, score in enumerate(self._arms):
            if self._held[slot, arm] != _EMPTY:
                results.exact += score is results.current
                continue
            near, chosen = neighbours(arm, score.similarity), None
            if score.entailment is None:
                chosen = near[0][0] if near else None
            elif ask and near and not refusal:
                if (key := (near, score.entailment)) not in proofs:
                    # Fewer candidates, or a higher bar, cannot turn a miss into a hit.
                    hopeless = any(
                        found is None and least <= score.entailment and tried[: len(near)] == near
                        for (tried, least), found in proofs.items()
                    )
                    proofs[key] = None if hopeless else await self._prove(ask, near, score)
                chosen = proofs[key]
            if chosen is not None:
                if chosen not in findings:
                    findings[chosen] = await self._compare(request, self._requests[chosen])
                score.found[findings[chosen]] += 1
            elif storable:
                self._held[slot, arm] = place
                self._searchable[slot, arm] = reusable and (score.entailment is None or not refusal)
            if score is not results.current:
                continue
            if chosen is None:
                await self._note_miss(request, refusal or ask, near)
            elif ask and findings[chosen] is Finding.WRONG:
                served = (chosen, dict(near)[chosen])
                results.wrongly_served.append((await self._explain(request, ask, served))[1])

    def _search(self, slot: int, vector: bytes | None) -> Callable[[int, float], Near]:
        if vector is None:
            return lambda arm, least: ()
        if self._vectors is None:
            self._vectors = np.zeros((len(self._slots), len(vector) // 4), np.float32)
        self._vectors[slot] = np.frombuffer(vector, "<f4")
        # Unlike `@`, einsum starts no threads that would compete with the models'.
        similarities = np.einsum("ij,j->i", self._vectors[: self._seen], self._vectors[slot])
        close = np.flatnonzero(similarities >= self._results.similarities[0])
        close = close[np.argsort(-similarities[close], kind="stable")]
        searchable = np.ascontiguousarray(self._searchable[close].T)

        def neighbours(arm: int, least: float) -> Near:
            slots = close[np.flatnonzero(searchable[arm])[:CANDIDATES]]
            found = zip(self._held[slots, arm].tolist(), similarities[slots].tolist(), strict=True)
            return tuple(each for each in found if each[1] >= least)

        return neighbours

    def _candidates(self, near: Near) -> list[Candidate]:
        stored = [(self._requests[place], similarity) for place, similarity in near]
        return [Candidate(each.question, each.exchange.reply.text, similarity) for each, similarity in stored]

    async def _prove(self, ask: Ask, near: Near, score: Score) -> int | None:
        checks = replace(self._replay.checks, match=score.applied_to(self._results.match))
        verdict = await self._replay.matcher.prove(ask, self._candidates(near), checks)
        return None if verdict.chosen is None else near[verdict.chosen][0]

    async def _compare(self, asked: _Request, stored: _Request) -> Finding:
        old, fresh = stored.exchange.reply.text, asked.exchange.reply.text
        if asked.exchange.is_label:
            return Finding.RIGHT if canonical(old) == canonical(fresh) else Finding.WRONG
        judge = self._replay.checks.verifiers.judge
        return await compare(self._replay.models, asked.question, old, fresh, judge)

    async def _note_miss(self, request: _Request, ask: Ask | Reason | None, near: Near) -> None:
        if not (isinstance(ask, Ask) and near):
            self._results.refusals[ask if isinstance(ask, Reason) else Reason.NO_CANDIDATE] += 1
            return
        reason, mistake = await self._explain(request, ask, near[0])
        self._results.refusals[reason] += 1
        if len(set(mistake.answers)) == 1:
            self._results.missed.append(mistake)

    async def _explain(self, request: _Request, ask: Ask, near: tuple[int, float]) -> tuple[Reason, Mistake]:
        steps: list[Step] = []
        [stored] = self._candidates((near,))
        verdict = await self._replay.matcher.prove(ask, [stored], self._replay.checks, steps)
        step = deciding(steps, is_hit=verdict.chosen is not None)
        where, answers = request.exchange.where, (stored.answer, request.exchange.reply.text)
        return verdict.reason, Mistake(
            where, stored.question, request.question, stored.similarity, step.name, step.detail, answers
        )
