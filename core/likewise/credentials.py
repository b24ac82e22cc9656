"""Who is calling, and whether the provider would still let them in."""

import re
from collections.abc import Mapping
from functools import lru_cache

from cachetools import LRUCache

from likewise.keys import digest

ACCEPTANCE_SECONDS = 300

# Gateways have header names of their own, so go by what such names are made of.
_CREDENTIAL = re.compile(
    r"auth|key|token|secret|passw|credential|cookie|jwt|assertion|client-cert"
    r"|organi[sz]ation|project|workspace|user-profile"
)


@lru_cache(maxsize=512)
def is_credential(name: str) -> bool:
    name = name.lower()
    return bool(_CREDENTIAL.search(name)) and "idempotency" not in name


def split_query(query: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The parameters that are credentials, and the others."""
    if not query:
        return (), ()
    parameters = query.split("&")
    secret = tuple(each for each in parameters if is_credential(each.partition("=")[0]))
    return secret, tuple(each for each in parameters if not is_credential(each.partition("=")[0]))


def fingerprint(key: bytes, url: str, headers: Mapping[str, str], query: str) -> str:
    sent = tuple(sorted([pair for pair in headers.items() if is_credential(pair[0])]))
    return digest(key, "credential", url, sent, split_query(query)[0])


class Standing:
    """The provider's last word on each credential. A hit skips the provider's check, so this replaces it."""

    def __init__(self) -> None:
        # Apart, so that a flood of bad credentials cannot push out the good ones.
        self._accepted: LRUCache[str, float] = LRUCache(10_000)
        self._rejected: LRUCache[str, float] = LRUCache(10_000)

    def accept(self, credential: str, began: float) -> None:
        # A call that began before the rejection says nothing about the present.
        if began >= self._rejected.get(credential, 0):
            self._rejected.pop(credential, None)
            self._accepted[credential] = began

    def reject(self, credential: str, now: float) -> None:
        self._rejected[credential] = now

    def may_hit(self, credential: str, *, shared: bool, now: float) -> bool:
        if self._rejected.get(credential) is not None:
            return False
        return not shared or now - self._accepted.get(credential, 0) < ACCEPTANCE_SECONDS
