"""Sends labelled pairs through `likewise serve` with default settings on one core, and counts the hits.

    python -m benchmarks.accuracy PAIRS.jsonl... [--together] [--mistakes]

Each row has `a`, `b` and `same`, and may have `kind`, `lang`, `system`, `history` and `answer_a`.
A is stored, then B is asked, under a credential that no other pair has. Audits are off, since they withhold
hits at random. Beside each count stands that of a plain cosine threshold on a common embedding model.
A file named `*.prompts.jsonl`, with `text` and `answer`, is sent as one caller's stream.
So are questions drawn from the words in a `*.words.jsonl`, which all differ in a word or more.
"""

import argparse
import json
import os
import random
import tempfile
import time
import uuid
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import median

import httpx

from likewise_embedder import cpu
from tests.support.provider import Provider, completion, replying
from tests.support.served import Served, chat, reason_of

PLAIN_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
COSINES = (0.7, 0.8, 0.9)
_FRAMES = (
    *["How do I {}?"] * 3,
    "What is the way to {}?",
    "Can I {}?",
    "Is it possible to {}?",
    "I need to {}. What are the steps?",
)


def rows_of(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8-sig").strip().splitlines()]


def problems(path: Path) -> list[tuple[str, str]]:
    # In prose, since a bare number would end matching by itself.
    answer = "Working through it step by step, the result comes to {answer} in all."
    return [(row["text"], answer.format_map(row)) for row in rows_of(path)]


def neighbours(path: Path, each: int = 300) -> list[tuple[str, str]]:
    draw, questions = random.Random(0), []
    for row in rows_of(path):
        tasks = list(product(row["actions"], ["my"], row["kinds"], row["things"]))
        for task in draw.sample(tasks, each):
            words = " ".join(filter(None, [*task, row["place"]]))
            questions.append(draw.choice(_FRAMES).format(words))
    return [(text, f"You can do that by following guide {n}.") for n, text in enumerate(questions)]


def group_of(row: dict) -> str:
    kind = row.get("kind", "")
    if kind in ("literal", "personal", "language"):
        return f"{kind} traps"
    language = "English" if row.get("lang", "en") == "en" else "other languages"
    return f"{language}, {('retyped' if kind == 'retyped' else 'reworded') if row['same'] else 'traps'}"


@dataclass(frozen=True)
class Reply:
    reason: str
    text: str
    seconds: float

    @property
    def hit(self) -> bool:
        return self.reason in ("exact", "similar")


class Asker:
    """One caller, with a credential and so entries of its own."""

    def __init__(self, client: httpx.Client, provider: Provider) -> None:
        self._client, self._provider, self._key = client, provider, uuid.uuid4().hex

    def ask(
        self, prompt: str, answer: str | None = None, context: dict | None = None, cache: str = ""
    ) -> Reply:
        """`context` is a row whose `system` and `history` come first, and `cache` is for Cache-Control."""
        self._provider.script.clear()
        self._provider.script.extend([replying(completion(answer))] if answer else [])
        body, system = chat(prompt), (context or {}).get("system")
        body["messages"][:0] = [{"role": "system", "content": system}] * bool(system) + (context or {}).get(
            "history", []
        )
        headers, began = {"Authorization": f"Bearer {self._key}", "Cache-Control": cache}, time.perf_counter()
        response = self._client.post("/chat/completions", json=body, headers=headers)
        took = time.perf_counter() - began
        return Reply(reason_of(response), response.json()["choices"][0]["message"]["content"], took)


def pair(client: httpx.Client, provider: Provider, row: dict) -> tuple[Reply, Reply]:
    asker = Asker(client, provider)
    first = asker.ask(row["a"], row.get("answer_a"), row)
    if first.reason == "no-candidate":
        # The repeat waits until the entry is classified, which B's time should not include.
        asker.ask(row["a"], None, row, "no-store")
    return first, asker.ask(row["b"], None, row, "no-store")


def together(client: httpx.Client, provider: Provider, rows: list[dict]) -> Counter[str]:
    """Stores every English A in one context, then asks each true match's B."""
    asker, outcomes = Asker(client, provider), Counter()
    rows = [row for row in rows if group_of(row).startswith("English")]
    # Several rows may share an A, and a context holds one answer for it.
    answers = {row["a"]: row["answer_a"] for row in rows}
    for question, answer in answers.items():
        asker.ask(question, answer, cache="no-cache")
        asker.ask(question, cache="no-store")
    for row in rows:
        if row["same"]:
            reply = asker.ask(row["b"], cache="no-store")
            own = "own answer" if reply.text == answers[row["a"]] else "another's answer"
            outcomes[own if reply.hit else reply.reason] += 1
    return outcomes


def measure(client: httpx.Client, provider: Provider, rows: list[dict], mistakes: bool) -> None:
    engine, replies, plain = cpu.load(PLAIN_MODEL, "embedder"), defaultdict(list), Counter()
    misses = []
    for row in rows:
        first, second = pair(client, provider, row)
        replies[group := group_of(row)].append(second)
        misses += [first.seconds] * (first.reason == "no-candidate")
        a, b = engine.compute(engine.reference, [row["a"], row["b"]]).values
        plain.update((group, least) for least in COSINES if a @ b >= least)
        if mistakes and second.hit != row["same"]:
            print(f"    {row.get('kind')} {first.reason} {second.reason}: {row['a']!r} / {row['b']!r}")
    for group, found in sorted(replies.items()):
        served = sum(each.hit for each in found)
        cosines = ", ".join(f"{least}: {plain[group, least]}" for least in COSINES)
        reasons = dict(Counter(each.reason for each in found if not each.hit))
        print(
            f"  {group:26}{served:4}/{len(found):<4}{served / len(found):7.1%}   cosine {cosines}   {reasons}"
        )
    reworded = [reply for group, found in replies.items() if "reworded" in group for reply in found]
    hits = [reply.seconds for reply in reworded if reply.hit]
    for name, times in (("verified hit", hits), ("miss with nothing close", misses)):
        if times:
            slow = sum(each > 0.2 for each in times)
            print(f"  median {name}: {median(times) * 1000:.0f} ms; past 200 ms: {slow}/{len(times)}")


def stream(asker: Asker, rows: list[tuple[str, str]]) -> None:
    replies = [(asker.ask(text, answer), answer) for text, answer in rows]
    hits, wrong = (
        sum(reply.hit for reply, _ in replies),
        sum(reply.text != answer for reply, answer in replies),
    )
    print(f"  {hits} of {len(rows)} served, {wrong} with a different answer")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument(
        "--together", action="store_true", help="also put all English questions in one context"
    )
    parser.add_argument("--mistakes", action="store_true", help="list them; not for a test split")
    arguments, provider = parser.parse_args(), Provider()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with (
        tempfile.TemporaryDirectory() as folder,
        Served(Path(folder), provider.url, lookupTimeout=None) as served,
        httpx.Client(base_url=served.url) as client,
    ):
        for path in arguments.files:
            print(path.name, flush=True)
            if source := {".prompts": problems, ".words": neighbours}.get(Path(path.stem).suffix):
                stream(Asker(client, provider), source(path))
                continue
            measure(client, provider, rows := rows_of(path), arguments.mistakes)
            if (
                arguments.together
                and all("answer_a" in row for row in rows)
                and "en" in {row.get("lang", "en") for row in rows}
            ):
                outcomes = together(client, provider, rows)
                print(f"  in one context, of {outcomes.total()}: {dict(outcomes.most_common())}", flush=True)


if __name__ == "__main__":
    main()
