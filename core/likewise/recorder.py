"""Follows a reply as it passes to the caller, and gives it whole once it has ended well."""

import zlib
from collections.abc import Iterable, Iterator

import msgspec

from likewise.dialects import replies
from likewise.dialects.base import MALFORMED, Dialect, Folder, Json
from likewise.dialects.sse import EventReader
from likewise.plan import footprint

MAX_REPLY_BYTES = 1024 * 1024
# A stream wraps each token in a few hundred bytes.
MAX_STREAM_BYTES = 64 * MAX_REPLY_BYTES
READABLE_ENCODINGS = ("gzip", "deflate", "identity")
_STEP, _MOST_STEPS = 64 * 1024, 64
_LEAST_BETWEEN_MEASURES = 4096
_QUICK_BYTES = 16 * 1024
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
        self._folded = self._unmeasured = 0
        self.events = 0
        self.finished = encoding not in READABLE_ENCODINGS
        """No later byte can make a reply."""

    @property
    def held(self) -> int:
        """About a quarter of the memory that the reply takes: for plain text, its size."""
        return self._events.held + self._folded + len(self._body)

    def is_slow(self, chunk: bytes) -> bool:
        """Whether `feed` may need more than a millisecond or two for it."""
        return bool(chunk and self._inflater) or len(chunk or self._body) > _QUICK_BYTES

    def feed(self, chunk: bytes) -> Json | None:
        """Takes the next bytes as they were sent; an empty chunk is the end of the body."""
        if self.finished:
            return None
        try:
            reply = self._take(chunk) if chunk else self._end()
        except (*MALFORMED, zlib.error):
            self.finished = True
            return None
        self.finished = reply is not None or not chunk
        return reply

    def _take(self, chunk: bytes) -> Json | None:
        for plain in _inflated(self._inflater, chunk) if self._inflater else (chunk,):
            self._room -= len(plain)
            if self._room < 0:
                raise ValueError("the reply is too large")
            if self._folder is None:
                self._body += plain
            elif reply := self._follow(self._folder, plain):
                return reply
        return None

    def _follow(self, folder: Folder, plain: bytes) -> Json | None:
        for data in self._events.feed(plain):
            if len(data) > MAX_REPLY_BYTES:
                raise ValueError("an event is too large")
            self.events += 1
            if reply := folder.add(data):
                return reply
            self._unmeasured += len(data)
            # Measuring reads all that is held, so it waits until that may have doubled.
            if self._unmeasured > self._folded + _LEAST_BETWEEN_MEASURES:
                self._measure(replies.written(folder))
        if self._events.held > MAX_REPLY_BYTES:
            raise ValueError("an event is too large")
        return None

    def _measure(self, folded: bytes) -> None:
        if len(folded) > MAX_REPLY_BYTES:
            raise ValueError("the reply is too large")
        self._folded, self._unmeasured = footprint(folded) // 4, 0

    def _end(self) -> Json | None:
        if self._events.held or (self._inflater and not self._inflater.eof):
            raise ValueError("the reply was cut off")
        if self._folder is not None:
            return self._folder.add(b"")
        whole = _WHOLE.decode(self._body)
        if isinstance(whole, dict):
            return whole
        # Gemini streams as a JSON array too, and then sends even a refusal inside one.
        if "error" in whole[0]:
            return whole[0]
        return _fold(self._dialect.folder(), [*map(msgspec.json.encode, whole), b""])


def _inflated(inflater: "zlib._Decompress", chunk: bytes) -> Iterator[bytes]:
    """In steps, because a few kilobytes can stand for many megabytes."""
    for _ in range(_MOST_STEPS):
        if not (plain := inflater.decompress(chunk, _STEP)):
            break
        yield plain
        chunk = b"" if inflater.eof else inflater.unconsumed_tail
    else:
        raise ValueError("reading on would hold up other callers")
    if inflater.unused_data:
        raise ValueError("more follows the compressed reply")


def _fold(folder: Folder, events: Iterable[bytes]) -> Json | None:
    return next(filter(None, map(folder.add, events)), None)
