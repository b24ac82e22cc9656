"""The two models in this process, on the same CPU graphs as the server's."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from likewise.errors import Unavailable
from likewise.models import DEFAULT_EMBEDDER, DEFAULT_VERIFIER
from likewise_embedder import cpu
from likewise_embedder.engine import Engine, Item, Results


def load_both(model: str, verifier: str) -> tuple[Engine, Engine]:
    with ThreadPoolExecutor(1) as helper:
        second = helper.submit(cpu.load, verifier, "verifier")
        return cpu.load(model, "embedder"), second.result()


class LocalModels:
    def __init__(self, model: str = DEFAULT_EMBEDDER, verifier: str = DEFAULT_VERIFIER) -> None:
        self._embedder, self._verifier = load_both(model, verifier)
        self.space = self._embedder.space

    async def embed(self, text: str) -> bytes | None:
        results = await _compute(self._embedder, self._embedder.prefixed([text]))
        return None if results.too_long[0] else results.values.tobytes()

    async def entail(self, pairs: Sequence[tuple[str, str]]) -> list[float | None]:
        return await entail(self._verifier, pairs)


async def entail(verifier: Engine, pairs: Sequence[tuple[str, str]]) -> list[float | None]:
    results = await _compute(verifier, pairs)
    return [None if long else p for long, [p] in zip(results.too_long, results.values.tolist(), strict=True)]


async def _compute(engine: Engine, items: Sequence[Item]) -> Results:
    try:
        return await asyncio.to_thread(engine.compute, engine.reference, items)
    except Exception as error:
        raise Unavailable(f"The {engine.card.role} failed with {type(error).__name__}.") from error
