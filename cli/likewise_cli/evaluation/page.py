"""The report as one HTML page, which loads nothing and runs no script."""

import re
from collections.abc import Iterable
from html import escape
from importlib.resources import files

from likewise_cli.evaluation.chart import chart
from likewise_cli.evaluation.report import Report, clip, lines, setting
from likewise_cli.evaluation.results import Mistake, Score
from likewise_cli.terminal import harmless


def page(report: Report) -> str:
    name = _text(report.name)
    every = [("Likewise", score) for score in report.results.grid.values()]
    mistakes = "".join(
        f"<section><h2>{title} <small>{extent}</small></h2>{''.join(map(_mistake, worst))}</section>"
        for title, extent, worst in report.mistakes
        if worst
    )
    notes = "".join(f'<p class="soft">{_prose(note)}</p>' for note in report.notes)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Likewise on {name}</title>
<style>{files(__package__).joinpath("page.css").read_text("utf-8")}</style>
<main>
<h1>Likewise on {name}</h1>
<p class="soft">{_text(report.contents)}</p>
<section>{_table(report, report.compared)}<small>Ranges are 95% intervals.</small></section>
<section><h2>The trade-off <small>Up and to the left is better. Bars are 95% intervals.</small></h2>
<p class="key"><span class="ours">● Likewise, each setting</span>
<span class="plain">● Plain cosine threshold, same embeddings</span></p>
{chart(report)}</section>
<section class="{"shown" if report.advice.shown else "unproven"}"><h2>{report.headline}</h2>
<p>{report.grounds} For the policy:</p>
<pre>{_text(report.block)}</pre>{notes}</section>
{mistakes}
<section><p class="soft">{_text(report.refusals)}</p>
<details><summary>Every setting</summary>{_table(report, every)}</details></section>
</main>
</html>
"""


def _text(text: str) -> str:
    return escape(harmless(text))


def _prose(text: str) -> str:
    return re.sub("`([^`]+)`", r"<code>\1</code>", _text(text))


def _table(report: Report, scores: Iterable[tuple[str, Score]]) -> str:
    head = "".join(f"<th>{name}</th>" for name in report.shares(report.results.current))
    body = "".join(
        f"<tr><th>{name}<small>{setting(score)}</small></th>"
        + "".join(
            f"<td><b>{share.figure}</b> {share.counts}<small>{share.bounds}</small></td>"
            for share in report.shares(score).values()
        )
        + "</tr>"
        for name, score in scores
    )
    return f"<table><thead><tr><td></td>{head}</tr></thead><tbody>{body}</tbody></table>"


def _mistake(mistake: Mistake) -> str:
    texts = "".join(f'<dt>{label}</dt><dd dir="auto">{_text(text)}</dd>' for label, text in lines(mistake))
    step = f"<b>{_text(mistake.step)}</b>: {_text(clip(mistake.detail))} ({mistake.where})"
    return f'<dl>{texts}<dt>Step</dt><dd class="soft">{step}</dd></dl>'
