"""Regular expressions and word lists, and the forms of text in which they are searched."""

import re
import unicodedata
from functools import cache
from typing import Literal

UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""The scripts that are written without spaces, as a character class."""
# NFKC would do, but it also turns x² into x2.
_NARROW = {0xFF01 + i: 0x21 + i for i in range(94)} | str.maketrans(
    {"‘": "'", "’": "'", "、": ",", "。": ".", "…": "."}
    | dict.fromkeys("“”„«»《》「」", '"')
    | dict.fromkeys("—–−", "-")
)


@cache
def pattern(source: str, flags: int = re.IGNORECASE | re.VERBOSE) -> re.Pattern[str]:
    """Compiled on first use, which keeps importing fast."""
    return re.compile(source, flags)


@cache
def lower_pattern(source: str) -> re.Pattern[str]:
    """For `lowered` text. A list of words is searched several times faster so than by ignoring case."""
    return re.compile(source, re.VERBOSE)


def lowered(text: str) -> str:
    """In small letters, each at its old position. Turkish has two letters i, which count as one."""
    return text.replace("İ", "i").replace("ı", "i").lower()


def normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    """In pieces, because sorting a run of accents takes the square of its length."""
    if text.isascii():
        return text
    return "".join(
        [unicodedata.normalize(form, piece) for piece in re.findall(r"(?s).{1,512}\W{0,30}", text)]
    )


def plain(text: str) -> str:
    """One spelling for wide letters, curly quotes and accents."""
    return text if text.isascii() else normalized("NFC", text).translate(_NARROW)


def phrases(listed: str) -> list[str]:
    return [" ".join(phrase.split()) for phrase in listed.split(",")]


def ends(text: str, size: int) -> str:
    """At most about `size` bytes of a text, on one line: two thirds from its start and one from its end."""
    near = text if len(text) <= 4 * size else text[: 2 * size] + text[-2 * size :]
    encoded = " ".join(near.split()).encode(errors="replace")
    if len(encoded) > size:
        encoded = encoded[: 2 * size // 3] + " … ".encode() + encoded[-size // 3 :]
    return encoded.decode(errors="ignore")
