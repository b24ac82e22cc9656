"""What must never be cached: secrets, personal data and questions about the present moment."""

import re

from likewise.policy import Bypass
from likewise.reasons import Reason
from likewise.screening.personal import holds_personal_data
from likewise.screening.present import asks_about_now
from likewise.screening.secrets import holds_secret

__all__ = ["holds_secret", "screen"]


def screen(turn: str, question: str | None, bypass: Bypass) -> Reason | None:
    """Why the user's last turn may not be cached. `question` is the part of it that varies, if any."""
    if holds_secret(turn):
        return Reason.SECRET
    if bypass.personal_data and holds_personal_data(turn, question):
        return Reason.PERSONAL_DATA
    if bypass.time_sensitive and asks_about_now(turn, question):
        return Reason.TIME_SENSITIVE
    return Reason.PATTERN if any(re.search(pattern, turn) for pattern in bypass.patterns) else None
