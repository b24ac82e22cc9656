"""What must never be cached."""

import re

from likewise.policy import Bypass
from likewise.reasons import Reason


def screen(turn: str, question: str | None, bypass: Bypass) -> Reason | None:
    if holds_secret(turn):
        return Reason.SECRET
    return Reason.PATTERN if any(re.search(pattern, turn) for pattern in bypass.patterns) else None


def holds_secret(text: str) -> bool:
    return re.search(r"\bsk-[\w-]{20}", text) is not None
