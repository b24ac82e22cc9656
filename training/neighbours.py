"""Pairs that retrieval would nominate by chance: two questions that merely lie close.

Written traps are all near misses. Without these, a verifier takes any two questions that share no words
for a free rewording.
"""

from collections.abc import Sequence
from random import Random

import numpy as np

from likewise.models import DEFAULT_EMBEDDER
from likewise_embedder import cpu
from training.corpus import Pair

_NEAREST = 8
_MAY_BE_THE_SAME = 0.75
"""Different writers ask the same things. From this cosine on, two questions are not taken to differ."""


def strangers(pairs: Sequence[Pair], random: Random) -> list[Pair]:
    """Each match's B, with another pair's A that is among its nearest."""
    engine, found = cpu.load(DEFAULT_EMBEDDER, "embedder"), []
    for language in dict.fromkeys(pair.language for pair in pairs):
        stored = [*dict.fromkeys(pair.a for pair in pairs if pair.language == language)]
        matches = [pair for pair in pairs if pair.language == language and pair.same]
        if not matches:
            continue
        held, asked = (
            engine.compute(engine.reference, texts).values for texts in (stored, [pair.b for pair in matches])
        )
        for pair, vector in zip(matches, asked, strict=True):
            cosines = held @ vector
            differs = np.maximum(cosines, held @ held[stored.index(pair.a)]) < _MAY_BE_THE_SAME
            if nearest := [at for at in np.argsort(-cosines) if differs[at]][:_NEAREST]:
                found.append(Pair(stored[random.choice(nearest)], pair.b, False, language))
    return found
