"""The sidecar's line to the control plane. Without a recent word from it, nothing is served."""

import asyncio
import contextlib
import logging
import random
import time
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import grpc
import msgspec

from likewise.entry import Selector
from likewise.errors import Unavailable
from likewise.invalidation import Invalidation, Log
from likewise.models import VectorSpace
from likewise.policy import Spec
from likewise.pool import Observation, Pools
from likewise.retired import Retired
from likewise.rules import Rules
from likewise.snapshot import STALE_SECONDS, Endpoint, Snapshot
from likewise_protos import control_pb2, control_pb2_grpc
from likewise_protos.channels import open_channel
from likewise_sidecar import clock
from likewise_sidecar.counts import Counts
from likewise_sidecar.outbox import Outbox

REPORT_SECONDS = 5
OBSERVATIONS_PER_REPORT = 30
MAX_INVALIDATING = 12
"""At once, since the operator refuses a connection's seventeenth call."""
_REFUSED_STREAM = "RST_STREAM with error code 7"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plane:
    address: str
    token_file: Path | None = None
    ca: bytes = b""

    def channel(self) -> grpc.aio.Channel:
        if self.token_file and not self.ca:
            raise ConnectionRefusedError("a token is never sent without TLS")
        return open_channel(self.address, self.ca or None)

    def metadata(self) -> list[tuple[str, str]]:
        # Read each time, since the kubelet renews it.
        return [("authorization", f"Bearer {self.token_file.read_text().strip()}")] if self.token_file else []


class ControlLink:
    def __init__(self, plane: Plane, counts: Counts, on_snapshot: Callable[[Snapshot], None]) -> None:
        self._plane = plane
        self._counts = counts
        self._reported: Counter[str] = Counter()
        self._on_snapshot = on_snapshot
        self._stub: control_pb2_grpc.ControlAsyncStub | None = None
        self._snapshot: Snapshot | None = None
        self._spec = ""
        self._heard_at = 0.0
        self._updated = asyncio.Event()
        self._to_report = asyncio.Event()
        self._observations: deque[Observation] = deque(maxlen=2000)
        self._retired: Retired | None = None
        self._writing: list[int] = []
        self._invalidating = asyncio.Semaphore(MAX_INVALIDATING)
        self.outbox = Outbox(self._record)
        self.key = b""
        """Kept while cut off, so that a credential rejected meanwhile is still recognised."""

    @property
    def snapshot(self) -> Snapshot | None:
        return self._snapshot if time.monotonic() - self._heard_at < STALE_SECONDS else None

    async def run(self) -> None:
        complaint = None
        while True:
            try:
                await self._watch()
            except (grpc.aio.AioRpcError, OSError, ValueError) as error:
                cause = error.code().name if isinstance(error, grpc.aio.AioRpcError) else type(error).__name__
                if cause != complaint:
                    log.warning("The control plane's stream broke (%s); reconnecting.", complaint := cause)
            self._stub = None
            # Spread out, so that a fleet does not come back all at once.
            await asyncio.sleep(random.uniform(0.1, 0.6))

    async def _watch(self) -> None:
        async with self._plane.channel() as channel, asyncio.timeout(STALE_SECONDS / 2) as silence:
            self._stub, is_first = control_pb2_grpc.ControlStub(channel), True
            async for update in self._stub.Watch(self._reports(), metadata=self._plane.metadata()):
                silence.reschedule(asyncio.get_running_loop().time() + STALE_SECONDS / 2)
                if update.time and clock.follow(update.time, is_first=is_first):
                    self._snapshot = None  # So that memory, which would look younger, begins anew.
                is_first = False
                if kind := update.WhichOneof("content"):
                    self._snapshot = self._decode(update.snapshot) if kind == "snapshot" else None
                    if self._snapshot:
                        self._on_snapshot(self._snapshot)
                    self._to_report.set()
                    self._updated.set()
                    self._updated = asyncio.Event()
                self._heard_at = time.monotonic()

    def _decode(self, message: control_pb2.Snapshot) -> Snapshot:
        last, self._snapshot = self._snapshot, None
        same = last is not None and (self._spec, last.key) == (message.spec, message.key)
        invalidations = Log.decode(message.log)
        if self._retired is None or message.key != self.key:
            self._retired = Retired(invalidations)
        self._retired.follow(invalidations)
        self._spec, self.key = message.spec, message.key
        return Snapshot(
            name=message.name,
            generation=message.generation,
            rules=last.rules if last and same else Rules(Spec.model_validate_json(message.spec)),
            log=invalidations,
            retired=self._retired,
            pools=Pools.decode(message.pools),
            key=message.key,
            tenant=message.tenant,
            space=VectorSpace(message.space, message.dimension) if message.space else None,
            collections=dict(message.collections),
            index=Endpoint(message.index.address, message.index.ca, message.index.token),
            embedder=Endpoint(message.embedder.address, message.embedder.ca, message.embedder.token),
        )

    def observe(self, observation: Observation) -> None:
        self._observations.append(observation)
        self._to_report.set()

    @contextlib.contextmanager
    def writing(self, snapshot: Snapshot) -> Iterator[None]:
        """Keeps the records after this snapshot from retiring while a write to the index may still land."""

        def end() -> None:
            self._writing.remove(snapshot.log.head)
            if self._snapshot and self._snapshot.log.head > snapshot.log.head:
                self._to_report.set()

        self._writing.append(snapshot.log.head)
        try:
            yield
        except asyncio.CancelledError:
            asyncio.get_running_loop().call_later(STALE_SECONDS, end)
            raise
        except BaseException:
            end()
            raise
        end()

    async def flush(self) -> None:
        """Sends the last counts. No report is acknowledged, so this allows it a moment to arrive."""
        self._counts.settle()
        self._to_report.set()
        await asyncio.sleep(0.25)

    async def _reports(self) -> AsyncIterator[control_pb2.Report]:
        while True:
            self._to_report.clear()
            outcomes = self._counts.outcomes
            news, self._reported = outcomes - self._reported, outcomes.copy()
            seen = [
                self._observations.popleft()
                for _ in range(min(len(self._observations), OBSERVATIONS_PER_REPORT))
            ]
            yield control_pb2.Report(
                generation=self._snapshot.generation if self._snapshot else 0,
                heard=min([self._snapshot.log.head, *self._writing]) if self._snapshot else 0,
                outcomes=news,
                books=msgspec.json.encode(books) if (books := self._counts.news()) else b"",
                observations=msgspec.json.encode(seen) if seen else b"",
            )
            if not self._observations:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._to_report.wait(), REPORT_SECONDS)
                await asyncio.sleep(0.05)

    async def invalidate(self, selector: Selector) -> int | None:
        """Returns once this sidecar obeys the record, with the number of entries removed if that is known."""
        async with self._invalidating:
            response = await self._call("Invalidate", _request(Invalidation(selector=selector)))
        return response.removed if response.HasField("removed") else None

    async def _record(self, invalidations: Sequence[Invalidation]) -> None:
        await self._call("Record", control_pb2.RecordRequest(invalidations=map(_request, invalidations)))

    async def _call(self, method: str, request: Any) -> control_pb2.InvalidateResponse:
        try:
            async with asyncio.timeout(30):
                response = await self._send(method, request)
                while self._snapshot and self._snapshot.log.head < response.number:
                    await self._updated.wait()
        except grpc.aio.AioRpcError as error:
            raise Unavailable(f"the control plane refused: {error.details()}") from error
        except (OSError, grpc.aio.UsageError, asyncio.CancelledError) as error:
            # A channel that closes cancels its calls.
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise Unavailable("the control plane did not answer") from error
        return response

    async def _send(self, method: str, request: Any) -> control_pb2.InvalidateResponse:
        while self._stub:
            try:
                call = getattr(self._stub, method)(request, metadata=self._plane.metadata())
                response: control_pb2.InvalidateResponse = await call
                return response
            except grpc.aio.AioRpcError as error:
                # The server's limit also counts calls that it has answered but not yet cleared away.
                if _REFUSED_STREAM not in (error.details() or ""):
                    raise
            await asyncio.sleep(random.uniform(0.01, 0.1))
        raise Unavailable("the control plane is not connected")


def _request(invalidation: Invalidation) -> control_pb2.InvalidateRequest:
    groups = [control_pb2.InvalidateRequest.Group(marks=sorted(group)) for group in invalidation.selector]
    return control_pb2.InvalidateRequest(selector=groups, older_than=invalidation.older_than)
