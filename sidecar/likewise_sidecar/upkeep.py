"""Keeps slow loading off the request path, and the process small."""

import asyncio
import ctypes
import gc
import importlib

from likewise.matching import guards
from likewise.matching.locate import locate
from likewise.matching.retyping import is_retyped
from likewise.policy import Bypass, Question
from likewise.screening import screen

TRIM_SECONDS = 10


def _load() -> None:
    """Compiles the patterns of a lookup, and reads the prices."""
    question = "How do I pay my 2 bills?"
    for message in (question, f"Passage: we open at nine.\nQuestion: {question}"):
        locate(message, Question())
        screen(message, question, Bypass())
    is_retyped(question, "怎么付款？")
    guards.objection(question, "Can I pay 2 bills later?")
    importlib.import_module("likewise.prices")


async def upkeep(loaded: asyncio.Event) -> None:
    await asyncio.to_thread(_load)
    # All this stays for good, and a collection that looked through it would hold up every stream.
    gc.freeze()
    loaded.set()
    # Unless asked, glibc keeps the memory of the worst moment. Other allocators give it back themselves.
    trim = getattr(ctypes.CDLL(None), "malloc_trim", lambda _: 0)
    while True:
        await asyncio.sleep(TRIM_SECONDS)
        await asyncio.to_thread(trim, 0)
