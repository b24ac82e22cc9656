"""Events on a policy. Those about a pod go there too, since at admission the pod does not exist yet."""

import logging
import time

from likewise.errors import Unavailable
from likewise.policy import API_VERSION
from likewise_control.registry import Ref
from likewise_operator.clock import stamp
from likewise_operator.kube import EVENTS, Kube

log = logging.getLogger(__name__)


async def post_event(kube: Kube, ref: Ref, uid: str, reason: str, message: str) -> None:
    about = {"namespace": ref.namespace, "name": ref.name, "uid": uid}
    event = {
        "metadata": {"generateName": "likewise-"},
        "involvedObject": {"apiVersion": API_VERSION, "kind": "SemanticCachePolicy", **about},
        "type": "Normal" if reason in ("OptedOut", "PortMoved") else "Warning",
        "reason": reason,
        "message": message,
        "source": {"component": "likewise-operator"},
        "count": 1,
        **dict.fromkeys(("firstTimestamp", "lastTimestamp"), stamp(time.time())),
    }
    try:
        await kube.create(EVENTS.path(ref.namespace), event)
    except Unavailable as error:
        log.warning("Cannot post an Event: %s", error)
