"""Spans, which exist only once an exporter does."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from likewise_telemetry.sdk import Tracing

Attributes = Mapping[str, str | int | float | bool | None]
"""A value of None is left out."""
Kind = Literal["INTERNAL", "SERVER", "CLIENT"]

tracing: "Tracing | None" = None
_NOTHING = nullcontext()


def span(
    name: str, kind: Kind = "INTERNAL", headers: Mapping[str, str] | None = None
) -> AbstractContextManager[None]:
    """Continues the trace in `headers`, or else the current one."""
    return tracing.span(name, kind, headers) if tracing else _NOTHING


@contextmanager
def shared_span(name: str, traceparents: Sequence[str], attributes: Attributes) -> Iterator[None]:
    """Work that is done once for several callers appears in the trace of each."""
    with tracing.shared_span(name, traceparents, attributes) if tracing and traceparents else _NOTHING:
        yield


def annotate(attributes: Attributes, *, name: str | None = None) -> None:
    """Describes the current span. An `error.type` marks it as failed."""
    if tracing:
        tracing.annotate(attributes, name)


def traceparent() -> str | None:
    """Of the current span, if it is being recorded."""
    return tracing.traceparent() if tracing else None
