"""Tokens that open some collections and no others, as Qdrant's `jwt_rbac` reads them."""

from collections.abc import Sequence

import jwt


def issue(api_key: str, collections: Sequence[str], expires_at: float) -> str:
    # Qdrant wants a whole number in `exp`, refuses a collection named twice, and grants
    # everything to a token without `access`. `prw` opens the points, but no snapshots or indexes.
    access = [{"collection": name, "access": "prw"} for name in sorted(set(collections))]
    return jwt.encode({"exp": int(expires_at), "access": access}, api_key, algorithm="HS256")
