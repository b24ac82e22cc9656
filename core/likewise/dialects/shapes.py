"""Requests and messages, as far as several APIs shape them alike."""

from collections.abc import Collection, Iterable
from itertools import takewhile
from typing import Any

import msgspec

from likewise.dialects.base import Json, Turn
from likewise.matching.patterns import ends

_LONGEST_MODEL = 2048
_EARLIER_BYTES = 600
_TEXT_PARTS = ("text", "input_text", "output_text")


def without(fields: Json, names: Collection[str]) -> Json:
    """Sorts the outer keys only: the order of a schema's properties shapes the answer."""
    return {name: fields[name] for name in sorted(fields.keys()) if name not in names}


def unmarked(message: Json, marker: str) -> Json:
    """The message without the marks that steer the provider's prefix cache."""
    if len(message) == 2 and type(message.get("content")) is str and "role" in message:
        return {"content": message["content"], "role": message["role"]}
    message = without(message, (marker,))
    if isinstance(message.get("content"), list):
        message["content"] = [without(part, (marker,)) for part in message["content"]]
    return message


def model_and_stream(body: Json) -> tuple[str, bool]:
    model, stream = body.get("model", ""), body.get("stream")
    if type(model) is not str or len(model) > _LONGEST_MODEL or not (stream is None or type(stream) is bool):
        raise ValueError("not a request of this API")
    return model, bool(stream)


def temperature(settings: Json) -> float:
    """Some servers take a number written as text."""
    value = settings.get("temperature") or 0
    return value if isinstance(value, int) else float(value)


def end_users(body: Json) -> tuple[str, ...]:
    users = (body.get("user"), body.get("safety_identifier"), (body.get("metadata") or {}).get("user_id"))
    # Each keeps its place, so that one field's value never passes for another's.
    return tuple(["" if user is None else str(user) for user in users]) if users != (None, None, None) else ()


def _is_text(part: Json) -> bool:
    untyped = "type" not in part and "text" in part
    return part.get("type") in _TEXT_PARTS or (untyped and not part.get("thought"))


def texts(content: Any) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content or () if _is_text(part)]


def joined(contents: Iterable[Any]) -> str:
    return "\n\n".join(text for content in contents for text in texts(content))


def instructions(messages: list[Json]) -> list[Any]:
    return [message.get("content") for message in messages if message.get("role") in ("system", "developer")]


def is_link(media: Any) -> bool:
    """What lies behind a URL can change while the URL does not."""
    return bool(media) and not (media if isinstance(media, str) else media["url"]).startswith("data:")


def _holds_result(content: Any) -> bool:
    parts = content if isinstance(content, list) else ()
    return any(part.get("type") == "tool_result" or "functionResponse" in part for part in parts)


def last_turn(body: Json, field: str, *, system: str, literal: bool, content: str = "content") -> Turn:
    def is_users(message: Json) -> bool:
        """Some APIs send a tool's result in the user's name."""
        said = message.get(content)
        return message.get("role") == "user" and (not _holds_result(said) or bool(texts(said)))

    messages = body[field]
    if not messages or not all("role" in message or "type" in message for message in messages):
        raise ValueError("not a list of messages")
    end = next((i + 1 for i in reversed(range(len(messages))) if is_users(messages[i])), 0)
    said = [message.get(content) for message in takewhile(is_users, reversed(messages[:end]))][::-1]
    rest = None
    if end == len(messages) and len(said) == len(texts(said[0])) == 1 and not _holds_result(said[0]):
        parts = said[0] if isinstance(said[0], list) else ()
        blank = [{**part, "text": None} if _is_text(part) else part for part in parts]
        rest = {**body, field: [*messages[:-1], {**messages[-1], content: blank}]}
    before = [message for message in messages[:-1] if message.get("role") not in ("system", "developer")]
    spoken = [message.get(content) for message in before[:2] + before[2:][-2:] if "role" in message]
    earlier = "\n".join(ends(text, _EARLIER_BYTES) for each in spoken for text in texts(each)[:2])
    return Turn(
        system=system, text=joined(said), rest=rest, literal=literal, continues=bool(before), earlier=earlier
    )


def labelled(opening: dict[str, Any], messages: list[Json]) -> list[tuple[str, str]]:
    parts = [(label, value) for label, value in opening.items() if value]
    for number, message in enumerate(messages, 1):
        instructs = number == 1 and instructions([message]) and not opening.get("system prompt")
        parts.append(("system prompt" if instructs else f"message {number}", message))
    return [(label, _spelled(value)) for label, value in parts]


def _spelled(value: Any) -> str:
    """Plain text as it is, so that a position in it means something to its author."""
    if isinstance(value, dict) and len(inner := without(value, ("role", "type"))) == 1:
        value = next(iter(inner.values()))
    if isinstance(value, list) and all(isinstance(part, dict) and _is_text(part) for part in value):
        return joined([value])
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
