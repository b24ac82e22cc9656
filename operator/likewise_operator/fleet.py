"""The pods and their sidecars: who is let in, and which policy and tenant each one gets."""

import random
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from weakref import WeakSet

import grpc

from likewise.errors import Unavailable
from likewise.snapshot import Endpoint
from likewise_control.registry import Ref
from likewise_control.service import Context, Sidecar
from likewise_operator.injection import has_sidecar, is_routed, opted_out
from likewise_operator.kube import PODS, Kube, Object
from likewise_operator.mirror import Mirror, ref_of
from likewise_operator.policies import Policies
from likewise_operator.publisher import Publisher
from likewise_operator.reviews import Reviews
from likewise_operator.vault import Vault
from likewise_store import tokens

RELIST_SECONDS = 300
STREAM_SECONDS = 900
"""The longest that a stream lasts before the sidecar must show its token again."""


@dataclass(frozen=True, slots=True)
class Pod:
    ref: Ref
    uid: str
    labels: dict[str, str]
    has_sidecar: bool
    is_routed: bool
    wants_cache: bool
    is_leaving: bool


def _distil(body: Object) -> Pod:
    metadata = body["metadata"]
    is_over = body.get("status", {}).get("phase") in ("Succeeded", "Failed")
    return Pod(
        ref_of(body),
        metadata["uid"],
        metadata.get("labels") or {},
        has_sidecar=has_sidecar(body),
        is_routed=is_routed(body),
        wants_cache=not is_over and not opted_out(body),
        is_leaving="deletionTimestamp" in metadata,
    )


class Fleet:
    """The control plane's gate in a cluster."""

    def __init__(
        self,
        kube: Kube,
        policies: Policies,
        publisher: Publisher,
        reviews: Reviews,
        vault: Vault,
        *,
        token_seconds: float,
    ) -> None:
        self._policies = policies
        self._reviews = reviews
        self._vault = vault
        self._token_seconds = token_seconds
        self._admitted: dict[str, dict[str, tuple[str, WeakSet[Sidecar]]]] = {}
        self._specs: dict[Ref, object] = {}
        self.pods = Mirror(kube, PODS, _distil)
        self.is_current = publisher.is_current

    async def admit(self, context: Context) -> Sidecar:
        if not self.is_current():
            await context.abort(grpc.StatusCode.UNAVAILABLE, "this replica has lost the API server")
        try:
            async with self._reviews.turn:
                pod = await self._identify(
                    str(dict(context.invocation_metadata() or ()).get("authorization"))
                )
        except Unavailable as error:
            await context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
        if pod is None:
            await context.abort(
                grpc.StatusCode.UNAUTHENTICATED, "send a pod's own token, with the audience likewise.dev"
            )
        sidecar = Sidecar(None, until=time.monotonic() + STREAM_SECONDS * random.uniform(0.5, 1))
        within = self._admitted.setdefault(pod.ref.namespace, {})
        within.setdefault(pod.ref.name, (pod.uid, WeakSet()))[1].add(sidecar)
        self.assign(pod.ref)
        return sidecar

    async def _identify(self, authorization: str) -> Pod | None:
        account = await self._reviews.account(authorization) or {}
        extra = account.get("extra", {})
        names, uids = (extra.get(f"authentication.kubernetes.io/pod-{key}") for key in ("name", "uid"))
        if not (names and uids):
            return None
        pod = await self.pods.fetch(Ref(account["username"].split(":")[2], names[0]))
        return pod if pod and pod.uid == uids[0] else None

    def assign(self, ref: Ref) -> None:
        """Call it whenever the pod changes."""
        within, pod = self._admitted.get(ref.namespace, {}), self.pods.get(ref)
        if ref.name not in within:
            return
        uid, sidecars = within[ref.name]
        if pod is None or pod.uid != uid:
            del within[ref.name]
            for sidecar in sidecars:
                sidecar.ref, sidecar.until = None, 0
            return
        known = self._policies.winner(ref.namespace, pod.labels) if pod.wants_cache else None
        by_label = known and known.spec.tenant.source == "PodLabel" and known.spec.tenant.key
        for sidecar in sidecars:
            sidecar.ref = known.ref if known else None
            sidecar.tenant = pod.labels.get(by_label, "") if by_label else ""

    def reassign(self, ref: Ref) -> None:
        """Call it whenever the policy changes."""
        known = self._policies.get(ref)
        state = known and (known.uid, known.spec.selector, known.spec.tenant)
        if state != self._specs.pop(ref, None):
            for name in list(self._admitted.get(ref.namespace, ())):
                self.assign(Ref(ref.namespace, name))
        if state:
            self._specs[ref] = state

    def index(self, collections: Collection[str]) -> Endpoint:
        index = self._vault.keys.index
        if not index.token:
            return index
        token = tokens.issue(index.token, list(collections), time.time() + self._token_seconds)
        return replace(index, token=token)

    def embedder(self) -> Endpoint:
        return self._vault.keys.embedder
