"""Finds the part of a message that varies.

All that is not the question must match exactly, so a poor split can lose a hit but not cause a wrong one.
"""

import re
from dataclasses import dataclass

from likewise.matching.patterns import pattern
from likewise.matching.retyping import without_courtesies

# About the embedder's window of 128 tokens, in UTF-8 so that it also fits Chinese.
MAX_QUESTION_BYTES = 480
# A question sits near one end of a message, so the middle of a long one is never read.
_REACH = 4000

_NAMES = r"(?:(?:user|customer)(?:'s)?[ _-]?)?(?:question|query)|(?:user|customer)[ _-]?(?:input|message)"
_JSON = rf'"(?:{_NAMES}|q|prompt|message)"\s{{0,40}}:\s{{0,40}}"((?:[^"\\]|\\.)*+)"'
_TAG = rf"<({_NAMES})>([^<]*)</\1>"
_LABELS = rf"""{_NAMES}|q|user|human|customer|问题|用户问题|提问|問題|質問|질문|câu\ hỏi
    |pregunta|pergunta|frage|domanda|вопрос"""
_LABEL = rf"""
    (?:^|(?<=[.。]\ )|(?<=。)) [\#*\ ]{{0,6}} (?:{_LABELS}) (?:\*{{0,2}}\ ?[:：]\*{{0,2}}|\ ?\r?$) \s{{0,8}}
    (\S.*?(?:\n(?![^\n]{{0,24}}[:：]|\s|[\#<`-]).+?)*?)
    (?=\ (?:helpful\ )?answer:|\s{{0,8}}\Z|\r?\n(?:[^\n]{{0,24}}[:：]|\s|[\#<`-]))
"""
_QUESTION_MARKS = ("?", "？", "؟")


@dataclass(frozen=True, slots=True)
class Split:
    before: str
    question: str
    after: str


def split(text: str) -> Split | None:
    """The question in a message, or None if there is no clear one that the models can read."""
    if text.lstrip()[:1] in ("{", "[") and text.rstrip()[-1:] in ("}", "]"):
        found = _near_an_end(_JSON, text)
        # The models would read an escape as text.
        span = found[0] if len(found) == 1 and "\\" not in text[slice(*found[0])] else None
    else:
        span = _marked(text) or _unmarked(text)
    if span is None:
        return None
    raw = text[slice(*span)]
    question = raw.strip()
    start = span[1] - len(raw.lstrip())
    if not _fits(question) or text.count("```", 0, start) % 2 or not pattern(r"\w").search(question):
        return None
    before, after = text[:start], text[start + len(question) :]
    # Stray spaces, a greeting and thanks are no template.
    bare = (before or after) and _fits(text) and without_courtesies(text) == without_courtesies(question)
    return Split("", text, "") if bare else Split(before, question, after)


def _fits(text: str) -> bool:
    return len(text) <= MAX_QUESTION_BYTES and len(text.encode(errors="replace")) <= MAX_QUESTION_BYTES


def _near_an_end(source: str, text: str) -> list[tuple[int, int]]:
    """The spans of the last group of each match."""
    finder = pattern(source, re.IGNORECASE | re.VERBOSE | re.MULTILINE)
    ends = [(0, len(text))] if len(text) <= 2 * _REACH else [(0, _REACH), (len(text) - _REACH, len(text))]
    return [
        match.span(finder.groups)
        for start, end in ends
        for match in finder.finditer(text, start, end)
        if match.end() < end or end == len(text)
    ]


def _marked(text: str) -> tuple[int, int] | None:
    """The last question that a tag or a label points to."""
    if "</" in text and (tagged := _near_an_end(_TAG, text)):
        return tagged[-1]
    if (":" in text or "：" in text or "\n" in text) and (labelled := _near_an_end(_LABEL, text)):
        # Retrieved passages have labelled questions too, and the real one comes after them.
        rest = text[labelled[-1][1] :].rstrip()
        return None if rest.endswith(_QUESTION_MARKS) else labelled[-1]
    return None


def _unmarked(text: str) -> tuple[int, int] | None:
    end = len(text.rstrip())
    if "\n" not in text[:end].lstrip() and _fits(text[:end].lstrip()):
        return 0, end
    tail = max(0, end - _REACH)
    lines = [match.span() for match in pattern(r"\S[^\n]*").finditer(text, tail, end)]
    first = pattern(r"\S[^\n]*").search(text, 0, _REACH)
    if not lines:
        return None
    # A signature or a last instruction may follow the question, and passages may follow an opening one.
    places = [*reversed(lines[-3:]), *([first.span()] if first else [])]
    start, end = next((s for s in places if text[slice(*s)].rstrip().endswith(_QUESTION_MARKS)), lines[-1])
    if _fits(text[start:end]):
        return start, end
    stops = pattern(r"""[.!?]["')]?\s+(?=\S)|[。！？](?=\S)""").finditer(text, start, end)
    last = max((stop.end() for stop in stops), default=None)
    return None if last is None else (last, end)
