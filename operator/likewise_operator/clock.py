"""Kubernetes' timestamps, and work that is done over and over."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Coroutine
from datetime import UTC, datetime
from typing import Any, TypeAlias

from likewise.errors import Unavailable

Spawn: TypeAlias = Callable[[Coroutine[Any, Any, Any]], asyncio.Task[Any]]

RETRY_SECONDS = 1
log = logging.getLogger(__name__)


def stamp(seconds: float, precision: str = "seconds") -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def parse_stamp(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


async def repeat(
    job: str, step: Callable[[], Awaitable[object]], every: float, wake: asyncio.Event | None = None
) -> None:
    """Runs the step now, then at each `wake` and every so many seconds. No failure ends it."""
    wake, complaint = wake or asyncio.Event(), None
    while True:
        wake.clear()
        try:
            await step()
            complaint = None
        except Exception as error:
            if complaint != (complaint := str(error)):
                if isinstance(error, Unavailable):
                    log.warning("Cannot %s: %s", job, error)
                else:
                    log.exception("Cannot %s, because of a bug.", job)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(every if complaint is None else min(every, RETRY_SECONDS)):
                await wake.wait()
