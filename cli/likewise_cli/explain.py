"""`likewise explain`: each step of the decision for two prompts."""

from typing import Annotated

import typer

from likewise.models import DEFAULT_EMBEDDER, DEFAULT_VERIFIER
from likewise_cli import options
from likewise_cli.terminal import harmless


def explain(
    stored: Annotated[str, typer.Argument(metavar="A", help="The prompt whose answer is in the cache.")],
    asked: Annotated[str, typer.Argument(metavar="B", help="The prompt that is asked next.")],
    system: Annotated[str, typer.Option(help="The system prompt of both.")] = "",
    answer: Annotated[
        str, typer.Option(help="The stored answer, which shows what kind of exchange A was.")
    ] = "",
    policy: options.PolicyFile = None,
    rule: Annotated[str | None, typer.Option(help="A rule of the policy that covers both.")] = None,
    model: options.EmbeddingModel = DEFAULT_EMBEDDER,
    verifier: options.VerifierModel = DEFAULT_VERIFIER,
) -> None:
    """Show whether B would get A's answer, and why."""
    import asyncio

    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from likewise.matching.matcher import Checks, Matcher, Step
    from likewise.policy import Bypass, Match
    from likewise.reasons import Reason
    from likewise.trial import Trial
    from likewise_cli.given_policy import given_spec
    from likewise_cli.verifiers import opened
    from likewise_embedder.local import LocalModels

    spec = given_spec(policy, rule)
    match, bypass = (spec.match, spec.bypass) if spec else (Match(), Bypass())
    steps: list[Step] = []

    async def decide() -> Reason:
        async with opened(spec) as verifiers:
            trial = Trial(Matcher(LocalModels(model, verifier)), Checks(match, bypass, verifiers))
            return await trial.decide(stored, asked, system=system, answer=answer, steps=steps)

    reason = asyncio.run(decide())

    table = Table("Step", "Result", "Detail", box=None, pad_edge=False)
    for step in steps:
        result = Text("pass", "green") if step.passed else Text("stop", "red")
        table.add_row(Text(step.name), result, Text(harmless(step.detail)))
    console = Console()
    console.print(table)
    console.print(
        Text.assemble("\n", (f"{'Hit' if reason.is_hit else 'Miss'} ({reason}). ", "bold"), reason.sentence)
    )
