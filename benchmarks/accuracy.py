"""Sends labelled pairs through `likewise serve` with default settings, and counts what is served.

    python -m benchmarks.accuracy PAIRS.jsonl...

Each row has `a`, `b` and `same`, and may have `kind`, `system` and `answer_a`. A is stored, then B is
asked, under a credential that no other pair has. Audits are off, since they withhold hits at random.
"""

import json
import sys
import tempfile
import uuid
from collections import Counter
from pathlib import Path

import httpx

from tests.support.provider import Provider, completion, replying
from tests.support.served import Served, chat, reason_of


def measure(client: httpx.Client, provider: Provider, path: Path) -> None:
    asked, served, late = Counter(), Counter(), 0
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").strip().splitlines()):
        row, headers = json.loads(line), {"Authorization": f"Bearer {uuid.uuid4().hex}"}
        provider.script.clear()
        provider.script.extend([replying(completion(row["answer_a"]))] if "answer_a" in row else [])
        for prompt in (row["a"], row["b"]):
            body = chat(prompt)
            body["messages"][:0] = [{"role": "system", "content": row["system"]}] if row.get("system") else []
            reason = reason_of(client.post("/chat/completions", json=body, headers=headers))
            late += reason.endswith("-down")
        groups = ["true matches", f"true matches, {row.get('kind', 'any')}"] if row["same"] else ["traps"]
        for key in [(group, half) for group in groups for half in ("all", ("even", "odd")[number % 2])]:
            asked[key] += 1
            served[key] += reason in ("exact", "similar")
    print(f"{path.name} ({late} lookups ran past the deadline)")
    for group in sorted({group for group, _ in asked}):
        cells = [f"{half} {served[group, half]}/{asked[group, half]}" for half in ("all", "even", "odd")]
        print(f"  {group:32}{served[group, 'all'] / asked[group, 'all']:7.1%}   {'   '.join(cells)}")


def main() -> None:
    provider = Provider()
    with (
        tempfile.TemporaryDirectory() as folder,
        Served(Path(folder), provider.url, lookupTimeout=None) as served,
        httpx.Client(base_url=served.url) as client,
    ):
        for name in sys.argv[1:]:
            measure(client, provider, Path(name))


if __name__ == "__main__":
    main()
