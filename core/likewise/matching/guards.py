"""Differences that a model cannot see well, and that a rule can state for any language.

Each guard returns what it found, or None. Guards only refuse: passing them all proves nothing.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from itertools import product

from likewise.matching.patterns import UNSPACED, normalized, pattern, plain
from likewise.matching.retyping import without_courtesies

NUMBER = r"\d+(?:[.,:]\d+)*"
# A dot before three digits stays, since 1.250 mg is not 1250 mg.
_NEEDLESS = r"(?<!^0),(?=\d{3}(?!\d)) | [.,:]00$ | ^0(?=\d)"
_WORD = rf"[^\W\d_{UNSPACED}]+"
_QUOTED = r""" "([^"]+)" | `([^`]+)` | (?<!\w)'([^']+)'(?!\w) """
_ARITHMETIC = r"[-(]*\d[\d.]*\)*(?:\ ?[-+*/^×÷]\ ?[-(]*\d[\d.]*\)*)*"
_CODE = r"[=\[\]{}|\\<>\x00-\x08] | \$[a-z(] | && | [a-z.]\* | \w\(\S | \A--?[a-z] | %[a-z]"
# A term with the signs that belong to it, as in AB-, C++, -12, 5! or re-sign.
_SIGNED = r"(?<![a-z0-9])(?:(?<![\w)])[-+.#]|re-)?[a-z0-9]+(?:[-+#*]+(?![a-z0-9(])|(?<=\d)!)?"
_LONG_PROBLEM = 80
"""Characters from which a question with several numbers counts as a word problem."""


class _Terms:
    """What the guards compare of one question."""

    def __init__(self, question: str) -> None:
        self.text = text = without_courtesies(question)
        self.numbers = numbers_in(text)
        self.words = pattern(_WORD).findall(text)
        self.small = {word.lower() for word in self.words}
        self.quoted = {"".join(parts) for parts in pattern(_QUOTED).findall(plain(question))}
        self.signs = {char for char in text if unicodedata.category(char) in ("Sm", "Sc", "So", "No")}
        self.signed = set(pattern(_SIGNED).findall(text.lower()))
        self.raised = {term for term in pattern(r"\w+").findall(text.lower()) if self.signs & {*term}}
        sums = [each.replace(" ", "").rstrip(".") for each in pattern(_ARITHMETIC).findall(text)]
        self.code = {part.strip("`\"'").rstrip("?.,") for part in text.split() if pattern(_CODE).search(part)}
        self.code |= {each for each in sums if pattern(r".[+*/^×÷]").search(each)}


_read = lru_cache(maxsize=1024)(_Terms)


def objection(a: str, b: str) -> str | None:
    """The first reason why one answer may not serve both questions."""
    ours, theirs = _read(a), _read(b)
    return next(filter(None, (guard(ours, theirs) for guard in _GUARDS)), None)


def adds_a_sentence(a: str, b: str) -> bool:
    """For a judge, which such a sentence could talk into a verdict."""
    ours, theirs = (len(pattern(r"[.?!؟।]\ ?(?=[^\W\d])").findall(_read(text).text)) for text in (a, b))
    return ours != theirs


def numbers_in(text: str) -> list[str]:
    """In one spelling: Western digits, with no thousands separators and no zeros that say nothing."""
    found = (re.sub(r"\d", lambda digit: str(int(digit[0])), each) for each in pattern(NUMBER).findall(text))
    return [pattern(_NEEDLESS).sub("", each).replace(",", ".") for each in found]


def _each_has_its_own(what: str, ours: Collection[str], theirs: Collection[str]) -> str | None:
    """What only one side has may be background, or be said in words on the other. The verifier decides."""
    mine, others = Counter(ours) - Counter(theirs), Counter(theirs) - Counter(ours)
    return f"{what}: {' '.join(sorted(mine))} against {' '.join(sorted(others))}" if mine and others else None


def _numbers(a: _Terms, b: _Terms) -> str | None:
    if a.numbers != b.numbers and a.words == b.words:
        return f"numbers: {' '.join(a.numbers) or 'none'} against {' '.join(b.numbers) or 'none'}"
    return _each_has_its_own("numbers", a.numbers, b.numbers)


def _word_problem(a: _Terms, b: _Terms) -> str | None:
    """In arithmetic every word is an operator."""
    both = all(len(each.numbers) > 1 and len(each.text) > _LONG_PROBLEM for each in (a, b))
    reworded = [*map(str.lower, a.words)] != [*map(str.lower, b.words)]
    return "a word problem in other words" if both and reworded else None


def _symbols(a: _Terms, b: _Terms) -> str | None:
    for x, y in product(a.signed - b.signed, b.signed - a.signed):
        if pattern(r"\W").sub("", x) == pattern(r"\W").sub("", y):
            return f"symbols: {x} against {y}"
    # A tokenizer reads 10² as 102.
    for term, other in [(term, y) for x, y in ((a, b), (b, a)) for term in x.raised - y.raised]:
        if (flat := normalized("NFKC", term)) in other.signed:
            return f"symbols: {term} against {flat}"
    return _each_has_its_own("symbols", a.signs, b.signs)


def _verbatim(a: _Terms, b: _Terms) -> str | None:
    """Case and spacing count in these."""
    return _each_has_its_own("code", a.code, b.code) or _each_has_its_own("quotations", a.quoted, b.quoted)


def _capitals(a: _Terms, b: _Terms) -> str | None:
    """Mb is never MB. Elsewhere a capital counts where nothing else differs and both writers meant theirs."""
    units = [set(pattern(r"\d\ ?([kKmMGT][A-Za-z])\b", re.VERBOSE).findall(each.text)) for each in (a, b)]
    for x, y in product(*units):
        if (
            x != y
            and x.lower() == y.lower()
            and not ((x.islower() and y.isupper()) or (y.islower() and x.isupper()))
        ):
            return f"capitals: {x} against {y}"
    if [*map(str.lower, a.words)] != [*map(str.lower, b.words)]:
        return None
    # Whole texts in one case are a habit, though not where two that begin alike differ further on.
    habits = [str.isupper, str.istitle, *[str.islower] * (a.text[:1] != b.text[:1])]
    if any(habit(each.text) for habit in habits for each in (a, b)):
        return None
    changed = ((x, y) for x, y in zip(a.words[1:], b.words[1:], strict=True) if x != y and x not in "iI")
    return next((f"capitals: {x} against {y}" for x, y in changed), None)


def _look_alikes(a: _Terms, b: _Terms) -> str | None:
    """Sulfate and sulfite, or hydroxyzine and hydralazine. A word's last letters are often only grammar."""
    for x, y in product(a.small - b.small, b.small - a.small):
        if len(x) == len(y) > 5 and x[:2] == y[:2] and x[-2:] == y[-2:] and sorted(x) != sorted(y):
            # Accents are often left out.
            apart = sum(p.isascii() == q.isascii() for p, q in zip(x, y, strict=True) if p != q)
            # One letter in a long word is nearly always a typo, and the verifier sees the exceptions.
            if apart == 1 if len(x) < 10 else apart > 1 and x[:4] == y[:4] and x[-3:] == y[-3:]:
                return f"look-alike terms: {x} against {y}"
    return None


_GUARDS = (_numbers, _word_problem, _symbols, _verbatim, _capitals, _look_alikes)
