"""Server-sent events, from bytes that may be split anywhere."""

import codecs
from collections.abc import Iterator

import msgspec


class EventReader:
    def __init__(self) -> None:
        self._line = bytearray()
        self._data = bytearray()
        self._after_cr = False

    @property
    def held(self) -> int:
        return len(self._line) + len(self._data)

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        """The data of each event that this chunk completes. An `error` event raises ValueError."""
        if not chunk:
            return
        rest = chunk.removeprefix(b"\n") if self._after_cr else chunk
        self._after_cr = chunk.endswith(b"\r")
        for piece in rest.splitlines(keepends=True):
            self._line += piece
            if not piece.endswith((b"\r", b"\n")):
                return
            line = self._line.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n")
            self._line.clear()
            field, _, value = line.partition(b":")
            if field == b"data":
                self._data += value.removeprefix(b" ") + b"\n"
            # Gemini breaks into a stream with an error as bare JSON.
            elif field.startswith((b"error", b"{")) or (field == b"event" and value.strip() == b"error"):
                raise ValueError("the stream reports an error")
            elif not line and self._data:
                data = bytes(self._data[:-1])
                self._data.clear()
                if data:
                    yield data


def event(data: object) -> bytes:
    return b"data: " + msgspec.json.encode(data) + b"\n\n"


def named_event(name: str, /, **fields: object) -> bytes:
    return b"event: %b\n%b" % (name.encode(), event({"type": name, **fields}))
