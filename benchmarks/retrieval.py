"""How often the right question is among the nearest.

    python -m benchmarks.retrieval PAIRS.jsonl [TEXTS.jsonl]

Every A of the pairs is stored, and with them up to 5,000 rows' `text`. Each rewording is then sought.
"""

import random
import sys
from pathlib import Path

import numpy as np

from benchmarks.accuracy import PLAIN_MODEL, rows_of
from likewise.matching.retyping import search_text
from likewise.models import DEFAULT_EMBEDDER
from likewise.policy import Match
from likewise_embedder import cpu


def main(pairs: Path, others: Path | None = None) -> None:
    rows = [row for row in rows_of(pairs) if row["kind"] not in ("literal", "personal", "language")]
    texts = [row["text"] for row in rows_of(others)] if others else []
    stored = [
        *dict.fromkeys([row["a"] for row in rows] + random.Random(0).sample(texts, min(len(texts), 5000)))
    ]
    sought = [row for row in rows if row["kind"] == "reworded"]
    for model in (PLAIN_MODEL, DEFAULT_EMBEDDER):
        engine = cpu.load(model, "embedder")
        asked, held = (
            engine.compute(engine.reference, [*map(search_text, each)]).values
            for each in ([row["b"] for row in sought], stored)
        )
        cosines = asked @ held.T
        right = cosines[np.arange(len(sought)), [stored.index(row["a"]) for row in sought]]
        ranks = (cosines > right[:, None]).sum(axis=1)
        print(
            f"{model}: {len(sought)} rewordings among {len(stored)}: nearest {np.mean(ranks < 1):.0%}, "
            f"in the nearest eight {np.mean(ranks < 8):.0%}, at least minSimilarity "
            f"{np.mean(right >= Match().min_similarity):.0%}"
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
