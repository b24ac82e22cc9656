"""Reads a question: its language, what is left once typing habits are set aside, and its terms."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from likewise.matching.vocabulary import chinese, courtesy, english, vietnamese

ENGLISH, CHINESE, VIETNAMESE = "English", "Chinese", "Vietnamese"
GRAMMAR = frozenset({"glue", "article", "role", "and", "ask", "not"})

_VOCABULARIES = {ENGLISH: english, CHINESE: chinese, VIETNAMESE: vietnamese}
_ENGLISH_MARKERS = frozenset(english.MARKERS.split())
_ENGLISH_COMMON = _ENGLISH_MARKERS | set(english.SHARED.split())
_VIETNAMESE_MARKERS = frozenset(vietnamese.MARKERS.split())
_FOREIGN = frozenset(courtesy.FOREIGN.split())

# NFKC would do, but it also turns x² into x2.
_NARROW = {0xFF01 + i: 0x21 + i for i in range(94)} | str.maketrans(
    {"‘": "'", "’": "'", "、": ",", "。": ".", "…": "."}
    | dict.fromkeys("“”„«»《》「」", '"')
    | dict.fromkeys("—–−", "-")
)
_HAN = "\u3400-\u9fff"
_SYLLABLES = f"{_HAN}\u3040-\u30ff"
_LETTER = rf"[^\W\d_{_SYLLABLES}]"
_TOKEN = rf"""
    `[^`]+` | (?<![\w-])--?[A-Za-z][A-Za-z-]* | (?<![\w.])\.[A-Za-z]+  # code, a flag, an extension
  | [A-Za-z][A-Za-z0-9]*(?:(?:[_/@\\]|::|\.(?=[a-z]))[A-Za-z0-9]+)+     # an identifier, a path
  | (?:(?<![\w.])\.)?\d+(?:[.,:/]\d+)*                                 # a number
  | (?<![A-Za-z])-(?=\ ?[\d(.]) | (?<=\d)[!'"] | !(?=[=a-z])           # a minus, a factorial, feet
  | (?<![A-Za-z])[Rr]e-{_LETTER}+ | {_LETTER}+(?:'{_LETTER}+)*         # a word; re-sign is not resign
  | (?<=[\ "'])[.;:?!]+(?=["']|\ \S) | (?<=["'])[,-](?=["'])           # a mark that is spoken of
  | [^\s.,;:?!'"¿¡-]
"""
_TONES = "\u0300\u0301\u0303\u0309\u0323"


class Term(NamedTuple):
    text: str
    """As typed."""
    kind: str
    """A kind of the vocabulary, or `number`, `symbol`, `name`, `acronym` or `word`."""
    sense: str
    """Equal for terms that say the same."""


@dataclass(frozen=True, slots=True)
class Wording:
    text: str
    """Without greetings and thanks."""
    language: str | None
    """None unless it is one in which the verifier has been measured."""
    tokens: tuple[str, ...]
    terms: tuple[Term, ...]
    content: tuple[str, ...]
    """The senses of the terms that are more than grammar."""


def plain(text: str) -> str:
    """One spelling for wide letters, curly quotes and accents."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).translate(_NARROW)


def phrases(listed: str) -> list[str]:
    return [" ".join(phrase.split()) for phrase in listed.split(",")]


@cache
def pattern(source: str, flags: int = re.IGNORECASE | re.VERBOSE) -> re.Pattern[str]:
    """Compiled on first use, which keeps importing fast."""
    return re.compile(source, flags)


def tokenize(text: str) -> list[str]:
    return pattern(_TOKEN, re.VERBOSE).findall(text)


@lru_cache(maxsize=2048)
def read(question: str) -> Wording:
    text = _without_courtesy(" ".join(plain(question).split()))
    tokens = tokenize(text)
    language = language_of(tokens)
    if language == VIETNAMESE:
        tokens = [part for token in tokens for part in vietnamese.SHORTHAND.get(token, token).split()]
    terms = tuple(_terms(text, tokens, language or ENGLISH))
    content = tuple(term.sense for term in terms if term.kind not in GRAMMAR)
    return Wording(text, language, tuple(tokens), terms, content)


def language_of(tokens: Sequence[str]) -> str | None:
    words = [token.lower() for token in tokens if token[0].isalpha()]
    letters = "".join(words)
    if han := "".join(pattern(f"[{_HAN}]+").findall(letters)):
        simplified = "?" not in han.encode("gb2312", "replace").decode("gb2312")
        latin = sum(word.isascii() for word in words)
        return CHINESE if simplified and len(han) + latin == len(words) and len(han) > latin else None
    if not _VIETNAMESE_MARKERS.isdisjoint(words) and pattern("[ơưđ\u1ea0-\u1ef9]|cách").search(letters):
        return VIETNAMESE
    common = sum(word in _ENGLISH_COMMON for word in words)
    foreign = sum(word in _FOREIGN or not word.isascii() for word in words)
    if _ENGLISH_MARKERS.isdisjoint(words) and common < 2:
        return None
    marked = not _ENGLISH_MARKERS.isdisjoint(words) or (not foreign and common * 3 >= len(words))
    return ENGLISH if marked and common * 6 >= len(words) and common > 2 * foreign else None


@cache
def _courtesies() -> tuple[re.Pattern[str], re.Pattern[str]]:
    def any_of(listed: str, step: int = 1) -> str:
        return "|".join(re.escape(p[::step]) for p in sorted(phrases(listed), key=len, reverse=True))

    gap = f"[ ,.:!?~{courtesy.SMILES}-]"
    edge = rf"(?:(?<=[{_SYLLABLES}])|(?![\w']))"
    starts = "|".join(courtesy.QUESTION_STARTS.split())
    pause = rf"(?=[,.:!~]|\ -|\ ?[{_SYLLABLES}{courtesy.SMILES}]|\ (?:{starts}|{any_of(courtesy.OPENERS)})\b)"
    opening = rf"(?:(?:(?:{any_of(courtesy.OPENERS)}){edge}|(?:{any_of(courtesy.GREETINGS)}){pause}){gap}*)*"
    # Matched against the reversed text, so that it is anchored.
    closing = rf"(?:\)-?:|[ ~{courtesy.SMILES}]|[.!?]*(?:{any_of(courtesy.CLOSERS, -1)}){edge},?)*"
    return re.compile(opening, re.IGNORECASE), re.compile(closing, re.IGNORECASE)


def _without_courtesy(text: str) -> str:
    opening, closing = _courtesies()
    core = opening.sub("", closing.sub("", text[::-1], 1)[::-1], 1)
    # In "hello" or "no thanks", the courtesy is the message.
    return core if len(tokenize(core)) > 2 else text


@lru_cache(maxsize=8192)
def stem(word: str, language: str) -> str:
    word = word.lower()
    if language == VIETNAMESE:
        # The tone may sit on either vowel (hóa, hoá), and i and y are one after a consonant (lí, lý).
        letters = unicodedata.normalize("NFD", word)
        tone = "".join(mark for mark in letters if mark in _TONES)
        bare = letters.replace(tone, "") if tone else letters
        return pattern("^([hklmst]|qu)y$").sub(r"\1i", bare) + tone
    word = pattern("(?<=...)(?:ies|ied)$").sub("y", word.removesuffix("'s"))
    word = pattern("(?<=...)(?<![su])s$").sub("", word)
    word = pattern("(?<=...)(?:ing|ed|e)$").sub("", word)
    return pattern(r"(?<=..)([^s])\1$").sub(r"\1", word)


@cache
def _lexicon(language: str) -> tuple[dict[tuple[str, ...], tuple[str, str]], dict[str, int]]:
    """Each known phrase with its kind and sense, and the longest phrase that begins with each word."""
    vocabulary = _VOCABULARIES[language]
    senses = [("number", value, listed) for value, listed in vocabulary.NUMBERS.items()] + [
        (kind, phrases(listed)[0], listed)
        for kind, members in vocabulary.TERMS.items()
        for listed in members.split("|")
    ]
    known: dict[tuple[str, ...], tuple[str, str]] = {}
    longest: dict[str, int] = {}
    for kind, sense, listed in senses:
        for phrase in phrases(listed):
            words = tokenize(phrase)
            # Grammar is not inflected: "notes" is no form of "not", nor "cane" of "can".
            exact = language == ENGLISH and (kind in GRAMMAR or kind == "number")
            key = tuple(f"={word}" if exact else stem(word, language) for word in words)
            known.setdefault(key, (kind, sense))
            longest[key[0]] = max(longest.get(key[0], 0), len(key))
    return known, longest


def _terms(text: str, tokens: list[str], language: str) -> Iterator[Term]:
    known, longest = _lexicon(language)
    stems = tuple(stem(token, language) for token in tokens)
    spellings = tuple(f"={token.lower().removesuffix(chr(39) + 's')}" for token in tokens)
    # Capitals mark names only where they are not everywhere.
    cased = sum(token[0].islower() for token in tokens) * 4 >= len(tokens)
    openers = set(pattern(r"(?:^|[.?!:]\ )\W*(\w+)").findall(text))
    at = 0
    while at < len(tokens):
        token = tokens[at]
        found = [
            (size, known[keys[at : at + size]])
            for keys in (spellings, stems)
            for size in range(min(longest.get(keys[at], 0), len(tokens) - at), 0, -1)
            if keys[at : at + size] in known
        ]
        size, meaning = max(found, key=lambda match: match[0]) if found else (1, None)
        if cased and size == 1 and token.isupper() and len(token) > 1 and meaning and meaning[0] in GRAMMAR:
            meaning = "name", token  # US, IT, WHO
        if meaning is None:
            meaning = _unlisted(token, stems[at], language, cased and token not in openers)
        elif meaning[0] == "not" and language == VIETNAMESE and _ends_clause(text, token):
            meaning = "glue", "?"  # "có ... không?" is how a question is put
        yield Term(("" if language == CHINESE else " ").join(tokens[at : at + size]), *meaning)
        at += size


def _ends_clause(text: str, word: str) -> bool:
    return not pattern(r"(?:không|ko|chưa)\ \w").search(text) and word.lower() in ("không", "chưa")


def _unlisted(token: str, stemmed: str, language: str, may_be_name: bool) -> tuple[str, str]:
    if token[-1].isdigit() and not token[0].isalpha():
        grouped = language != VIETNAMESE and pattern(r"\d{1,3}(,\d{3})+(\.\d+)?").fullmatch(token)
        return "number", token.replace(",", "") if grouped else token
    if not token.replace("'", "").replace("re-", "").isalpha() or token[0] == "-":
        return "symbol", token
    if language == CHINESE and token.isascii():
        return "name", stemmed
    if may_be_name and not token.islower() and token.lower() != token:
        return "acronym" if token.removesuffix("s").isupper() and len(token) > 1 else "name", stemmed
    return "word", stemmed
