"""Users' text on a terminal."""

import re

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    """Spells out what would move the cursor or reorder the line, in a way that keeps JSON valid."""
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)
