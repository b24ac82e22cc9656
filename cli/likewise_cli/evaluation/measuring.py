"""Runs a file through the proxy's decision code."""

from dataclasses import replace

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from likewise.matching.matcher import Checks, Matcher
from likewise.models import Models
from likewise.policy import Bypass, Match, Spec, Strategy
from likewise.trial import Trial
from likewise_cli.evaluation.dataset import Dataset
from likewise_cli.evaluation.pairs import try_pairs
from likewise_cli.evaluation.remembering import Remembering, RememberingJudge
from likewise_cli.evaluation.results import Results
from likewise_cli.evaluation.stream import Replay
from likewise_cli.verifiers import opened


async def measure(dataset: Dataset, models: Models, spec: Spec | None) -> Results:
    models = Remembering(models)
    match, bypass = (spec.match, spec.bypass) if spec else (Match(), Bypass())
    match = match.model_copy(update={"strategy": Strategy.VERIFIED})
    apart = not (spec and "EndUsers" in spec.scope.share_across)
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    async with opened(spec) as given:
        judge = RememberingJudge(given.judge) if given.judge else None
        matcher, checks = Matcher(models), Checks(match, bypass, replace(given, judge=judge))
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
            if dataset.pairs:
                pairs = bar.track(dataset.pairs, description="Deciding")
                results = await try_pairs(
                    pairs, models, match, lambda each: Trial(matcher, replace(checks, match=each))
                )
            else:
                task = bar.add_task("Replaying", total=len(dataset.log))
                replay = Replay(models, matcher, checks, apart, lambda: bar.advance(task))
                results = await replay.run(dataset.log, match)
    results.failures = judge.failures if judge else 0
    return results
