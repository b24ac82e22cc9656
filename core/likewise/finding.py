from enum import StrEnum


class Finding(StrEnum):
    """Whether a stored answer would have been right, going by the answer that the provider gave."""

    RIGHT = "right"
    WRONG = "wrong"
    UNKNOWN = "unknown"
