"""A Chat Completions stream folded into one reply, and that reply played as a stream again."""

from io import StringIO
from typing import Any

import msgspec

from likewise.dialects import shapes
from likewise.dialects.base import Json
from likewise.dialects.sse import event

# Some servers repeat these in every delta; all other text arrives in pieces.
_REPEATED = frozenset({"role", "id", "type", "format", "channel"})


class ChatFolder:
    def __init__(self) -> None:
        self.size = 0
        self._reply: Json = {}
        self._choices: dict[int, Json] = {}

    def add(self, data: bytes) -> Json | None:
        if data.strip() == b"[DONE]":
            return self._finish()
        chunk = msgspec.json.decode(data)
        if chunk.get("error") or chunk.get("object") == "error":
            raise ValueError("the stream reports an error")
        for choice in chunk.pop("choices", None) or ():
            # The frame of a choice is about 60 bytes that are not kept.
            self.size += max(len(msgspec.json.encode(choice)) - 60, 1)
            whole = self._choices.setdefault(choice.get("index", 0), {"message": {}})
            _merge(whole["message"], choice.pop("delta", None) or {}, joins_text=True)
            _merge(whole, choice, joins_text=False)
        self._reply.update({name: value for name, value in chunk.items() if value or name not in self._reply})
        return None

    def _finish(self) -> Json:
        choices = [
            {**shapes.settled(self._choices[index]), "index": index} for index in sorted(self._choices)
        ]
        for choice in choices:
            message = choice["message"] = {"role": "assistant", "content": None, **choice["message"]}
            for call in message.get("tool_calls") or ():
                call.pop("index", None)
        self._reply.pop("obfuscation", None)
        return {**self._reply, "object": "chat.completion", "choices": choices}


def _merge(whole: Json, part: Json, *, joins_text: bool) -> None:
    for name, value in part.items():
        held = whole.get(name)
        if name == "name" and isinstance(held, StringIO) and held.getvalue() == value:
            continue
        if value is None or value == "":
            whole.setdefault(name, value)
        elif isinstance(value, str) and joins_text and name not in _REPEATED:
            shapes.append(whole, name, value)
        elif isinstance(value, dict):
            whole[name] = held or {}
            _merge(whole[name], value, joins_text=joins_text)
        elif isinstance(value, list):
            whole[name] = held or []
            for item in value:
                _merge_item(whole[name], item, joins_text=joins_text)
        elif isinstance(held, StringIO):
            raise ValueError("text goes on as something else")
        else:
            whole[name] = value


def _merge_item(items: list[Any], item: Any, *, joins_text: bool) -> None:
    """An item with an index goes on where that index left off, unless it brings another id or type."""
    if not (joins_text and isinstance(item, dict) and "index" in item):
        items.append(item)
        return
    whole = next((each for each in reversed(items) if each.get("index") == item["index"]), None)
    if whole is None or any(whole.get(n) and item.get(n) and whole[n] != item[n] for n in ("id", "type")):
        items.append(whole := {})
        items.sort(key=lambda each: each.get("index", item["index"]))
    _merge(whole, item, joins_text=True)


def unfold(reply: Json, *, with_usage: bool) -> bytes:
    choices, usage = reply.pop("choices"), reply.pop("usage", None)
    frame = {**reply, "object": "chat.completion.chunk"}
    chunks = []
    for index, choice in enumerate(choices):
        message = choice.pop("message")
        if message.get("tool_calls"):
            message["tool_calls"] = [{**call, "index": i} for i, call in enumerate(message["tool_calls"])]
        unfinished = {"index": choice.get("index", index), "finish_reason": None}
        chunks += [
            {**unfinished, "delta": {"role": message.pop("role", "assistant")}},
            {**unfinished, "delta": message, "logprobs": choice.pop("logprobs", None)},
            {**unfinished, **choice, "delta": {}},
        ]
    events = [event({**frame, "choices": [chunk]}) for chunk in chunks]
    if with_usage and usage:
        events.append(event({**frame, "choices": [], "usage": usage}))
    return b"".join(events) + b"data: [DONE]\n\n"
