"""Reads a long text in slices, so that other threads get their turn between them."""

import re
import unicodedata
from collections.abc import Iterator

_SLICE = 32_768
# Longer than anything that is looked for, with the words before it.
_OVERLAP = 512
_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|[nrt\"])")


def slices(text: str) -> Iterator[str]:
    """Overlapping slices, with wide characters narrowed and JSON's escapes read."""
    for start in range(0, max(len(text) - _OVERLAP, 1), _SLICE):
        piece = text[start : start + _SLICE + _OVERLAP]
        if "\\" in piece:
            piece = _ESCAPE.sub(lambda escape: escape.group().encode().decode("unicode_escape"), piece)
        yield unicodedata.normalize("NFKC", piece)
