"""The models in this process, on the same CPU graphs as the server's."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import cache

from likewise.errors import Unavailable
from likewise.models import DEFAULT_EMBEDDER, DEFAULT_VERIFIER, SMALL_VERIFIER
from likewise_embedder import cpu
from likewise_embedder.engine import Engine, Item, Results


class LocalModels:
    """Loads each model but the embedder on first use, as most commands need only some."""

    def __init__(self, model: str = DEFAULT_EMBEDDER, verifier: str = DEFAULT_VERIFIER) -> None:
        self._load = cache(cpu.load)
        self._embedder, self._verifier = self._load(model, "embedder"), verifier
        self.space = self._embedder.space

    async def embed(self, text: str) -> bytes | None:
        results = await _compute(self._embedder, self._embedder.prefixed([text]))
        return None if results.too_long[0] else results.values.tobytes()

    async def entail(self, pairs: Sequence[tuple[str, str]], verifier: str = "") -> list[float | None] | None:
        if verifier == SMALL_VERIFIER and self._verifier != DEFAULT_VERIFIER:
            return None
        engine = self._load(verifier or self._verifier, "verifier")
        distinct, rows = engine.distinct(pairs)
        results = (await _compute(engine, distinct))[rows]
        return [
            None if long else p for long, [p] in zip(results.too_long, results.values.tolist(), strict=True)
        ]

    async def classify(
        self, text: str, classifier: str, *, background: bool = False
    ) -> Mapping[str, float] | None:
        engine = self._load(classifier, "classifier")
        results = await _compute(engine, [text])
        return (
            None
            if results.too_long[0]
            else dict(zip(engine.card.labels, results.values[0].tolist(), strict=True))
        )


async def _compute(engine: Engine, items: Sequence[Item]) -> Results:
    try:
        return await asyncio.to_thread(engine.compute, engine.reference, items)
    except Exception as error:
        raise Unavailable(f"The {engine.card.role} failed with {type(error).__name__}.") from error
