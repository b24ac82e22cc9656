"""The report on a terminal."""

import sys

from rich.console import Console
from rich.table import Table
from rich.text import Text

from likewise_cli.evaluation.report import Report, clip, lines, setting
from likewise_cli.terminal import harmless


def _plain(text: str, style: str = "") -> Text:
    line = harmless(" ".join(text.split()))
    return Text(line.encode(sys.stdout.encoding, "backslashreplace").decode(sys.stdout.encoding), style)


def show(report: Report) -> None:
    console = Console(highlight=False)
    console.print(_plain(f"{report.name}: {report.contents}"), "")
    table = Table("", *report.shares(report.results.current), box=None, pad_edge=False)
    for name, score in report.compared:
        cells = [
            Text.assemble((share.figure, "bold"), f"  {share.counts}\n", (share.bounds, "dim"))
            for share in report.shares(score).values()
        ]
        table.add_row(
            Text.assemble((name, "bold"), "\n", (setting(score).replace(", ", "\n"), "dim")), *cells
        )
    console.print("", table, Text("Ranges are 95% intervals.", "dim"), sep="")

    for title, extent, worst in report.mistakes:
        if worst:
            console.print(Text(f"\n{title}: {extent}", "bold"))
            table = Table.grid(padding=(0, 2))
            for mistake in worst:
                table.add_row(
                    mistake.where, "Step", _plain(f"{mistake.step}: {clip(mistake.detail)}", "cyan")
                )
                for label, text in lines(mistake):
                    table.add_row("", label, _plain(text))
            console.print(table)
    if report.refusals:
        console.print(Text(f"\n{report.refusals}"))

    console.print(Text(f"\n{report.headline}", "bold green" if report.advice.shown else "bold yellow"))
    console.print(Text(f"{report.grounds} For the policy:\n"))
    console.print(Text(report.block.rstrip()), soft_wrap=True)
    for note in report.notes:
        console.print(Text(f"\n{note}"))
