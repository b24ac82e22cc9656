"""The sidecar's gRPC API, on loopback."""

import asyncio
import time
from typing import Any

import grpc
import msgspec
from grpc import StatusCode
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from likewise import keys
from likewise.entry import FORMAT_VERSION, Entry
from likewise.errors import ConfigError, Unavailable
from likewise.manifest import validate
from likewise.purge import Purge, entry_id
from likewise.reasons import Reason
from likewise.report import report
from likewise.snapshot import Snapshot
from likewise_protos import cache_pb2, cache_pb2_grpc
from likewise_sidecar import clock
from likewise_sidecar.backends import Backends, Down
from likewise_sidecar.consultation import Desk
from likewise_sidecar.link import ControlLink
from likewise_sidecar.lookups import Lookups
from likewise_sidecar.stages import note_outcome
from likewise_telemetry import traces

MAX_CALLS = 512
_Context = grpc.aio.ServicerContext[Any, Any]


class CacheApi(cache_pb2_grpc.CacheServicer):
    def __init__(self, link: ControlLink, backends: Backends, desk: Desk) -> None:
        self._link = link
        self._backends = backends
        self._cache, self._auditor, self._counts = desk.cache, desk.auditor, desk.counts
        self._lookups = Lookups(desk)

    async def _snapshot(self, context: _Context) -> Snapshot:
        await self._cache.caught_up(1)
        return self._link.snapshot or await context.abort(
            StatusCode.UNAVAILABLE, "the sidecar has no policy yet"
        )

    async def Lookup(self, request: cache_pb2.LookupRequest, context: _Context) -> cache_pb2.LookupResponse:
        if not traces.tracing:
            return await self._lookups.look_up(self._link.snapshot, request)
        metadata: Any = context.invocation_metadata() or ()
        with traces.span("likewise.v1.Cache/Lookup", "SERVER", dict(metadata)):
            found = await self._lookups.look_up(self._link.snapshot, request)
            note_outcome(Reason(found.reason), found.entry or None)
            return found

    async def Store(self, request: cache_pb2.StoreRequest, context: _Context) -> cache_pb2.StoreResponse:
        return cache_pb2.StoreResponse(stored=await self._lookups.store(request))

    async def Invalidate(
        self, request: cache_pb2.InvalidateRequest, context: _Context
    ) -> cache_pb2.InvalidateResponse:
        snapshot = await self._snapshot(context)
        given = {field.name: value for field, value in request.ListFields()}
        policy, everything = given.pop("policy", None), given.pop("all", False)
        if policy not in (None, snapshot.name):
            await context.abort(StatusCode.NOT_FOUND, f"this cache runs the policy {snapshot.name}")
        try:
            if bool(given) == (everything or (policy is not None and not given)):
                raise ConfigError(
                    "name either the whole policy, or a tenant, tag, entry, end user or varyBy value"
                )
            named = {name: given.get(name) for name in ("tenant", "entry")}
            purge = validate(
                Purge,
                {
                    **named,
                    "endUser": given.get("end_user"),
                    "tags": list(request.tags),
                    "varyBy": dict(request.vary),
                },
            )
            selector = purge.selector(snapshot.key, snapshot.rules.spec, snapshot.tenant)
            in_memory = len(self._cache.in_memory(snapshot, selector))
            removed = await self._link.invalidate(selector)
        except ConfigError as error:
            await context.abort(StatusCode.INVALID_ARGUMENT, str(error))
        except Unavailable as error:
            await context.abort(StatusCode.UNAVAILABLE, str(error))
        return cache_pb2.InvalidateResponse(removed=None if removed is None else max(removed, in_memory))

    async def Feedback(
        self, request: cache_pb2.FeedbackRequest, context: _Context
    ) -> cache_pb2.InvalidateResponse:
        outcome = await self.Invalidate(cache_pb2.InvalidateRequest(entry=request.entry), context)
        self._counts.reported_wrong += 1
        return outcome

    async def Report(self, request: cache_pb2.ReportRequest, context: _Context) -> cache_pb2.Document:
        snapshot, books = await self._snapshot(context), self._counts.books()
        found = report(
            snapshot.name, snapshot.rules.spec, books, snapshot.pools, self._auditor.answers, time.time()
        )
        return cache_pb2.Document(json=msgspec.json.encode(found).decode())

    async def Sample(self, request: cache_pb2.ReportRequest, context: _Context) -> cache_pb2.Document:
        snapshot = await self._snapshot(context)
        if not snapshot.rules.spec.shadow_sample:
            await context.abort(
                StatusCode.FAILED_PRECONDITION, "set the policy's `shadowSample`, and `mode: Shadow`"
            )
        return cache_pb2.Document(json=msgspec.json.encode(self._auditor.sample(snapshot)).decode())

    async def Inspect(
        self, request: cache_pb2.InspectRequest, context: _Context
    ) -> cache_pb2.InspectResponse:
        snapshot = await self._snapshot(context)
        try:
            entry = await asyncio.wait_for(self._find(snapshot, entry_id(request.entry)), 10)
        except ValueError as error:
            await context.abort(StatusCode.INVALID_ARGUMENT, str(error))
        except (Down, Unavailable, TimeoutError):
            await context.abort(StatusCode.UNAVAILABLE, "the index is not ready or does not answer")
        if entry is None:
            await context.abort(
                StatusCode.NOT_FOUND, "no entry has this id; it may have expired or been invalidated"
            )
        return cache_pb2.InspectResponse(
            entry=entry.id,
            tenant=keys.marked("tenant", entry.marks)[0],
            question=entry.question,
            reply=entry.reply.decode(),
            tags=keys.marked("tag", entry.marks),
            created_at=entry.created_at - snapshot.log.ahead,
            expires_at=entry.expires_at - snapshot.log.ahead,
            format_version=FORMAT_VERSION,
        )

    async def _find(self, snapshot: Snapshot, wanted: str) -> Entry | None:
        if held := self._cache.in_memory(snapshot, keys.selector(snapshot.key, entry=wanted)):
            return held[0]
        if not snapshot.collections:
            raise Unavailable
        for collection in snapshot.collections.values():
            entry = await self._backends.store.get(collection, wanted, clock.now())
            if entry and not snapshot.log.kills(entry):
                return entry
        return None


async def grpc_server(api: CacheApi) -> grpc.aio.Server:
    server = grpc.aio.server(options=[("grpc.so_reuseport", 0)], maximum_concurrent_rpcs=MAX_CALLS)
    cache_pb2_grpc.add_CacheServicer_to_server(api, server)
    health_pb2_grpc.add_HealthServicer_to_server(status := health.aio.HealthServicer(), server)
    name = cache_pb2.DESCRIPTOR.services_by_name["Cache"].full_name
    await status.set(name, health_pb2.HealthCheckResponse.SERVING)
    reflection.enable_server_reflection([name, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    return server
