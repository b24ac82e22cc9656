"""The trade-off curve, as inline SVG."""

from collections.abc import Iterable
from html import escape

from likewise.interval import interval
from likewise_cli.evaluation.report import Report, Share, setting
from likewise_cli.evaluation.results import Score

_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 800, 16, 376
_RISK_TICKS = (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)
_GAIN_CEILINGS = (0.05, 0.1, 0.25, 0.5, 1)


def chart(report: Report) -> str:
    results = report.results
    gain_name, risk_name, _ = report.shares(results.current)

    def shares(score: Score) -> tuple[Share, Share]:
        gain, risk, _ = report.shares(score).values()
        return gain, risk

    scores = [*results.grid.values(), *results.cosine]
    top = next(each for each in _GAIN_CEILINGS if each >= max(shares(score)[0].rate for score in scores))

    def x(rate: float) -> float:
        # The square root gives room to the small risks, among which one chooses.
        return round(_LEFT + (_RIGHT - _LEFT) * float(rate**0.5), 1)

    def y(rate: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * min(rate / top, 1), 1)

    def point(score: Score) -> tuple[float, float]:
        gain, risk = shares(score)
        return x(risk.rate), y(gain.rate)

    def line(style: str, points: Iterable[tuple[float, float]]) -> str:
        return f'<polyline class="{style}" points="{" ".join(f"{a},{b}" for a, b in points)}"/>'

    def dot(style: str, score: Score, radius: float) -> str:
        (a, b), (gain, risk) = point(score), shares(score)
        tip = f"{setting(score)}\n{gain_name}: {gain.counts}\n{risk_name}: {risk.counts}"
        return f'<circle class="{style}" cx="{a}" cy="{b}" r="{radius}"><title>{escape(tip)}</title></circle>'

    def text(style: str, a: float, b: float, words: str) -> str:
        return f'<text class="{style}" x="{a}" y="{b}">{escape(words)}</text>'

    parts = []
    for tick in _RISK_TICKS:
        parts += [line("grid", [(x(tick), _TOP), (x(tick), _BOTTOM)])]
        parts += [text("middle", x(tick), _BOTTOM + 20, f"{tick:.0%}")]
    for tick in (top * step / 5 for step in range(6)):
        parts += [line("grid", [(_LEFT, y(tick)), (_RIGHT, y(tick))])]
        parts += [text("end", _LEFT - 10, y(tick) + 4, f"{tick:.0%}")]
    parts += [
        text("middle", (_LEFT + _RIGHT) / 2, _BOTTOM + 44, f"{risk_name} (square-root scale)"),
        f'<g transform="rotate(-90)">{text("middle", -(_TOP + _BOTTOM) / 2, 13, gain_name)}</g>',
        line("plain", map(point, results.cosine)),
    ]
    labelled: list[tuple[float, float]] = []
    for score in results.cosine:
        parts.append(dot("plain", score, 2.5))
        a, b = point(score)
        if round(score.similarity * 100) % 5 == 0 and all(
            abs(a - c) > 48 or abs(b - d) > 18 for c, d in labelled
        ):
            labelled.append((a, b))
            parts.append(
                text("plain", min(a + 6, _RIGHT - 12), min(b + 16, _BOTTOM - 4), f"{score.similarity:.2f}")
            )

    frontier: list[tuple[float, float]] = []
    for a, b in sorted(map(point, results.grid.values())):
        if not frontier or b < frontier[-1][1]:
            frontier.append((a, b))
    parts += [line("ours", frontier), *(dot("ours", score, 3) for score in results.grid.values())]
    for name, score in report.compared[:-1]:
        (a, b), (gain, risk) = point(score), shares(score)
        across, up = (interval(each.count, each.total) for each in (risk, gain))
        parts += [
            line("bounds", [(x(rate), b) for rate in across]),
            line("bounds", [(a, y(rate)) for rate in up]),
            dot("marked", score, 6),
            text("ours", a + 12, b - 10 if score is results.current and b > _TOP + 14 else b + 20, name),
        ]
    label = f"{gain_name} against {risk_name.lower()}, for Likewise and for a plain cosine threshold"
    return f'<svg viewBox="0 0 820 428" role="img" aria-label="{label}">{"".join(parts)}</svg>'
