"""One collection: a shard in a folder, and the upkeep that keeps it small.

Edge holds the GIL, so it is called on the event loop and long work is cut into slices. For that
reason Edge's `optimize()` is never called. No graph is built, and the room of deleted points is won
back by copying the live ones into the next generation of the shard, while writes go to both.

`collection.json` is replaced atomically and names the generation in use. Whatever it does not name
is the remains of interrupted work.
"""

import asyncio
import os
import shutil
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import msgspec
import qdrant_edge as edge
from grpc import StatusCode

from likewise_store.index.shard import LAST_FREE_BYTES, MIN_FREE_BYTES, Shard, has_room, require_room, scrap
from likewise_store.index.translate import all_of
from likewise_store.index.wire import Refusal

MANIFEST = "collection.json"
MAX_POINTS = 200_000

_POINT_BYTES = 2048
_MIN_GARBAGE = 1000
_DELETE_SLICE = 256
_COPY_SLICE = 16
_PAUSE = 0.001
_LONG_PAUSE = 0.05
"""After a slice that waits for the disk, so that the calls behind it can end."""
_SPARE_CANDIDATES = 64

IndexKind: TypeAlias = Literal["Keyword", "Integer"]
Point: TypeAlias = tuple[Any, Any, dict[str, Any]]
"""Id, named vectors and payload."""


class Manifest(msgspec.Struct):
    name: str
    vectors: dict[str, int]
    indexes: dict[str, IndexKind] = {}
    generation: int = 0
    written: int = 0
    """Points written to this generation. Those that are no longer live still take room."""
    size: int = 0
    """Live points when it was saved. Edge opens a shard that lacks certain files as an empty one."""


class Collection:
    def __init__(self, manifest: Manifest, shard: Shard) -> None:
        self.manifest = manifest
        self._folder = shard.path.parent
        self._shard = shard
        self._successor: Shard | None = None
        self._saving = asyncio.Lock()

    @classmethod
    def create(cls, folder: Path, manifest: Manifest) -> Self:
        """It is on the disk only once it has been saved."""
        return cls(manifest, Shard.create(folder / str(manifest.generation), manifest.vectors))

    @classmethod
    def load(cls, folder: Path, manifest: Manifest) -> Self:
        shard = Shard.load(folder / str(manifest.generation))
        if manifest.size and not shard.size():
            shard.close()
            raise Refusal(StatusCode.DATA_LOSS, f"none of its {manifest.size} points is left")
        for other in folder.iterdir():
            if other.is_dir() and other != shard.path:
                shutil.rmtree(other)
        return cls(manifest, shard)

    @property
    def engine(self) -> edge.EdgeShard:
        """For reading."""
        return self._shard.engine

    def size(self) -> int:
        return self._shard.size()

    async def add_index(self, field: str, kind: IndexKind) -> None:
        self._apply(_indexing(field, kind), 0)
        self.manifest.indexes[field] = kind
        await self.save()

    def upsert(self, points: list[Point], condition: edge.Filter | None = None) -> None:
        """A point that exists is replaced only if it meets the condition."""
        if self.manifest.written + len(points) > MAX_POINTS and self.size() + len(points) > MAX_POINTS:
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, f"A collection holds at most {MAX_POINTS} points")
        self._apply(*_upserting(points, condition))
        self.manifest.written += len(points)

    async def delete(self, must: list[Any], vectors: list[str] | None = None) -> None:
        """Deletes the points, or only these vectors of theirs. It outlasts a power cut once this returns."""
        where, offset, found = all_of(must), None, False
        while True:
            request = edge.ScrollRequest(offset, _DELETE_SLICE, where, with_payload=False)
            records, offset = self.engine.scroll(request)
            if ids := [record.id for record in records]:
                update = edge.UpdateOperation
                operation = update.delete_vectors(ids, vectors) if vectors else update.delete_points(ids)
                self._apply(operation, len(ids) * _POINT_BYTES, LAST_FREE_BYTES)
                found = True
            if offset is None:
                break
            await asyncio.sleep(_PAUSE)
        if found:
            await self._shard.sync()
            await self.save()

    def search(
        self,
        query: edge.Query,
        must: list[Any],
        limit: int,
        threshold: float | None,
        with_payload: bool,
        with_vector: bool,
    ) -> list[edge.ScoredPoint]:
        def nearest(conditions: list[Any], count: int, whole: bool) -> list[edge.ScoredPoint]:
            request = edge.SearchRequest(
                query,
                count,
                filter=all_of(conditions),
                with_payload=whole and with_payload,
                with_vector=whole and with_vector,
                score_threshold=threshold,
            )
            return self.engine.search(request)

        # Testing a range on every point costs several times more than scoring them all. So rank by the
        # first condition alone and test the leaders. If enough pass, no other point can beat them.
        wanted = limit + _SPARE_CANDIDATES
        leaders = nearest(must[:1], wanted, False)
        if not leaders:
            return []
        found = nearest([edge.HasIdCondition({point.id for point in leaders}), *must], limit, True)
        return found if len(found) == limit or len(leaders) < wanted else nearest(must, limit, True)

    async def sync(self) -> None:
        if not self._shard.is_synced:
            await self._shard.sync()
            await self.save()

    async def save(self, **changes: int) -> None:
        draft = self._folder / f"{MANIFEST}.new"
        async with self._saving:
            self.manifest.size = self.size()
            with draft.open("wb") as file:
                file.write(msgspec.json.encode(msgspec.structs.replace(self.manifest, **changes)))
                file.flush()
                await asyncio.to_thread(os.fsync, file)
            self._require_open()
            draft.replace(self._folder / MANIFEST)
            self.manifest = msgspec.structs.replace(self.manifest, **changes)

    async def compact(self) -> None:
        """Starts a new generation, if that is worth its while."""
        if not self._is_wasteful():
            return
        await self.save()  # So that a crash does not forget the waste.
        generation = self.manifest.generation + 1
        shutil.rmtree(path := self._folder / str(generation), ignore_errors=True)
        successor = self._successor = Shard.create(path, self.manifest.vectors)
        try:
            await self._copy_to(successor)
            await successor.sync()
            await self.save(generation=generation, written=successor.size())
            self._shard, self._successor = successor, self._shard
        finally:
            if loser := self._successor:
                self._successor, waste = None, scrap(loser.path)
                loser.close()
                await asyncio.to_thread(shutil.rmtree, waste, ignore_errors=True)

    def close(self) -> None:
        shards, self._successor = self._shards(), None
        for shard in shards:
            shard.close()

    def _is_wasteful(self) -> bool:
        written = self.manifest.written
        if has_room(self._folder, MIN_FREE_BYTES):
            return written >= _MIN_GARBAGE and written - (live := self.size()) >= max(live, _MIN_GARBAGE)
        # Only a compaction gives room back, and the copy must fit in the little that is left.
        # Its log is about as large again.
        share = self.size() / written if written else 1
        return share < 0.9 and has_room(self._folder, LAST_FREE_BYTES + 2 * share * self._shard.disk_bytes())

    async def _copy_to(self, successor: Shard) -> None:
        for field, kind in list(self.manifest.indexes.items()):
            await asyncio.sleep(_LONG_PAUSE)
            successor.apply(_indexing(field, kind), 0)
        offset = None
        while True:
            await asyncio.sleep(_PAUSE if offset else _LONG_PAUSE)
            require_room(self._folder, LAST_FREE_BYTES)
            request = edge.ScrollRequest(offset, _COPY_SLICE, with_payload=True, with_vector=True)
            records, offset = self.engine.scroll(request)
            successor.apply(*_upserting([(r.id, r.vector or {}, r.payload or {}) for r in records]))
            if offset is None:
                return

    def _require_open(self) -> None:
        """Once it is dropped, its folder's name may be another collection's."""
        self._shard.engine  # noqa: B018

    def _shards(self) -> list[Shard]:
        # The successor first: if it fails, the shard in use still shows that the work is undone.
        return [self._successor, self._shard] if self._successor else [self._shard]

    def _apply(self, operation: edge.UpdateOperation, weight: int, room: int = MIN_FREE_BYTES) -> None:
        require_room(self._folder, room)
        for shard in self._shards():
            shard.apply(operation, weight)


def _indexing(field: str, kind: IndexKind) -> edge.UpdateOperation:
    return edge.UpdateOperation.create_field_index(field, getattr(edge.PayloadSchemaType, kind))


def _upserting(points: list[Point], condition: edge.Filter | None = None) -> tuple[edge.UpdateOperation, int]:
    """The operation, and roughly the bytes that it writes."""
    text = sum(len(value) for *_, payload in points for value in payload.values() if isinstance(value, str))
    operation = edge.UpdateOperation.upsert_points([edge.Point(*point) for point in points], condition)
    return operation, text + len(points) * _POINT_BYTES
