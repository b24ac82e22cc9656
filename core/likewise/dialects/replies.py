"""What the dialects share in reading a reply, folding it from a stream, and playing it again."""

import re
from collections.abc import Callable
from io import StringIO
from typing import Any, NamedTuple, TypeVar

import msgspec
from cachetools import FIFOCache, cached

from likewise.dialects.base import Json

_SIGNED = re.compile(r"signature|encrypted|redacted|reasoning_details|thinking_blocks")
_FORMS_BYTES = 4 * 1024 * 1024
_Value = TypeVar("_Value")


def is_signed(value: Any) -> bool:
    if isinstance(value, dict):
        return any(
            inner and (_SIGNED.search(name.lower()) or is_signed(inner)) for name, inner in value.items()
        )
    return isinstance(value, list) and any(map(is_signed, value))


def are_all_there(choices: list[Json]) -> bool:
    """False where one is missing, or where two share an index and would run together in a stream."""
    indexes = {choice.get("index") or 0 for choice in choices}
    return bool(choices) and indexes == set(range(len(choices)))


def count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**40 else None


def total(main: object, *extras: object) -> int | None:
    """Unknown without its main part. An extra part that is not reported was not used."""
    known = count(main)
    return None if known is None else known + sum(count(extra) or 0 for extra in extras)


def append(holder: Json, name: str, text: str) -> None:
    """Adds to a text without copying it, until `settled` makes it a string again."""
    held = holder.get(name)
    if not isinstance(held, StringIO):
        holder[name] = StringIO(newline="")
        holder[name].write(held or "")
    holder[name].write(text)


def settled(value: _Value) -> _Value:
    copy: _Value = msgspec.to_builtins(value, enc_hook=StringIO.getvalue)
    return copy


def written(value: object) -> bytes:
    return msgspec.json.encode(value, enc_hook=StringIO.getvalue)


def pack(reply: Json, id_field: str) -> bytes:
    return msgspec.json.encode({name: value for name, value in reply.items() if name != id_field})


def identified(packed: bytes, id_field: bytes, fresh: str) -> bytes:
    return b"".join((b'{"%b":"%b",' % (id_field, fresh.encode()), memoryview(packed)[1:]))


class Form(NamedTuple):
    """A hit's body, cut at each place where the fields go that differ from hit to hit."""

    pieces: list[bytes]
    stored: Json
    """Those fields, as they were stored."""

    def filled(self, fields: Json) -> bytes:
        return msgspec.json.encode(fields)[1:-1].join(self.pieces)


@cached(
    # The key keeps the stored reply alive, which is about as large again.
    FIFOCache(_FORMS_BYTES, lambda form: 1000 + 2 * sum(map(len, [*form.pieces, written(form.stored)]))),
    key=lambda *arguments: arguments,
)
def form(packed: bytes, render: Callable[[Json], bytes], varying: tuple[str, ...]) -> Form:
    """Kept for the latest replies, since rendering takes far longer than filling in. `id` always varies."""
    reply = msgspec.json.decode(packed)
    stored = {"id": reply.get("id")} | {name: reply.pop(name) for name in varying if name in reply}
    # JSON has no other way to hold this byte.
    return Form(render({**reply, "id": msgspec.Raw(b"\0")}).split(b'"id":\0'), stored)


def reasoning_in(packed: bytes) -> str:
    """The text of a stored reply's reasoning, under any of the names that the APIs give it."""
    if b'"reasoning' not in packed and b'"thinking' not in packed and b'"thought' not in packed:
        return ""
    found, pending = [], [(msgspec.json.decode(packed), False)]
    while pending:
        value, inside = pending.pop()
        if isinstance(value, dict):
            inside = inside or value.get("type") in ("reasoning", "thinking") or value.get("thought") is True
            pending += [(each, inside or name.startswith("reasoning")) for name, each in value.items()]
        elif isinstance(value, list):
            pending += [(each, inside) for each in value]
        elif inside and isinstance(value, str):
            found.append(value)
    return "\n".join(found)
