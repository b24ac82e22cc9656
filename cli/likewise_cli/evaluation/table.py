"""Rows under known names, from CSV, JSON Lines or a JSON array."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec

from likewise.errors import ConfigError

Row = tuple[str, dict[str, Any]]
"""Where it stands, such as "line 3", and its values."""

_TITLE_ROWS = 20
# Read with another separator than it was written with, a file's quotes hold no cell together.
_CELL_START = r"(?<![^;\t\r\n])"
_FORMULA = r"""(?=[\s"]*[=+\-@'])"""
_PROMPT = "prompt question query text sentence input"
_ANSWER = "answer response completion output reply"


def _numbered(stems: str, *ends: str) -> str:
    return " ".join(stem + end for stem in stems.split() for end in ends)


_SPELLINGS = {
    "a": f"a q1 first left stored cached original storedprompt {_numbered(_PROMPT, 'a', '1')}",
    "b": f"b q2 second right asked new newprompt {_numbered(_PROMPT, 'b', '2')}",
    "same": "same issame sameanswer match ismatch duplicate isduplicate equivalent paraphrase isparaphrase",
    "label": "label class intent category",
    "system": "system systemprompt systemmessage instructions",
    "answer_a": f"storedanswer {_numbered(_ANSWER, 'a', '1')}",
    "finding": "finding",
    "prompt": _PROMPT,
    "answer": f"{_ANSWER} responsebody",
    "request": "request requestbody body",
    "messages": "messages",
}
_NAMES = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
COLUMNS = "name the columns `a`, `b` and `same` for pairs, or `prompt` and `answer` for a log"


def rows(data: bytes) -> Iterator[Row]:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"line {line} is not UTF-8 text; save the file as CSV UTF-8") from error
    if not text.strip():
        raise ConfigError(f"the file is empty; {COLUMNS}")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _json_rows(text) if re.match(r"\s*(\{|\[\s*[\[{\]])", text) else _csv_rows(text)


def _name(title: str) -> str | None:
    return _NAMES.get(re.sub(r"[\W_]", "", title.lower()))


def _columns(where: str, titles: Iterable[str]) -> dict[str, str]:
    """The title under which each known name stands."""
    found: dict[str, str] = {}
    for title in titles:
        if (name := _name(title)) in found:
            raise ConfigError(f"{where}: {found[name]!r} and {title!r} could both be `{name}`; rename one")
        if name:
            found[name] = title
    return found


def _json_rows(text: str) -> Iterator[Row]:
    for where, value in _json_values(text):
        if not isinstance(value, dict):
            raise ConfigError(f"{where} is not an object; write each row as {{...}} and {COLUMNS}")
        row = {name: value[title] for name, title in _columns(where, value).items()}
        if "messages" in row:
            row.setdefault("request", {key: each for key, each in value.items() if _name(key) != "answer"})
        yield where, row


def _json_values(text: str) -> Iterator[tuple[str, object]]:
    if text.lstrip().startswith("["):
        items = _decode("the array", text, "mend it, or write one object on each line")
        yield from ((f"item {number}", item) for number, item in enumerate(items, 1))
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"line {number}", _decode(f"line {number}", line, "write one whole object on each line")


def _decode(where: str, text: str, mend: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ConfigError(f"{where} is not valid JSON ({error}); {mend}") from error


def _is_header(cells: list[str]) -> bool:
    names = set(map(_name, cells))
    return {"a", "b"} <= names or ("prompt" in names and not names.isdisjoint({"answer", "label"}))


def _separator(text: str) -> str:
    tried: list[tuple[int, list[str]]] = []
    for separator in ",;\t|":
        with suppress(csv.Error):
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for cells in islice(reader, _TITLE_ROWS):
                if _is_header(cells):
                    return separator
                tried.append((reader.line_num, cells))
    for line, opening in enumerate(text.split("\n", _TITLE_ROWS)[:_TITLE_ROWS], 1):
        if re.match(r'[\s\[]*\{\s*"', opening):
            raise ConfigError(f"the JSON begins only at line {line}; remove what stands before it")
    line, cells = max(tried, key=lambda row: len(set(map(_name, row[1])) - {None}), default=(1, []))
    names = set(map(_name, cells))
    for has, lacks in (
        ("a", "b"),
        ("b", "a"),
        ("prompt", "answer"),
        ("answer", "prompt"),
        ("label", "prompt"),
    ):
        if has in names:
            raise ConfigError(f"line {line} has a column for `{has}` but none for `{lacks}`; {COLUMNS}")
    raise ConfigError(f"none of the first {_TITLE_ROWS} rows is a header with known names; {COLUMNS}")


def _csv_rows(text: str) -> Iterator[Row]:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    separator = _separator(text)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    header: list[str] = []
    places: dict[str, int] = {}
    line = 1
    try:
        for cells in reader:
            where, line = f"line {line}", reader.line_num + 1
            while cells and not cells[-1].strip():
                cells.pop()
            if not header and _is_header(cells):
                header = cells
                places = {name: header.index(title) for name, title in _columns(where, header).items()}
            elif header and len(cells) > len(header):
                raise ConfigError(
                    f"{where} has {len(cells)} cells under {len(header)} column names; "
                    f"put double quotes around text that holds {separator!r}, or name every column"
                )
            elif header and cells and cells != header:
                cells += [""] * (len(header) - len(cells))
                yield where, {name: _unguarded(cells[place]) for name, place in places.items()}
    except csv.Error as error:
        raise ConfigError(
            f'line {line} has a quote that does not close at the end of its cell; write " in a cell as ""'
        ) from error


def guarded(cell: object) -> object:
    """Puts an apostrophe wherever a spreadsheet might begin a cell and read a formula."""
    return re.sub(_CELL_START + _FORMULA, "'", cell) if isinstance(cell, str) else cell


def _unguarded(cell: str) -> str:
    return re.sub(f"{_CELL_START}'{_FORMULA}", "", cell)
