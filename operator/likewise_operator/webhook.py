"""`POST /inject`: the admission webhook. Whatever goes wrong here, the pod is admitted."""

import asyncio
import contextlib
import logging
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec
from aiohttp import web
from cachetools import TTLCache

from likewise.errors import Unavailable
from likewise_operator import metrics
from likewise_operator.clock import Spawn
from likewise_operator.events import post_event
from likewise_operator.injection import SidecarConfig, has_sidecar, inject
from likewise_operator.injection.sizing import Allowance
from likewise_operator.kube import LIMIT_RANGES, QUOTAS, Kind, Kube, Object
from likewise_operator.policies import Policies

READ_SECONDS = 1
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Webhook:
    kube: Kube
    policies: Policies
    sidecar: Callable[[], SidecarConfig]
    spawn: Spawn
    _told: TTLCache[tuple[str, ...], bool] = field(default_factory=lambda: TTLCache(4096, 600))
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
        return web.json_response(
            {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
        )

    async def _admit(self, review: Object, response: Object) -> str:
        pod, namespace = review["object"], review["namespace"]
        # A policy that was applied together with its pods may not have come down the watch yet.
        with contextlib.suppress(Unavailable, TimeoutError):
            await asyncio.wait_for(self.policies.confirm(namespace, versions_first=True), READ_SECONDS)
        known = self.policies.winner(namespace, pod["metadata"].get("labels") or {})
        if known is None:
            return "unselected"
        if known.problem:
            notes = [("InvalidPolicy", f"No sidecar: the policy {known.ref.name} is invalid.")]
        else:
            result = inject(pod, known.policy, self.sidecar(), await self._allowance(namespace))
            pod, notes = result.pod, [(str(note.reason), note.message) for note in result.notes]
            if result.patch:
                patch = b64encode(msgspec.json.encode(result.patch)).decode()
                response |= {"patchType": "JSONPatch", "patch": patch}
        response["warnings"] = [f"Likewise: {message}" for _, message in notes]
        if not review.get("dryRun"):
            name = pod["metadata"].get("name") or f"{pod['metadata'].get('generateName')}*"
            for reason, message in notes:
                told = (known.uid, reason, f"Pod {name}: {message}"[:1024])
                if told not in self._told and len(self._told) < self._told.maxsize:
                    self._told[told] = True
                    self.spawn(post_event(self.kube, known.ref, *told))
        return "injected" if has_sidecar(pod) else "skipped"

    async def _allowance(self, namespace: str) -> Allowance:
        async def every(kind: Kind) -> list[Object]:
            return [item async for page in self.kube.pages(kind.path(namespace)) for item in page["items"]]

        with contextlib.suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(READ_SECONDS):
                return Allowance(*await asyncio.gather(every(LIMIT_RANGES), every(QUOTAS)))
        return Allowance()
