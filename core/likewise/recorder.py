"""Follows a reply as it passes to the caller, and gives it whole once it has ended well."""

import zlib
from collections.abc import Iterable

import msgspec

from likewise.dialects.base import MALFORMED, Dialect, Folder, Json
from likewise.dialects.sse import EventReader

MAX_REPLY_BYTES = 1024 * 1024
# A stream wraps each token in a few hundred bytes.
MAX_STREAM_BYTES = 64 * MAX_REPLY_BYTES
READABLE_ENCODINGS = ("gzip", "deflate", "identity")
_WHOLE: msgspec.json.Decoder[Json | list[Json]] = msgspec.json.Decoder(Json | list[Json])


class Recorder:
    def __init__(self, dialect: Dialect, content_type: str, encoding: str) -> None:
        encoding = encoding.lower() or "identity"
        self._dialect = dialect
        self._folder = dialect.folder() if content_type == "text/event-stream" else None
        self._events = EventReader()
        self._body = bytearray()
        self._inflater = None if encoding == "identity" else zlib.decompressobj(zlib.MAX_WBITS | 32)
        self._room = MAX_STREAM_BYTES if self._folder else MAX_REPLY_BYTES
        self.finished = encoding not in READABLE_ENCODINGS
        """No later byte can make a reply."""

    @property
    def held(self) -> int:
        return self._events.held + self._folder.size if self._folder else len(self._body)

    def feed(self, chunk: bytes) -> Json | None:
        """Takes the next bytes as they were sent; an empty chunk is the end of the body."""
        if self.finished:
            return None
        try:
            reply = self._take(chunk)
        except (*MALFORMED, zlib.error):
            self.finished = True
            return None
        self.finished = reply is not None or not chunk
        return reply

    def _take(self, chunk: bytes) -> Json | None:
        plain = self._inflater.decompress(chunk, self._room + 1) if self._inflater else chunk
        self._room -= len(plain)
        if self._room < 0 or self.held > MAX_REPLY_BYTES:
            raise ValueError("the reply is too large")
        ended = not chunk and not (self._inflater and not self._inflater.eof)
        if self._folder:
            return _fold(self._folder, [b""] if ended and not self._events.held else self._events.feed(plain))
        self._body += plain
        if not ended:
            return None
        whole = _WHOLE.decode(self._body)
        if isinstance(whole, dict):
            return whole
        # Gemini streams as a JSON array too, and then sends even a refusal inside one.
        if "error" in whole[0]:
            return whole[0]
        return _fold(self._dialect.folder(), [*map(msgspec.json.encode, whole), b""])


def _fold(folder: Folder, events: Iterable[bytes]) -> Json | None:
    return next(filter(None, map(folder.add, events)), None)
