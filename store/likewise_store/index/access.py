"""Who may call what: the API key may do anything, and a token signed with it what its claims say."""

import hmac
import time
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import msgspec
from grpc import StatusCode

from likewise_store.index.wire import Refusal

Need: TypeAlias = Literal["list", "read", "write", "index", "manage"]


class _Grant(msgspec.Struct, forbid_unknown_fields=True):
    collection: str
    access: Literal["r", "prw", "rw"]


class Claims(msgspec.Struct, forbid_unknown_fields=True):
    """Any other claim might narrow the token in a way that would go unheeded, so it is refused."""

    exp: int
    access: list[_Grant]
    sub: str | None = None
    subject: str | None = None

    def allows(self, need: Need, collection: str) -> bool:
        modes = {"read": ("r", "prw", "rw"), "write": ("prw", "rw"), "index": ("rw",)}.get(need, ())
        return need == "list" or any(g.collection == collection and g.access in modes for g in self.access)


class Gate:
    def __init__(self, api_key: str | None) -> None:
        self._key = api_key
        self._claims = lru_cache(maxsize=4096)(self._verify)

    def admit(self, metadata: Mapping[str, Any], need: Need, collection: str) -> Claims | None:
        """Returns what limits the caller, or None if nothing does."""
        if not self._key:
            return None
        given = metadata.get("api-key") or metadata.get("authorization", "").removeprefix("Bearer ")
        if hmac.compare_digest(given.encode(), self._key.encode()):
            return None
        claims = self._claims(given, self._key)
        if claims.exp <= time.time():
            raise Refusal(StatusCode.PERMISSION_DENIED, "The token has expired")
        if not claims.allows(need, collection):
            raise Refusal(StatusCode.PERMISSION_DENIED, f"The token may not {need} this collection")
        return claims

    @staticmethod
    def _verify(token: str, key: str) -> Claims:
        import jwt  # Slow to import, and most indexes never see a token.

        try:
            return msgspec.convert(jwt.decode(token, key, ["HS256"], {"verify_exp": False}), Claims)
        except (jwt.PyJWTError, msgspec.ValidationError):
            message = "Send the API key, or an HS256 token with `exp` and a list of collections in `access`"
            raise Refusal(StatusCode.UNAUTHENTICATED, message) from None
