"""Finds keys, tokens and passwords, and tells them from the placeholders in documentation."""

from collections.abc import Callable
from functools import partial

from likewise.matching.patterns import lowered, pattern, phrases
from likewise.screening import passwords
from likewise.screening.scanning import slices

# Each rule is tried only where one of its cues begins, as those are far quicker to find.
# Its group is the secret.
_KEYS = {
    "sk-, sk_, rk_": r"\b(?:sk-|[sr]k_live_|[sr]k_test_)([\w-]{16,200})",
    "ghp_, gho_, ghs_, ghu_, ghr_, github_pat_": r"\b(?:gh.|github_pat)_(\w{20,200})",
    "hf_, npm_, gsk_, whsec_, shpat_": r"\b[a-z]+_([a-z0-9]{24,200})",
    "glpat-, xox, xai-, pypi-": r"\b[a-z]{3,5}-([\w-]{20,200})",
    "akia, asia": r"\b(?-i:A[KS]IA([A-Z0-9]{16}))\b",
    "aiza, ya29., sg.": r"\b(?-i:AIza|ya29\.|SG\.)([\w.-]{30,200})",
    "eyj": r"\beyJ[\w-]{8,200}\.(eyJ[\w-]{8,200})",
    "-----begin": r"-----BEGIN\ [A-Z\ ]{0,20}PRIVATE\ KEY[A-Z\ ]{0,6}-----\s{0,8}([\w+/]{4,64})",
    "bearer, authorization:": r"(?:bearer|authorization:\ basic)\ ([\w.~+/=-]{16,200})",
    "pin, cvv, cvc, otp": rf"""\b\w\w\w(?:\ code|\ number)?{passwords.IS}["'`]?(\d{{3,8}})\b
        (?![\ -]\w*(?:digit|char|số))""",
}
# A key is random, so one that is made of words, or is partly masked, stands for another.
_NO_KEY = r"""(?-i:^(?:[a-z]+(?:[_-][a-z]+)+|[A-Z]+(?:[_-][A-Z]+)+)$)
    |your|placeholder|redacted|replace|change.?me|here$|xxxx|\.\.\."""
_LOGIN = r"://[^\s/:@]{0,64}:([^\s/@]{3,128})@"


def _gives_key(rule: str, text: str, at: int) -> bool:
    match = pattern(rule).match(text, at)
    return bool(match and not pattern(_NO_KEY).search(match[1]))


def _gives_login(text: str, at: int) -> bool:
    match = pattern(_LOGIN).match(text, at)
    return bool(match and not passwords.is_placeholder(match[1]))


_RULES: dict[str, Callable[[str, int], bool]] = {
    **{cues: partial(_gives_key, rule) for cues, rule in _KEYS.items()},
    "://": _gives_login,
    passwords.CUES: passwords.gives_password,
}
_CUES = [(cue, rule) for cues, rule in _RULES.items() for cue in phrases(cues)]
_ASCII_CUES = [(cue, rule) for cue, rule in _CUES if cue.isascii()]


def holds_secret(text: str) -> bool:
    return any(map(_holds, slices(text)))


def _holds(text: str) -> bool:
    lower = lowered(text)
    for cue, rule in _ASCII_CUES if text.isascii() else _CUES:
        at = lower.find(cue)
        while at >= 0:
            if rule(text, at):
                return True
            at = lower.find(cue, at + 1)
    return False
