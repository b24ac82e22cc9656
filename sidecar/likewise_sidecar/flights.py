"""Identical requests in flight share one lookup and one upstream call.

Nothing passes from leader to follower but the news that it is done. The follower then reads the cache
like anyone else, so it gets only what was fit to store, and otherwise makes its own call.
"""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from contextlib import suppress
from typing import Any, TypeVar

FOLLOW_SECONDS = 30
"""Counted from the leader's start, so that retries do not queue up behind a call that hangs."""
STREAM_FOLLOW_SECONDS = 3
"""Likewise. A follower gets nothing until the reply is whole, and who streams cares about the first byte."""

_T = TypeVar("_T")


class Flight:
    def __init__(self, flights: dict[Hashable, "Flight"], key: Hashable) -> None:
        self._flights = flights
        self._key = key
        self._landed = asyncio.Event()
        self._task: asyncio.Task[Any] | None = None
        self._callers = 0
        self._began = asyncio.get_running_loop().time()

    async def lead(self, work: Callable[[], Coroutine[Any, Any, _T]]) -> _T:
        """Runs the work, which is cancelled only when every caller has hung up."""
        self._flights[self._key] = self
        self._task = task = asyncio.create_task(work())
        task.add_done_callback(lambda _: self.land())
        self._callers += 1
        try:
            result: _T = await asyncio.shield(task)
            return result
        finally:
            self._leave()

    async def follow(self, *, stream: bool) -> None:
        self._callers += 1
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(
                    self._began + (STREAM_FOLLOW_SECONDS if stream else FOLLOW_SECONDS)
                ):
                    await self._landed.wait()
        finally:
            self._leave()

    def land(self) -> None:
        if self._flights.get(self._key) is self:
            del self._flights[self._key]
        self._landed.set()

    def _leave(self) -> None:
        self._callers -= 1
        if not self._callers and self._task:
            self.land()
            self._task.cancel()
