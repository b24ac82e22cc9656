"""Finds the question where a policy says it is."""

import re
from functools import lru_cache

import msgspec

from likewise.fields import JSON_PATH_STEP
from likewise.matching.patterns import pattern
from likewise.matching.template import MAX_QUESTION_BYTES, Split, split
from likewise.policy import Question
from likewise.regex import compiled

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ARRAY = msgspec.json.Decoder(list[msgspec.Raw])
_TEXT = msgspec.json.Decoder(str)
_MOST_COPIES = 16


def locate(text: str, question: Question) -> Split | None:
    """None if the message does not fit, which leaves it to identical requests."""
    if question.json_path:
        found = _by_path(text, _steps(question.json_path))
    elif question.pattern:
        found = _by_pattern(text, question.pattern)
    else:
        return split(text)
    if found is None or len(found.question.encode(errors="replace")) > MAX_QUESTION_BYTES:
        return None
    return found if pattern(r"\w").search(found.question) else None


def _by_pattern(text: str, source: str) -> Split | None:
    if (span := compiled(source).span(text, "question")) is None:
        return None
    start, end = span
    return Split(text[:start], text[start:end].strip(), text[end:])


@lru_cache(maxsize=128)
def _steps(path: str) -> list[str | int]:
    return [
        int(index) if index else name or quoted for name, quoted, index in re.findall(JSON_PATH_STEP, path)
    ]


def _value(text: str, steps: list[str | int]) -> bytes:
    """As it is written, escapes and all."""
    value = msgspec.Raw(text)
    for step in steps:
        value = _ARRAY.decode(value)[step] if isinstance(step, int) else _OBJECT.decode(value)[step]
    return bytes(value)


def _by_path(text: str, steps: list[str | int]) -> Split | None:
    try:
        written = _value(text, steps).decode()
        question = _TEXT.decode(written)
    except (ValueError, LookupError, RecursionError):
        return None
    # The parser gives no positions. Of equal strings, the question is the one whose loss the path notices.
    copies = [match.span() for match in re.finditer(_STRING, text) if match[0] == written]
    for start, end in copies[-_MOST_COPIES:]:
        before, after = text[: start + 1], text[end - 1 :]
        try:
            if _value(before + after, steps) == b'""':
                return Split(before, question.strip(), after)
        except LookupError:
            continue  # That copy was a key on the path.
    return None
