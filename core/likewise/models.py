"""What matching needs of the two models, wherever they run."""

import operator
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

DEFAULT_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_VERIFIER = "cross-encoder/nli-deberta-v3-xsmall"


@dataclass(frozen=True, slots=True)
class VectorSpace:
    """Vectors may be compared only within one space."""

    id: str
    """Changes with the model's weights or pooling, but not with the device or the precision."""
    dimension: int


def cosine(first: bytes, second: bytes) -> float:
    return float(sum(map(operator.mul, array("f", first), array("f", second))))


class Models(Protocol):
    """Both calls raise `Unavailable`, and neither truncates: text past a model's window gives None."""

    async def embed(self, text: str) -> bytes | None:
        """A unit vector, as little-endian float32."""

    async def entail(self, pairs: Sequence[tuple[str, str]]) -> list[float | None]:
        """For each (premise, hypothesis), the probability that the first entails the second."""
