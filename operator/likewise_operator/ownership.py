"""What the operator makes belongs to the chart's ServiceAccount, and so goes when the chart does."""

from likewise.errors import Unavailable
from likewise_operator.config import Config
from likewise_operator.kube import ACCOUNTS, Kube, Object


async def owned(kube: Kube, config: Config, name: str) -> Object:
    """The metadata of a new object."""
    owner = f"{config.name}-operator"
    account = await kube.get(ACCOUNTS.path(config.namespace, owner))
    if account is None:
        raise Unavailable(f"the ServiceAccount {owner}, which would own {name}, is gone")
    reference = {
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "name": owner,
        "uid": account["metadata"]["uid"],
    }
    return {
        "name": name,
        "labels": {"app.kubernetes.io/managed-by": "likewise-operator"},
        "ownerReferences": [reference],
    }
