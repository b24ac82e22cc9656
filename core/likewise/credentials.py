"""Who is calling, and whether the provider would still let them in."""

import re
from collections.abc import Mapping
from functools import lru_cache

from cachetools import LRUCache

from likewise.dialects.base import Json
from likewise.keys import digest

ACCEPTANCE_SECONDS = 300

# Gateways have header names of their own, so go by what such names are made of.
_CREDENTIAL = re.compile(
    r"auth|(?<!port)(?<!idempotency.)key|token|secret|passw|credential|cookie|jwt|assertion|client-cert"
    r"|organi[sz]ation|project|workspace|user-profile"
)
_END_USER = re.compile(
    r"user(?!.?agent|.?project)|session|conversation|thread|e-?mail|principal|person(?!a)|visitor|on.behalf"
    r"|(?:chat|conv|dialog|customer|member|employee|consumer|caller).?(?:uu)?id|(?:auth\w*|remote).name"
    r"|(?<![a-z])(?:uid|sub|subject|upn|oid|identity|login|actor)(?![a-z])|^from$"
)
_ROUTING = re.compile(r"provider|config|model|deployment|target|custom-host|base.?url")
# Load balancers and bot filters set these, often anew with every reply, and SDKs send them back.
_TRANSIENT_COOKIE = re.compile(r"(^|[;,] *)(AWSALB|__cf|_cf|cf_|ARRAffinity|GCLB|INGRESSCOOKIE|acw_tc)[^;,]*")


@lru_cache(maxsize=512)
def is_credential(name: str) -> bool:
    return bool(_CREDENTIAL.search(name.lower()))


@lru_cache(maxsize=64)
def sort_headers(names: tuple[str, ...]) -> tuple[list[str], list[str], list[str]]:
    """Those that carry a credential, those that name a person, session or conversation, and those that route.

    A header such as `X-Auth-Request-User` is of the first two kinds at once.
    """
    credentials = sorted(filter(is_credential, names))
    others = sorted(name for name in names if not is_credential(name))
    return (
        credentials,
        list(filter(_END_USER.search, others + credentials)),
        list(filter(_ROUTING.search, others)),
    )


def split_query(query: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The parameters that are credentials, and those that must match even where credentials are shared."""
    if not query:
        return (), ()
    named = [(each.partition("=")[0].lower(), each) for each in query.split("&")]
    secret = tuple(each for name, each in named if is_credential(name))
    return secret, tuple(each for name, each in named if not is_credential(name) or _END_USER.search(name))


def fingerprint(key: bytes, url: str, headers: Mapping[str, str], query: str) -> str:
    sent = {name: headers[name] for name in sort_headers(tuple(headers))[0]}
    if cookies := _TRANSIENT_COOKIE.sub("", sent.pop("cookie", "")).lstrip(";, "):
        sent["cookie"] = cookies
    return digest(key, "credential", url, tuple(sent.items()), split_query(query)[0])


def is_refusal(reply: Json) -> bool:
    """Google answers a key that is unknown, deleted or expired with status 400."""
    return any(detail.get("reason") == "API_KEY_INVALID" for detail in reply["error"].get("details") or ())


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

    def was_accepted(self, credential: str) -> bool:
        return credential in self._accepted

    def may_hit(self, credential: str, *, shared: bool, now: float) -> bool:
        if self._rejected.get(credential) is not None:
            return False
        return not shared or now - self._accepted.get(credential, 0) < ACCEPTANCE_SECONDS
