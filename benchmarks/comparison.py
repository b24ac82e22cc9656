"""How well audits compare answers with the local models: `python benchmarks/comparison.py [--mistakes]`."""

import argparse
import asyncio
import json
from collections import Counter
from pathlib import Path

from likewise.finding import Finding
from likewise.matching.compare import compare
from likewise_embedder.local import LocalModels

DATA = Path(__file__).parent / "data"


async def main(mistakes: bool) -> None:
    tasks, answers = (
        [json.loads(line) for line in (DATA / name).read_text(encoding="utf-8").splitlines()]
        for name in ("tasks.pairs.jsonl", "answers.jsonl")
    )
    sets = [
        ("`answers`", answers, True),
        ("`tasks`, even rows", tasks[::2], True),
        ("`tasks`, odd rows", tasks[1::2], False),
    ]
    models = LocalModels()
    print("| Set | The stored answer is | Found right | Found wrong | Cannot tell |\n|---|---|---|---|---|")
    for name, rows, tuned in sets:
        counts: Counter[tuple[bool, Finding]] = Counter()
        for row in rows:
            finding = await compare(models, row["b"], row["answer_a"], row["answer_b"])
            counts[row["same"], finding] += 1
            if mistakes and tuned and finding is not (Finding.RIGHT if row["same"] else Finding.WRONG):
                print(f"  {row['same']} {finding}: {row['answer_a'][:110]!r} / {row['answer_b'][:110]!r}")
        for same in (True, False):
            cells = " | ".join(str(counts[same, finding]) for finding in Finding)
            print(f"| {name}{'' if tuned else ' (held out)'} | {'right' if same else 'wrong'} | {cells} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mistakes", action="store_true", help="list what is missed in the tuning sets")
    asyncio.run(main(parser.parse_args().mistakes))
