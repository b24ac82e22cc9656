"""Labelled pairs: would `b` get the answer stored for `a`?"""

from collections.abc import Callable, Iterable, Sequence

from likewise.finding import Finding
from likewise.matching.matcher import Step
from likewise.models import Models, cosine
from likewise.policy import Match
from likewise.trial import Trial
from likewise_cli.evaluation.dataset import Pair
from likewise_cli.evaluation.results import Mistake, Results, Score

_COSINES = tuple(percent / 100 for percent in range(50, 100))


async def try_pairs(
    pairs: Iterable[Pair], models: Models, match: Match, trial_for: Callable[[Match], Trial]
) -> Results:
    results = Results(match, "pairs", _COSINES)
    similarities, entailments = results.similarities, results.entailments
    by_similarity = [trial_for(Score(each, entailments[0]).applied_to(match)) for each in similarities]
    by_entailment = [trial_for(Score(similarities[0], each).applied_to(match)) for each in entailments]
    in_force = trial_for(match)
    for pair in pairs:
        results.rows += 1
        results.matches += pair.same
        finding = Finding.RIGHT if pair.same else Finding.WRONG
        if close := await _hits(by_similarity, pair):
            proven = await _hits(by_entailment, pair)
            for similarity in similarities[:close]:
                for entailment in entailments[:proven]:
                    results.grid[similarity, entailment].found[finding] += 1

        a, b = await models.embed(pair.a), await models.embed(pair.b)
        plain = cosine(a, b) if a and b else None
        for score in results.cosine:
            score.found[finding] += plain is not None and plain >= score.similarity

        steps: list[Step] = []
        if await _is_hit(in_force, pair, steps) != pair.same:
            step = deciding(steps, is_hit=not pair.same)
            mistake = Mistake(pair.where, pair.a, pair.b, plain, step.name, step.detail)
            (results.missed if pair.same else results.wrongly_served).append(mistake)
            if pair.same:
                results.refusals[step.name] += 1
    return results


def deciding(steps: Sequence[Step], *, is_hit: bool) -> Step:
    if is_hit:
        return next(
            (step for step in reversed(steps) if step.name in ("verifier", "small verifier", "retyped")),
            steps[-1],
        )
    return next((step for step in steps if not step.passed), steps[-1])


async def _is_hit(trial: Trial, pair: Pair, steps: list[Step]) -> bool:
    return (await trial.decide(pair.a, pair.b, system=pair.system, answer=pair.answer, steps=steps)).is_hit


async def _hits(ever_stricter: Sequence[Trial], pair: Pair) -> int:
    """How many of the trials serve the pair, since one that refuses it speaks for all stricter ones."""
    low, high, probe = 0, len(ever_stricter), 0
    while low < high:
        low, high = (probe + 1, high) if await _is_hit(ever_stricter[probe], pair, []) else (low, probe)
        probe = (low + high) // 2
    return low
