"""A Chat Completions stream folded into one reply, and that reply played as a stream again."""

from io import StringIO
from typing import Any

import msgspec

from likewise.dialects import replies
from likewise.dialects.base import Json
from likewise.dialects.sse import event

# After OpenAI's own come those of Together, TGI and gateways to Anthropic.
GOOD_ENDINGS = ("stop", "tool_calls", "function_call", "eos", "eos_token", "stop_sequence", "end_turn")
_REASONING = ("reasoning", "thinking")
_MOST_ITEMS = 512
# Some servers repeat these in every delta; all other text arrives in pieces.
_REPEATED = frozenset({"role", "id", "type", "format", "channel"})


class ChatFolder(msgspec.Struct):
    _reply: Json = {}
    _choices: dict[int, Json] = {}

    def add(self, data: bytes) -> Json | None:
        if data.strip() == b"[DONE]":
            return self._finish()
        chunk = msgspec.json.decode(data)
        if chunk.get("error") or chunk.get("object") == "error":
            raise ValueError("the stream reports an error")
        for choice in chunk.pop("choices", None) or ():
            whole = self._choices.setdefault(choice.get("index", 0), {"message": {}})
            # A gateway may close with a "stop" of its own after the provider's "length".
            if (ending := whole.get("finish_reason")) and ending not in GOOD_ENDINGS:
                choice.pop("finish_reason", None)
            message, delta = whole["message"], choice.pop("delta", None) or {}
            if type(delta.get("content")) is list or type(message.get("content")) is list:
                message["content"] = _joined(_parts(message.get("content")), delta.pop("content", None))
            _merge(message, delta, joins_text=True)
            _merge(whole, choice, joins_text=False)
        for name, value in chunk.items():
            if value or name not in self._reply:
                self._reply[name] = value
        return None

    def _finish(self) -> Json:
        choices = [
            {**replies.settled(self._choices[index]), "index": index} for index in sorted(self._choices)
        ]
        for choice in choices:
            message = choice["message"] = {"role": "assistant", "content": None, **choice["message"]}
            for call in message.get("tool_calls") or ():
                call.pop("index", None)
        self._reply.pop("obfuscation", None)
        return {**self._reply, "object": "chat.completion", "choices": choices}


def _parts(content: Any) -> list[Json]:
    if type(content) is list:
        return content
    return [{"type": "text", "text": content}] if content else []


def _joined(parts: list[Json], more: Any) -> list[Json]:
    """Mistral streams its thinking as lists of parts, and the answer that follows as text."""
    for part in _parts(more):
        last = parts[-1] if parts else {}
        if last.keys() == part.keys() == {"type", "text"} and last["type"] == part["type"]:
            replies.append(last, "text", part["text"])
        elif last.get("type") == part["type"] == "thinking" and type(part["thinking"]) is list:
            last.update(part, thinking=_joined(last["thinking"], part["thinking"]))
        else:
            parts.append(part)
    return parts


def _merge(whole: Json, part: Json, *, joins_text: bool) -> None:
    for name, value in part.items():
        if value is None or value == "":
            whole.setdefault(name, value)
            continue
        held = whole.get(name)
        if joins_text and type(value) is str and name not in _REPEATED:
            if not (name == "name" and type(held) is StringIO and held.getvalue() == value):
                replies.append(whole, name, value)
        elif type(held) is StringIO:
            if value not in ({}, []):
                raise ValueError("text goes on as something else")
        elif type(value) is dict:
            whole[name] = held or {}
            _merge(whole[name], value, joins_text=joins_text)
        elif type(value) is list:
            whole[name] = held or []
            for item in value:
                _merge_item(whole[name], item, joins_text=joins_text)
        else:
            whole[name] = value


def _merge_item(items: list[Any], item: Any, *, joins_text: bool) -> None:
    """An item with an index goes on where that index left off, unless it brings another id or type."""
    if not (joins_text and isinstance(item, dict) and "index" in item):
        items.append(item)
        return
    if len(items) > _MOST_ITEMS:
        raise ValueError("too many items to search for each delta")
    whole = next((each for each in reversed(items) if each.get("index") == item["index"]), None)
    if whole is None or any(whole.get(n) and item.get(n) and whole[n] != item[n] for n in ("id", "type")):
        items.append(whole := {})
        items.sort(key=lambda each: each.get("index", item["index"]))
    _merge(whole, item, joins_text=True)


def _deltas(message: Json) -> list[Json]:
    """Reasoning, text and tool calls come apart, as readers take each delta for one of them."""
    reasoning = {name: message.pop(name) for name in list(message) if name.startswith(_REASONING)}
    # Servers that reason send both fields in every delta, and readers count on that.
    blank: Json = dict.fromkeys(reasoning)
    if reasoning:
        blank["content"] = None if message.get("content") is None else ""
    deltas = [{"role": message.pop("role", "assistant"), **{n: v for n, v in reasoning.items() if not v}}]
    if any(reasoning.values()):
        deltas.append({**reasoning, "content": None})
    if type(message.get("content")) is list:
        for part in message.pop("content"):
            is_text = part.keys() == {"type", "text"} and part["type"] == "text"
            deltas.append({"content": part["text"] if is_text else [part]})
    if calls := message.get("tool_calls"):
        message["tool_calls"] = [{**call, "index": i} for i, call in enumerate(calls)]
    if (calls or message.get("function_call")) and message.get("content"):
        deltas.append({"content": message.pop("content")})
    return [blank | delta for delta in (*deltas, message, {})]


def unfold_without_usage(reply: Json) -> bytes:
    return unfold({**reply, "usage": None})


def unfold(reply: Json) -> bytes:
    frame = {**reply, "object": "chat.completion.chunk"}
    choices, usage = frame.pop("choices"), frame.pop("usage", None)
    chunks = []
    for index, choice in enumerate(map(dict, choices)):
        *deltas, last, closing = _deltas({**choice.pop("message")})
        unfinished = {"index": choice.get("index", index), "finish_reason": None}
        chunks += [
            *({**unfinished, "delta": delta} for delta in deltas),
            {**unfinished, "delta": last, "logprobs": choice.pop("logprobs", None)},
            {**unfinished, **choice, "delta": closing},
        ]
    events = [event({**frame, "choices": [chunk]}) for chunk in chunks]
    if usage:
        events.append(event({**frame, "choices": [], "usage": usage}))
    return b"".join(events) + b"data: [DONE]\n\n"
