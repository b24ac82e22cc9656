"""Reads the files under `data`. Its README describes the formats."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path
from typing import Any

from likewise.matching.exchange import Ask, Kind
from likewise.matching.template import Split

DATA = Path(__file__).with_name("data")


@dataclass(frozen=True)
class Pair:
    a: str
    b: str
    same: bool
    language: str = "en"
    question: str = ""
    """Where `a` and `b` are answers."""


@dataclass(frozen=True)
class Family:
    """Texts on one line mean the same, and texts on different lines do not."""

    language: str
    lines: list[list[str]]
    question: str = ""

    def pairs(self, *, same: bool) -> list[Pair]:
        if same:
            texts = [pair for line in self.lines for pair in combinations(line, 2)]
        else:
            texts = [pair for lines in combinations(self.lines, 2) for pair in product(*lines)]
        return [Pair(a, b, same, self.language, self.question) for a, b in texts]


@dataclass(frozen=True)
class Exchange:
    language: str
    ask: Ask
    answer: str
    kind: Kind


def _blocks(split: str, ending: str) -> Iterator[tuple[str, list[list[str]]]]:
    """Each block's language, and its lines as lists of cells."""
    for path in sorted((DATA / split).glob(f"*.{ending}")):
        language = "en"
        for block in path.read_text(encoding="utf-8").split("\n\n"):
            lines = []
            for line in filter(str.strip, block.split("\n")):
                if line.startswith("## "):
                    language = line.split()[1]
                else:
                    lines.append([cell.strip().replace("\\n", "\n") for cell in line.split(" | ")])
            if lines:
                yield language, lines


def rows(split: str) -> list[dict[str, Any]]:
    files = sorted((DATA / split).glob("*.pairs.jsonl"))
    return [json.loads(line) for path in files for line in path.read_bytes().splitlines()]


def families(split: str) -> list[Family]:
    return [Family(*block) for block in _blocks(split, "families.txt")]


def questions(split: str) -> list[tuple[str, str]]:
    """Unrelated questions, each with its language."""
    blocks = _blocks(split, "questions.txt")
    return [(text, language) for language, lines in blocks for line in lines for text in line]


def phrases(kind: str) -> dict[str, list[str]]:
    """By language, the `asides`, `closings` or `placeholders` that training adds to its examples."""
    blocks = _blocks("train", f"{kind}.txt")
    return {language: [text for line in lines for text in line] for language, lines in blocks}


def question_pairs(split: str) -> list[Pair]:
    """A literal task's questions are left out: they mean the same, and only their answers differ."""
    asked = [row for row in rows(split) if row["kind"] != "literal"]
    return [Pair(row["a"], row["b"], row["same"], row.get("lang", "en")) for row in asked]


def answer_families(split: str) -> list[Family]:
    return [Family(language, lines[1:], lines[0][0]) for language, lines in _blocks(split, "answers.txt")]


def answer_pairs(split: str) -> list[Pair]:
    """A stored answer, and a fresh one to the question that it would have been served for.

    Literal tasks are left out. They get only exact hits, which are not audited.
    """
    both = [row for row in rows(split) if "answer_b" in row and row["kind"] != "literal"]
    return [Pair(row["answer_a"], row["answer_b"], row["same"], row["lang"], row["b"]) for row in both]


def exchanges(split: str) -> list[Exchange]:
    found = []
    for language, lines in _blocks(split, "exchanges.txt"):
        system = "".join(" | ".join(cells) for label, *cells in lines if label == "system")
        earlier = "\n".join(turn for label, *cells in lines if label == "earlier" for turn in cells)
        for label, question, *answer in lines:
            if label not in ("system", "earlier"):
                ask = Ask(system, Split("", question, ""), earlier)
                found.append(Exchange(language, ask, " | ".join(answer), Kind(label)))
    for row in rows(split):
        if "answer_a" in row:
            earlier = "\n".join(turn["content"] for turn in row.get("history", ()))
            ask = Ask(row["system"], Split("", row["a"], ""), earlier)
            kind = Kind.LITERAL if row["kind"] == "literal" else Kind.ANSWER
            found.append(Exchange(row["lang"], ask, row["answer_a"], kind))
    return found
