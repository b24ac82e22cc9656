"""Each model is asked once for a text or a pair, however many settings want it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from likewise.matching.replacement import Verifiers
from likewise.models import Models


class Remembering:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._vectors: dict[str, bytes | None] = {}
        self._scores: dict[tuple[str, str], float | None] = {}

    async def embed(self, text: str) -> bytes | None:
        if text not in self._vectors:
            self._vectors[text] = await self._models.embed(text)
        return self._vectors[text]

    async def entail(self, pairs: Sequence[tuple[str, str]]) -> list[float | None]:
        if new := [pair for pair in dict.fromkeys(pairs) if pair not in self._scores]:
            self._scores.update(zip(new, await self._models.entail(new), strict=True))
        return [self._scores[pair] for pair in pairs]


class RememberingVerifiers:
    def __init__(self, verifiers: Verifiers) -> None:
        self._given = verifiers
        self._scores: dict[object, list[float | None] | None] = {}
        self._verdicts: dict[object, int | None] = {}
        self.verifiers = replace(verifiers, models=self._entail, judge=verifiers.judge and self)

    @property
    def failures(self) -> int:
        return [*self._scores.values(), *self._verdicts.values()].count(None)

    async def _entail(self, name: str, pairs: Sequence[tuple[str, str]]) -> list[float | None] | None:
        if (key := (name, *pairs)) not in self._scores:
            self._scores[key] = await self._given.models(name, pairs)
        return self._scores[key]

    async def decide(self, task: str, texts: Mapping[str, str], verdicts: Sequence[str]) -> int | None:
        assert self._given.judge
        if (key := (task, *texts.items())) not in self._verdicts:
            self._verdicts[key] = await self._given.judge.decide(task, texts, verdicts)
        return self._verdicts[key]
