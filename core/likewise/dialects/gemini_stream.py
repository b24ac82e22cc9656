"""A Gemini stream folded into one reply. Played again, that reply is a stream of one chunk."""

import msgspec

from likewise.dialects import shapes
from likewise.dialects.base import Json

# Each chunk brings only its own share of the lists in these. Other fields restate the whole.
_GROWING = ("citationMetadata", "logprobsResult")


class GeminiFolder:
    def __init__(self) -> None:
        self.size = 0
        self._reply: Json = {}
        self._candidates: dict[int, Json] = {}

    def add(self, data: bytes) -> Json | None:
        if not data:
            return self._finish()
        chunk = msgspec.json.decode(data)
        if "error" in chunk:
            raise ValueError("the stream reports an error")
        for candidate in chunk.pop("candidates", None) or ():
            self.size += len(msgspec.json.encode(candidate))
            _merge(self._candidates.setdefault(candidate.get("index", 0), {}), candidate)
        self._reply.update(chunk)
        return None

    def _finish(self) -> Json | None:
        candidates = [shapes.settled(self._candidates[index]) for index in sorted(self._candidates)]
        ended = all("finishReason" in candidate for candidate in candidates)
        return {**self._reply, "candidates": candidates} if ended else None


def _merge(whole: Json, piece: Json) -> None:
    for name, value in piece.items():
        if name not in whole or name not in ("content", *_GROWING):
            whole[name] = value
            continue
        for inner, items in value.items():
            held = whole[name].get(inner)
            if inner == "parts" and held and items and _goes_on(held[-1], items[0]):
                shapes.append(held[-1], "text", items.pop(0)["text"])
            if held and isinstance(items, list):
                held += items
            else:
                whole[name][inner] = items


def _goes_on(last: Json, part: Json) -> bool:
    """A part with a signature must go back to the provider as it came."""
    plain = all("text" in each and each.keys() <= {"text", "thought"} for each in (last, part))
    return plain and last.get("thought") == part.get("thought")
