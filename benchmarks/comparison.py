"""How well audits compare answers: `python -m benchmarks.comparison PAIRS.jsonl...`.

It reads the rows that have `b`, a stored `answer_a`, a fresh `answer_b` and `same`.
Literal tasks are left out: they get only exact hits, which are not audited.
"""

import asyncio
import sys
from collections import Counter
from pathlib import Path

from benchmarks.accuracy import rows_of
from likewise.finding import Finding
from likewise.matching.compare import compare
from likewise_embedder.local import LocalModels


async def main() -> None:
    models = LocalModels()
    print("| Set | The stored answer is | Found right | Found wrong | Cannot tell |\n|---|---|---|---|---|")
    for path in map(Path, sys.argv[1:]):
        counts: Counter[tuple[bool, Finding]] = Counter()
        for row in rows_of(path):
            if "answer_b" in row and row.get("kind") != "literal":
                counts[row["same"], await compare(models, row["b"], row["answer_a"], row["answer_b"])] += 1
        for same in (True, False):
            cells = " | ".join(str(counts[same, finding]) for finding in Finding)
            print(f"| {path.name} | {'right' if same else 'wrong'} | {cells} |")


if __name__ == "__main__":
    asyncio.run(main())
