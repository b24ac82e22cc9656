"""What must never be cached: secrets, personal data, and plain requests for the present or the random."""

import re

from likewise.policy import Bypass
from likewise.reasons import Reason
from likewise.regex import search_any
from likewise.screening.personal import holds_personal_data
from likewise.screening.present import asks_about_now
from likewise.screening.randomness import asks_for_something_new
from likewise.screening.scanning import slices
from likewise.screening.secrets import holds_secret

__all__ = ["holds_secret", "screen"]

_REACH = 1000


def screen(turn: str, question: str | None, bypass: Bypass) -> Reason | None:
    """Why the user's last turn may not be cached. `question` is the part of it that varies, if any."""
    if holds_secret(turn):
        return Reason.SECRET
    if bypass.personal_data and holds_personal_data(turn, question):
        return Reason.PERSONAL_DATA
    asked = [next(slices(text)) for text in ([question] if question else _maybe_asked(turn))]
    if bypass.time_sensitive and any(map(asks_about_now, asked)):
        return Reason.TIME_SENSITIVE
    if any(map(asks_for_something_new, asked)):
        return Reason.RANDOM
    return Reason.PATTERN if bypass.patterns and search_any(bypass.patterns, turn) else None


def _maybe_asked(turn: str) -> list[str]:
    """Of a turn with no clear question: its first and last lines, and the strings of its JSON."""
    first, last = turn[:_REACH].strip(), turn[-_REACH:].strip()
    strings = re.findall(r'":\s?"([^"]+)"', f"{first}\n{last}")
    return [first.partition("\n")[0], last.rpartition("\n")[2], *strings]
