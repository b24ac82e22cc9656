"""Each model is asked once for a text or a pair, however many settings want it."""

from collections.abc import Mapping, Sequence

from likewise.matching.replacement import LlmJudge
from likewise.models import Models


class Remembering:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._vectors: dict[str, bytes | None] = {}
        self._scores: dict[tuple[str, tuple[str, str]], float | None] = {}

    async def embed(self, text: str) -> bytes | None:
        if text not in self._vectors:
            self._vectors[text] = await self._models.embed(text)
        return self._vectors[text]

    async def entail(self, pairs: Sequence[tuple[str, str]], verifier: str = "") -> list[float | None] | None:
        if new := [pair for pair in dict.fromkeys(pairs) if (verifier, pair) not in self._scores]:
            if (scores := await self._models.entail(new, verifier)) is None:
                return None
            self._scores.update(zip(((verifier, pair) for pair in new), scores, strict=True))
        return [self._scores[verifier, pair] for pair in pairs]

    async def classify(
        self, text: str, classifier: str, *, background: bool = False
    ) -> Mapping[str, float] | None:
        # The matcher remembers these itself.
        return await self._models.classify(text, classifier)


class RememberingJudge:
    def __init__(self, judge: LlmJudge) -> None:
        self._judge = judge
        self._verdicts: dict[object, int | None] = {}

    @property
    def failures(self) -> int:
        return [*self._verdicts.values()].count(None)

    async def decide(self, task: str, texts: Mapping[str, str], verdicts: Sequence[str]) -> int | None:
        if (key := (task, *texts.items())) not in self._verdicts:
            self._verdicts[key] = await self._judge.decide(task, texts, verdicts)
        return self._verdicts[key]
