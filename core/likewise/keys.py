"""Keyed hashes. What they are made of is part of the stored format: a change orphans every entry."""

from collections.abc import Iterable, Mapping
from hashlib import blake2b

from likewise.entry import Selector


def digest(key: bytes, *parts: object, body: bytes = b"") -> str:
    """128 bits, in hex, of strings and nested tuples of strings, and then of `body`."""
    state = blake2b(ascii(parts).encode(), key=key, digest_size=16)
    state.update(body)
    return state.hexdigest()


def as_uuid(hexes: str) -> str:
    return f"{hexes[:8]}-{hexes[8:12]}-{hexes[12:16]}-{hexes[16:20]}-{hexes[20:]}"


def selector(
    key: bytes,
    *,
    tenant: str = "",
    tags: Iterable[str] = (),
    entry: str = "",
    end_users: Iterable[str] = (),
    vary: Mapping[str, str] | None = None,
    credential: str = "",
    model: str = "",
    response: str = "",
) -> Selector:
    """Picks entries that fit all that is given. An entry's marks are those of its own full selector."""
    groups = (
        [f"tenant:{tenant}"] if tenant else [],
        [f"tag:{tag}" for tag in tags],
        [f"entry:{entry}"] if entry else [],
        [f"user:{digest(key, 'user', user)}" for user in end_users if user],
        [f"credential:{credential}"] if credential else [],
        [f"model:{model[:64]!a}"] if model else [],
        [f"response:{digest(key, 'response', response)}"] if response else [],
        *([f"vary:{digest(key, 'vary', name.lower(), value)}"] for name, value in (vary or {}).items()),
    )
    return tuple([frozenset(group) for group in groups if group])


def marked(kind: str, marks: Iterable[str]) -> list[str]:
    return sorted(mark.removeprefix(f"{kind}:") for mark in marks if mark.startswith(f"{kind}:"))
