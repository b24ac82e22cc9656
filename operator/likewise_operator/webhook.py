"""`POST /inject`: the admission webhook. Whatever goes wrong here, the pod is admitted."""

import asyncio
import contextlib
import logging
import secrets
from collections.abc import Awaitable, Callable
from typing import TypeVar

import msgspec
from aiohttp import web
from cachetools import TTLCache

from likewise.errors import Unavailable
from likewise_operator import metrics
from likewise_operator.events import post_event
from likewise_operator.injection import SidecarConfig, has_sidecar, inject
from likewise_operator.injection.container import METRICS_TOKEN
from likewise_operator.injection.sizing import UNKNOWN, Allowance
from likewise_operator.kube import LIMIT_RANGES, QUOTAS, Kind, Kube, Object
from likewise_operator.policies import Policies
from likewise_operator.sharing import GATHER_SECONDS, SharedRead
from likewise_operator.tasks import Spawn

READ_SECONDS = 1 + GATHER_SECONDS
T = TypeVar("T")
log = logging.getLogger(__name__)


class Webhook:
    def __init__(
        self, kube: Kube, policies: Policies, sidecar: Callable[[], SidecarConfig], spawn: Spawn
    ) -> None:
        self._kube, self._policies, self._sidecar, self._spawn = kube, policies, sidecar, spawn
        self._allowance = SharedRead(self._read_allowance)
        self._told: TTLCache[tuple[str, ...], bool] = TTLCache(4096, 600)
        """Keeps Events from repeating, and bounds their rate."""

    async def handle(self, request: web.Request) -> web.Response:
        try:
            review = msgspec.json.decode(await request.read())["request"]
            response = {"uid": review["uid"], "allowed": True}
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise web.HTTPBadRequest(text="Send an AdmissionReview.\n") from error
        try:
            outcome = await self._admit(review, response)
        except Exception:
            log.exception("A pod goes without a sidecar, because of a bug.")
            outcome, response["warnings"] = "failed", ["Likewise: no sidecar; see the operator's log."]
        metrics.admissions[(outcome,)] += 1
        reply = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
        return web.json_response(body=msgspec.json.encode(reply))

    async def _admit(self, review: Object, response: Object) -> str:
        pod, namespace = review["object"], review["namespace"]
        # A policy may be applied together with its pods.
        await _if_in_time(self._policies.catch_up(namespace))
        known = self._policies.winner(namespace, pod["metadata"].get("labels") or {})
        if known is None:
            return "unselected"
        if known.problem:
            notes = [("InvalidPolicy", f"No sidecar: the policy {known.ref.name} is invalid.")]
        else:
            allowance = await _if_in_time(self._allowance(namespace)) or UNKNOWN
            result = inject(pod, known.policy, self._sidecar(), allowance)
            pod, notes = result.pod, [(str(note.reason), note.message) for note in result.notes]
            if result.patch:
                path = "/metadata/annotations/" + METRICS_TOKEN.replace("/", "~1")
                patch = [*result.patch, {"op": "add", "path": path, "value": secrets.token_hex(16)}]
                # As bytes, the patch is written in base64.
                response |= {"patchType": "JSONPatch", "patch": msgspec.json.encode(patch)}
        response["warnings"] = [f"Likewise: {message}" for _, message in notes]
        if not review.get("dryRun"):
            name = pod["metadata"].get("name") or f"{pod['metadata'].get('generateName')}*"
            for reason, message in notes:
                told = (known.uid, reason, f"Pod {name}: {message}"[:1024])
                if told not in self._told and len(self._told) < self._told.maxsize:
                    self._told[told] = True
                    self._spawn(post_event(self._kube, known.ref, *told))
        return "injected" if has_sidecar(pod) else "skipped"

    async def _read_allowance(self, namespace: str) -> Allowance:
        async def every(kind: Kind) -> list[Object]:
            return [item async for page in self._kube.pages(kind.path(namespace)) for item in page["items"]]

        return Allowance(*await asyncio.gather(every(LIMIT_RANGES), every(QUOTAS)))


async def _if_in_time(read: Awaitable[T]) -> T | None:
    with contextlib.suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(READ_SECONDS):
            return await read
    return None
