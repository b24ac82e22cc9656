"""Asks the API server whose a token is, and what its owner may do."""

import asyncio

from likewise_operator.kube import ACCESS_REVIEWS, INVALIDATIONS, TOKEN_REVIEWS, Kube, Object

AUDIENCE = "likewise.dev"
_MAX_TOKEN_LENGTH = 8192


class Reviews:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self.turn = asyncio.Semaphore(16)
        """Held while a caller is checked, which leaves room for the calls that keep this replica current."""

    async def account(self, authorization: str) -> Object | None:
        """The ServiceAccount behind a bearer token that was made for Likewise."""
        scheme, _, token = authorization.partition(" ")
        if (
            scheme.lower() != "bearer"
            or not token.isascii()
            or not 0 < len(token.strip()) <= _MAX_TOKEN_LENGTH
        ):
            return None
        spec = {"token": token.strip(), "audiences": [AUDIENCE]}
        status = (await self._kube.create(TOKEN_REVIEWS.path(), {"spec": spec}))["status"]
        if not status.get("authenticated") or AUDIENCE not in status.get("audiences", ()):
            return None
        user: Object = status["user"]
        return user if user["username"].startswith("system:serviceaccount:") else None

    async def may_invalidate(self, account: Object, namespace: str) -> bool:
        group = INVALIDATIONS.version.partition("/")[0]
        action = {"namespace": namespace, "verb": "create", "group": group, "resource": INVALIDATIONS.plural}
        who: Object = {key: account[key] for key in ("uid", "groups", "extra") if key in account}
        spec = {"user": account["username"], **who, "resourceAttributes": action}
        return bool((await self._kube.create(ACCESS_REVIEWS.path(), {"spec": spec}))["status"]["allowed"])
