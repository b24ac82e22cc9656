"""Keeps work that grows with a prompt or a reply off the event loop, where it would hold other callers."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

INLINE_BYTES = 4 * 1024
"""At worst, screening this much takes a few milliseconds."""
_LARGE_BYTES = 64 * 1024
# Apart, so that no ordinary request queues behind large ones.
_FOR_LARGE = ThreadPoolExecutor(2)
_T = TypeVar("_T")


async def run_sized(size: int, work: Callable[[], _T]) -> _T:
    if size < INLINE_BYTES:
        return work()
    return await asyncio.get_running_loop().run_in_executor(_FOR_LARGE if size > _LARGE_BYTES else None, work)
