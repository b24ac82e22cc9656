"""Finds keys, tokens and passwords, and tells them from the placeholders in documentation."""

import re

from likewise.matching.wording import pattern
from likewise.screening.scanning import slices

_NAMED = r"""
    (?:password|passwd|passphrase|passcode|pwd|secret|token|api[\ _-]?key|(?:access|account|private)[\ _-]?key
      |passwort|contraseña|senha|mot\ de\ passe|пароль|mật\ khẩu(?:\ của\ \w+)?|密码|密碼|密钥|パスワード|비밀번호)
    ["']?\ ?(?:[:=]|(?:is|was|ist|es|est|é|là)\b:?|是|为|は|는)\ ?["'`]?"""

# Each rule runs only on a text that holds one of its cues, which are far quicker to find.
# Its group is the secret.
_RULES = (
    (("sk-", "k_live_", "k_test_"), r"\b(?:sk-|[sr]k_live_|[sr]k_test_)([\w-]{16,200})"),
    (("ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_"), r"\b(?:gh[posur]|github_pat)_(\w{20,200})"),
    (("hf_", "npm_", "gsk_", "whsec_", "shpat_"), r"\b(?:hf|npm|gsk|whsec|shpat)_([a-z0-9]{24,200})"),
    (("glpat-", "xox", "xai-", "pypi-"), r"\b(?:glpat|xox[abeprs]|xai|pypi)-([\w-]{20,200})"),
    (("akia", "asia"), r"\b(?-i:A[KS]IA([A-Z0-9]{16}))\b"),
    (("aiza", "ya29.", "sg."), r"\b(?-i:AIza|ya29\.|SG\.)([\w.-]{30,200})"),
    (("eyj",), r"\beyJ[\w-]{8,200}\.(eyJ[\w-]{8,200})"),
    (("private key",), r"-----BEGIN\ [A-Z\ ]{0,20}PRIVATE\ KEY[A-Z\ ]{0,6}-----\s{0,8}([\w+/]{4,64})"),
    (("bearer ", "basic "), r"\b(?:bearer|authorization:\ basic)\ ([\w.~+/=-]{16,200})"),
    (("://",), r"://[^\s/:@]{0,64}:([^\s/@]{3,128})@"),
    (
        (
            "pass",
            "pwd",
            "secret",
            "token",
            "key",
            "contraseña",
            "senha",
            "пароль",
            "mật",
            "密",
            "パス",
            "비밀",
        ),
        _NAMED
        + r"""((?=[a-z_-]{0,64}+[\d!@\#%&+]\S)[!#-&*+\--:=?-Z^_a-z~]{6,200}+|[a-z]{5,64}\d)(?![(\[])""",
    ),
    (
        ("pin", "cvv", "cvc", "otp"),
        r"\b(?:pin|cvv|cvc|otp)(?:\ code|\ number)?\ ?(?:[:=]|is|là|是)\ ?(\d{3,8})\b(?![\ -]\w*(?:digit|char|số))",
    ),
)
_PLACEHOLDER = r"""your|my[_-]|here|placeholder|redacted|change[_-]?me|replace|insert|xxx|\*\*\*|\.\.\.|^[$<{%]
    |^(?:pass(?:word|wd)?|secret|pwd)$|^[a-z]+(?:[_-][a-z]+)+$|^\d+[-+]\w*[a-z]\W?$"""


def holds_secret(text: str) -> bool:
    for piece in slices(text):
        lower = piece.lower()
        for cues, rule in _RULES:
            if any(cue in lower for cue in cues) and any(map(_is_real, pattern(rule).finditer(piece))):
                return True
    return False


def _is_real(found: re.Match[str]) -> bool:
    return not pattern(_PLACEHOLDER).search(found.group(1))
