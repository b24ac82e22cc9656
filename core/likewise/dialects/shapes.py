"""Pieces of JSON that several APIs shape alike."""

import re
from collections.abc import Collection, Iterable
from itertools import takewhile
from typing import Any

import msgspec

from likewise.dialects.base import Json, Turn

_SIGNED = re.compile(r"signature|encrypted|redacted|reasoning_details|thinking_blocks")
_TEXT_PARTS = ("text", "input_text", "output_text")


def without(fields: Json, names: Collection[str]) -> Json:
    """Sorts the outer keys only: the order of a schema's properties shapes the answer."""
    return {name: fields[name] for name in sorted(fields) if name not in names}


def unmarked(message: Json, marker: str) -> Json:
    """The message without the marks that steer the provider's prefix cache."""
    message = without(message, (marker,))
    if isinstance(message.get("content"), list):
        message["content"] = [without(part, (marker,)) for part in message["content"]]
    return message


def model_and_stream(body: Json) -> tuple[str, bool]:
    model, stream = body.get("model", ""), body.get("stream")
    if not isinstance(model, str) or not isinstance(stream, bool | None):
        raise ValueError("not a request of this API")
    return model, bool(stream)


def end_users(body: Json) -> tuple[str, ...]:
    users = (body.get("user"), body.get("safety_identifier"), (body.get("metadata") or {}).get("user_id"))
    return tuple([str(user) for user in users if user is not None])


def _is_text(part: Json) -> bool:
    return part["type"] in _TEXT_PARTS if "type" in part else "text" in part and not part.get("thought")


def texts(content: Any) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content or () if _is_text(part)]


def joined(contents: Iterable[Any]) -> str:
    return "\n\n".join(text for content in contents for text in texts(content))


def last_turn(
    body: Json, field: str, roles: list[str | None], *, system: str, literal: bool, content: str = "content"
) -> Turn:
    """`roles` has one for each message in `body[field]`; a message with a tool's result is not the user's."""
    messages = body[field]
    end = max((i + 1 for i, role in enumerate(roles) if role == "user"), default=0)
    said = messages[end - len(list(takewhile(lambda role: role == "user", reversed(roles[:end])))) : end]
    rest = None
    if end == len(messages) and len(said) == 1 and len(texts(said[0][content])) == 1:
        parts = said[0][content] if isinstance(said[0][content], list) else ()
        blank = [{**part, "text": None} if _is_text(part) else part for part in parts]
        rest = {**body, field: [*messages[:-1], {**said[0], content: blank}]}
    return Turn(system=system, text=joined(each.get(content) for each in said), rest=rest, literal=literal)


def labelled(opening: dict[str, Any], messages: list[Json]) -> list[tuple[str, str]]:
    parts = [(label, value) for label, value in opening.items() if value]
    for number, message in enumerate(messages, 1):
        instructs = number == 1 and message.get("role") in ("system", "developer")
        parts.append(("system prompt" if instructs else f"message {number}", message))
    return [(label, _spelled(value)) for label, value in parts]


def _spelled(value: Any) -> str:
    """Plain text as it is, so that a position in it means something to its author."""
    if isinstance(value, dict) and len(inner := without(value, ("role", "type"))) == 1:
        value = next(iter(inner.values()))
    if isinstance(value, list) and all(isinstance(part, dict) and _is_text(part) for part in value):
        return joined([value])
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def is_signed(value: Any) -> bool:
    if isinstance(value, dict):
        return any(
            inner and (_SIGNED.search(name.lower()) or is_signed(inner)) for name, inner in value.items()
        )
    return isinstance(value, list) and any(map(is_signed, value))


def count(value: object) -> int | None:
    return value if type(value) is int and value >= 0 else None


def total(main: object, *extras: object) -> int | None:
    """Unknown without its main part. An extra part that is not reported was not used."""
    known = count(main)
    return None if known is None else known + sum(count(extra) or 0 for extra in extras)
