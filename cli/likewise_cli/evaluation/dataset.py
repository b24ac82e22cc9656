"""What a file holds: labelled pairs, or requests with their answers."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from likewise.dialects.base import MALFORMED, Call, Json, Summary, Turn, Usage
from likewise.dialects.chat import Chat
from likewise.errors import ConfigError
from likewise_cli.evaluation.table import COLUMNS, Row, rows
from likewise_cli.terminal import harmless

MAX_BYTES = 128 << 20
MAX_ROWS = 50_000

# With the words in which spreadsheets in other languages save TRUE and FALSE.
_SAME = "true t yes y 1 1.0 same match duplicate wahr vrai verdadero vero verdadeiro waar"
_DIFFERENT = "false f no n 0 0.0 different trap falsch faux falso onwaar"
_LABELS = dict.fromkeys(_SAME.split(), True) | dict.fromkeys(_DIFFERENT.split(), False)


@dataclass(frozen=True, slots=True)
class Pair:
    where: str
    a: str
    b: str
    same: bool
    system: str
    answer: str


@dataclass(frozen=True, slots=True)
class Exchange:
    where: str
    call: Call
    turn: Turn
    reply: Summary
    is_label: bool


@dataclass(slots=True)
class Dataset:
    pairs: list[Pair] = field(default_factory=list)
    log: list[Exchange] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    sampled: bool = False
    """Written by `likewise sample`, so every pair was a hit under the settings of that time."""


def load(path: Path) -> Dataset:
    try:
        with path.open("rb") as file:
            return parse(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise ConfigError(f"{path}: cannot read the file ({error.strerror})") from error
    except ConfigError as error:
        raise ConfigError(harmless(f"{path}: {error}")) from error


def parse(data: bytes) -> Dataset:
    if len(data) > MAX_BYTES:
        raise ConfigError(f"the file is larger than {MAX_BYTES >> 20} MiB; give a part of it")
    found = list(islice(rows(data), MAX_ROWS + 1))
    if len(found) > MAX_ROWS:
        raise ConfigError(f"the file has more than {MAX_ROWS:,} rows; give a part of it")
    if not found:
        raise ConfigError("the file has no rows; add some")
    dataset = _pairs(found) if found[0][1].keys() & {"a", "b"} else _log(found)
    if not (dataset.pairs or dataset.log):
        skipped = ", ".join(f"{count} {why}" for why, count in dataset.skipped.items())
        raise ConfigError(f"no row can be used ({skipped}); fill in `same` for pairs, or the log's answers")
    return dataset


def _text(where: str, row: dict[str, Any], name: str, *, needed: bool = False) -> str:
    value = row.get(name)
    if isinstance(value, dict | list):
        raise ConfigError(f"{where}: `{name}` is not text; write it as a string")
    text = "" if value is None else str(value)
    if needed and not text.strip():
        raise ConfigError(f"{where} has no `{name}`; fill it in or remove the row")
    return text


def _pairs(found: list[Row]) -> Dataset:
    names = {name for _, row in found for name in row}
    column = next((name for name in ("same", "label") if name in names), None)
    if column is None:
        raise ConfigError("the pairs have no labels; add a column `same` with true or false")
    dataset = Dataset(sampled="finding" in names)
    seen: dict[tuple[str, str, str], Pair] = {}
    for where, row in found:
        a, b = (_text(where, row, name, needed=True) for name in "ab")
        label = _text(where, row, column).strip()
        if not label:
            dataset.skipped["unlabelled"] += 1
            continue
        if (same := _LABELS.get(label.lower())) is None:
            raise ConfigError(
                f"{where}: the label {label[:24]!r} is unclear; "
                "write true if one answer serves both, false if not, or leave it empty"
            )
        pair = Pair(where, a, b, same, _text(where, row, "system"), _text(where, row, "answer_a"))
        first = seen.setdefault((a, b, pair.system), pair)
        if first.same != same:
            raise ConfigError(
                f"{where} says {label!r} of the pair that {first.where} labels otherwise; keep one"
            )
        # Neither is evidence about matching by meaning, and both would narrow the intervals.
        if a == b or first is not pair:
            dataset.skipped["with identical prompts" if a == b else "repeated"] += 1
        else:
            dataset.pairs.append(pair)
    return dataset


def _log(found: list[Row]) -> Dataset:
    dataset, chat = Dataset(), Chat()
    for where, row in found:
        column = "answer" if "answer" in row else "label"
        try:
            body, answer = _request(where, row), row.get(column)
            if answer is None and body["messages"][-1]["role"] == "assistant":
                body, answer = {**body, "messages": body["messages"][:-1]}, body["messages"][-1]["content"]
            call = chat.read("", body)
            turn, reply = chat.turn(call), _reply(chat, answer)
        except MALFORMED as error:
            raise ConfigError(
                f"{where} is no Chat Completions exchange; "
                "give `request` with `messages`, and `response` with `choices` or as text"
            ) from error
        if reply and reply.complete:
            dataset.log.append(Exchange(where, call, turn, reply, "answer" not in row and "label" in row))
        else:
            dataset.skipped["without a complete answer"] += 1
    return dataset


def _request(where: str, row: dict[str, Any]) -> Json:
    if "request" in row:
        body: Json = row["request"].get("body", row["request"])
        return body
    if "prompt" not in row:
        raise ConfigError(f"{where} has no prompt; {COLUMNS}")
    system = [{"role": "system", "content": text}] if (text := _text(where, row, "system")) else []
    return {"messages": [*system, {"role": "user", "content": _text(where, row, "prompt", needed=True)}]}


def _reply(chat: Chat, answer: Any) -> Summary | None:
    if isinstance(answer, dict):
        reply = answer.get("body", answer)
        return None if reply.get("error") else chat.summarize(reply)
    if isinstance(answer, list):
        raise TypeError("a list is no reply")
    text = "" if answer is None else str(answer).strip()
    return Summary(complete=bool(text), text=text, calls_tools=False, bound_to_wording=False, usage=Usage())
