"""Finds what an answer has taken from its own question, and the next asker has not said.

The classifier finds circumstances ("Sorry about your mother"), but reads only parts of a long answer and
none of its reasoning. These rules read all of both.
"""

import re

from likewise.matching.exchange import Ask, final_answer
from likewise.matching.guards import numbers_in
from likewise.matching.patterns import UNSPACED, pattern, plain

_WORD = rf"[^\W\d_{UNSPACED}]{{2,}}"
_LONGEST_READ, _LONGEST_SHARED = 64_000, 4000


def trace(stored: str, answer: str, ask: Ask, language: str | None, reasoning: str = "") -> str | None:
    """`stored`, `answer` and `reasoning` are the entry's. What the new request says anywhere is no trace."""
    stored, answer = plain(stored), plain(answer[:_LONGEST_READ])
    known = plain(f"{ask.split.question}\n{ask.system[:_LONGEST_SHARED]}\n{ask.earlier}").lower()
    if (final := final_answer(answer)) != answer.strip():
        reasoning += answer.replace(final, "")
    whole = f"{final}\n{plain(reasoning[:_LONGEST_READ])}"
    found = _number(stored, whole, known) or _name(stored, whole, known, language)
    found = found or (reasoning and _background(stored, reasoning[:_LONGEST_READ].lower(), known))
    return f"the answer repeats the first asker's {found}" if found else None


def _number(stored: str, answer: str, known: str) -> str | None:
    numbers = {number for number in numbers_in(stored) if len(number) > 1}
    if not numbers:
        return None
    return min(numbers.intersection(numbers_in(answer)).difference(numbers_in(known)), default=None)


def _name(stored: str, answer: str, known: str, language: str | None) -> str | None:
    # Capitals inside a sentence mark names, but in German also every noun. An acronym is seldom a person's.
    inside = (
        pattern(rf"(?<=[\w,]\ ){_WORD}").findall(stored) if language != "de" and not stored.istitle() else ()
    )
    names = {word for word in inside if word[0].isupper() and not word.isupper()}
    words: list[str] = pattern(_WORD).findall(stored)
    for typed in dict.fromkeys(words):
        word = typed if typed in names else typed.title()
        if word in answer and not re.search(rf"\b{word.lower()}s?\b", known):
            # A name that was typed in small letters shows where the answer addresses its owner.
            addressed = rf"(?:\A\w+(?: \w+)?,? |, ){word}(?:!|[,.]\s+(?![a-z]*\s*[A-Z]\w*[,.]))"
            greeted = rf"\A(?:{word}[,!]|\w+ {word},\s*\n)"
            if re.search(rf"\b{word}\b" if typed in names else f"{addressed}|{greeted}", answer):
                return word
    return None


def _background(stored: str, reasoning: str, known: str) -> str | None:
    """Reasoning restates its question, and any word of that may be personal."""
    found = pattern(rf"[^\W\d_{UNSPACED}]{{4,}}|[{UNSPACED}]{{2}}|(?-i:\b[A-Z]{{2,3}}\b)").findall(stored)
    words = map(str.lower, found)
    return next(
        (f'"{word}" in its reasoning' for word in words if word in reasoning and word not in known), None
    )
