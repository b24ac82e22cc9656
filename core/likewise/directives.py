"""What a caller asks of the cache in its headers. It can only tighten the policy."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple


class Directives(NamedTuple):
    max_age: float = math.inf
    """Zero asks for a fresh answer."""
    min_fresh: float = 0
    no_store: bool = False
    only_if_cached: bool = False
    exact_only: bool = False
    tags: tuple[str, ...] = ()


def read_directives(headers: Mapping[str, str]) -> Directives:
    return _parse(
        headers.get("cache-control", ""), headers.get("likewise-match", ""), headers.get("likewise-tags", "")
    )


@lru_cache(maxsize=64)
def _parse(cache_control: str, match: str, tags: str) -> Directives:
    pairs = [item.partition("=") for item in _items(cache_control.lower())]
    names = {name.strip() for name, _, _ in pairs}

    def amounts(wanted: str, unreadable: float) -> list[float]:
        texts = [value.strip('" ') for name, _, value in pairs if name.strip() == wanted]
        return [float(text) if text.isdecimal() else unreadable for text in texts]

    return Directives(
        max_age=0 if "no-cache" in names else min(amounts("max-age", 0), default=math.inf),
        min_fresh=max(amounts("min-fresh", math.inf), default=0),
        no_store="no-store" in names,
        only_if_cached="only-if-cached" in names,
        exact_only="exact" in _items(match.lower()),
        tags=_items(tags),
    )


def _items(header: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, header.split(","))))
