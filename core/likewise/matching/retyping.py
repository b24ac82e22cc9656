"""Recognises one question typed twice. This needs no model, so it holds in every language."""

import unicodedata

from likewise.matching.wording import ENGLISH, VIETNAMESE, Wording, pattern, spell_out, stem, tokenize

# With fewer words around them, words that lack their accents cannot be told apart.
_WORDS_TO_DROP_ACCENTS = 7


def is_retyped(a: Wording, b: Wording) -> bool:
    """True if only case, punctuation, width, spelling habits or courtesies differ."""
    if len(a.tokens) <= 2 and a.text.endswith("?") != b.text.endswith("?"):
        return False  # "Sure?" is not "Sure."
    if a.differs_verbatim(b):
        return False
    careful = bool(a.code) or all(w.text[0].isupper() and not _shouts(w) for w in (a, b))
    readings = [(a.tokens, b.tokens)]
    if "-" in a.text or "-" in b.text:
        readings.append((_unhyphenated(a), _unhyphenated(b)))
    return _lacks_accents(a, b) or any(
        len(ours) == len(theirs)
        and all(
            _same_word(x, y, case_counts=careful and at > 0, language=a.language or b.language)
            for at, (x, y) in enumerate(zip(ours, theirs, strict=True))
        )
        for ours, theirs in readings
    )


def is_slip(x: str, y: str) -> bool:
    """True if one slip of the fingers turns one word into the other. Both may still be real words."""
    short, long = sorted((x, y), key=len)
    at = next((i for i, (p, q) in enumerate(zip(short, long, strict=False)) if p != q), len(short))
    if len(short) == len(long):
        return (
            at > 0
            and len(short) > 3
            and short[at : at + 2] == long[at : at + 2][::-1]
            and short[at + 2 :] == long[at + 2 :]
        )
    return 0 < at < len(short) and len(short) > 3 and short[at:] == long[at + 1 :]


def _shouts(wording: Wording) -> bool:
    return not any(token[0].islower() for token in wording.tokens)


def _unhyphenated(wording: Wording) -> tuple[str, ...]:
    return spell_out(
        tokenize(pattern(r"(?<=[a-z]{2})(?<!\bre)-(?=[a-z]{2})|(?<=\be)-").sub("", wording.text)),
        wording.language,
    )


def _same_word(x: str, y: str, *, case_counts: bool, language: str | None) -> bool:
    if x == y:
        return True
    x, y = x.replace("'", ""), y.replace("'", "")
    if not (x.isalpha() and y.isalpha()):
        return False  # -r is not -R
    if x != y and x.lower() == y.lower():
        # Someone who uses capitals means them (turkey, Turkey), and Mb is never MB.
        unit = len(x) == 2 and not (x.islower() or y.islower()) and stem(x, ENGLISH)[1] in "bwvajmlg"
        return not unit and (not case_counts or x.lower() == "i")
    if language is None or language == ENGLISH:
        return x == y
    # A long Latin word among syllables is a borrowed name, and two swapped letters make no other one.
    borrowed = len(x) == len(y) > 7 and x.isascii() and is_slip(x.lower(), y.lower())
    return borrowed or stem(x, VIETNAMESE) == stem(y, VIETNAMESE)


def _lacks_accents(a: Wording, b: Wording) -> bool:
    if a.text.isascii() == b.text.isascii() or not len(a.tokens) == len(b.tokens) >= _WORDS_TO_DROP_ACCENTS:
        return False
    bare, full = (a, b) if a.text.isascii() else (b, a)
    stripped = unicodedata.normalize("NFD", " ".join(full.tokens).lower().replace("đ", "d"))
    habit = sum(not token.isascii() for token in full.tokens) > 1
    return habit and pattern("[\u0300-\u036f]").sub("", stripped) == " ".join(bare.tokens).lower()
