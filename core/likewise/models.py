"""What matching needs of the models, wherever they run."""

import operator
from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

# The adapters that ship with the embedder. The first two can be replaced by --model and --verifier.
DEFAULT_EMBEDDER = "likewise-embedder"
DEFAULT_VERIFIER = "likewise-verifier"
SMALL_VERIFIER = "likewise-verifier-small"
MULTILINGUAL_VERIFIER = "likewise-verifier-multilingual"
ANSWER_VERIFIER = "likewise-answers"
ENGLISH_ANSWER_VERIFIER = "likewise-answers-english"
FOR_AUDITS = ANSWER_VERIFIER, ENGLISH_ANSWER_VERIFIER
CLASSIFIER = "likewise-classifier"
ENGLISH_CLASSIFIER = "likewise-classifier-english"


@dataclass(frozen=True, slots=True)
class VectorSpace:
    """Vectors may be compared only within one space."""

    id: str
    """Changes with the model's weights or pooling, but not with the device or the precision."""
    dimension: int


def cosine(first: bytes, second: bytes) -> float:
    return float(sum(map(operator.mul, array("f", first), array("f", second))))


class Models(Protocol):
    """Every call raises `Unavailable`, and none truncates: text past a model's window gives None."""

    async def embed(self, text: str) -> bytes | None:
        """A unit vector, as little-endian float32."""

    async def entail(self, pairs: Sequence[tuple[str, str]], verifier: str = "") -> list[float | None] | None:
        """For each (premise, hypothesis), the probability that the first entails the second.

        Without a name, by the model of `--verifier`. None if no model of that name is loaded.
        """

    async def classify(
        self, text: str, classifier: str, *, background: bool = False
    ) -> Mapping[str, float] | None:
        """The probability of each of its labels. No lookup waits for `background` work."""
