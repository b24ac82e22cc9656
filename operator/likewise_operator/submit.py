"""The user's side of a `CacheInvalidation`: create it and wait for its outcome."""

import asyncio
import time
from contextlib import aclosing

from likewise.errors import ConfigError, Unavailable
from likewise.manifest import validate
from likewise.policy import API_VERSION
from likewise_operator.kube import INVALIDATIONS, Kube, Object
from likewise_operator.resources import InvalidationSpec

TRANSIENT = "likewise.dev/transient"
"""The label of those that the operator deletes some time after they end."""
WAIT_SECONDS = 60


async def submit(context: str | None, namespace: str, spec: Object) -> int | None:
    """Returns how many entries were removed, if that is known."""
    body = {
        "apiVersion": API_VERSION,
        "kind": "CacheInvalidation",
        "metadata": {"generateName": "cli-", "labels": {TRANSIENT: "true"}},
        "spec": validate(InvalidationSpec, spec).model_dump(mode="json", exclude_defaults=True),
    }
    async with aclosing(Kube.connect(context)) as kube:
        name = (await kube.create(INVALIDATIONS.path(namespace), body))["metadata"]["name"]
        deadline = time.monotonic() + WAIT_SECONDS
        while time.monotonic() < deadline:
            await asyncio.sleep(0.1)
            status = (await kube.get(INVALIDATIONS.path(namespace, name)) or {}).get("status", {})
            for condition in status.get("conditions", ()):
                if condition["status"] != "True":
                    raise ConfigError(condition["message"])
                removed: int | None = status.get("removed")
                return removed
    raise Unavailable(f"no operator has answered; the CacheInvalidation {name} takes effect when one does")
