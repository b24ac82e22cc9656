"""What a service declares. Nothing here imports the SDK, which is bound to these once it has loaded."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from opentelemetry import metrics

SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)


class Reading(NamedTuple):
    """A metric's present values. It is made only for a scrape or an export, so counting costs an addition."""

    kind: Literal["counter", "gauge"]
    name: str
    description: str
    points: list[tuple[dict[str, str], float]]


Read = Callable[[], Iterable[Reading]]
Values = float | Mapping[Any, float] | None
"""One value, one for each tuple of labels, or None for unknown."""


def counter(name: str, description: str, values: Values, *labels: str) -> Reading:
    return Reading("counter", name, description, _points(values, labels))


def gauge(name: str, description: str, values: Values, *labels: str) -> Reading:
    return Reading("gauge", name, description, _points(values, labels))


def encodable(text: str) -> str:
    """Spells out the characters of a caller's text that would fail an export or steer a terminal."""
    if text.isprintable():
        return text
    return "".join([char if char.isprintable() else ascii(char)[1:-1] for char in text])


def _points(values: Values, labels: Sequence[str]) -> list[tuple[dict[str, str], float]]:
    if not isinstance(values, Mapping):
        return [] if values is None else [({}, +values)]
    return [(dict(zip(labels, map(encodable, key), strict=True)), +value) for key, value in values.items()]


@dataclass
class Histogram:
    """A value costs several microseconds, since OpenTelemetry has no observable histogram."""

    name: str
    description: str
    bounds: Sequence[float] = SECONDS
    unit: str = "s"
    bound: "metrics.Histogram | None" = None

    def record(self, value: float, **labels: str) -> None:
        if self.bound:
            self.bound.record(value, labels)
