"""Finds the part of a message that varies."""

from dataclasses import dataclass

MAX_QUESTION = 400


@dataclass(frozen=True, slots=True)
class Split:
    before: str
    question: str
    after: str


def split(text: str) -> Split | None:
    body = text.rstrip()
    question = (body if len(body) <= MAX_QUESTION else body.rpartition("\n")[2]).lstrip()
    if not 0 < len(question) <= MAX_QUESTION:
        return None
    return Split(body[: -len(question)], question, text[len(body) :])
