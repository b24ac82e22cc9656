"""One collection: an Edge shard in a folder, and the upkeep that keeps it small.

Edge holds the GIL, so everything runs on the event loop and long work is cut into slices. For that
reason Edge's `optimize()` is never called. No graph is built, and the room of deleted points is won
back by copying the live ones into the next generation of the shard, while writes go to both.

`collection.json` is replaced atomically and names the generation in use. Whatever it does not name
is the remains of interrupted work.
"""

import asyncio
import os
import shutil
import uuid
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import msgspec
import qdrant_edge as edge
from grpc import StatusCode

from likewise_store.index.translate import all_of
from likewise_store.index.wire import Refusal

MANIFEST = "collection.json"
MAX_POINTS = 200_000
# Edge maps sparse files into memory, so a full disk would kill the process, not fail the write.
MIN_FREE_BYTES = 128 << 20

_FLUSH_BYTES = 16 << 20
_POINT_BYTES = 2048
_MIN_GARBAGE = 1000
_DELETE_SLICE = 256
_COPY_SLICE = 16
_PAUSE = 0.001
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


def require_room(folder: Path) -> None:
    if shutil.disk_usage(folder).free < MIN_FREE_BYTES:
        raise Refusal(StatusCode.RESOURCE_EXHAUSTED, f"Under {MIN_FREE_BYTES >> 20} MiB of disk are free")


class Collection:
    def __init__(self, folder: Path, manifest: Manifest, shard: edge.EdgeShard) -> None:
        self.manifest = manifest
        self._folder = folder
        self._shard: edge.EdgeShard | None = shard
        self._successor: edge.EdgeShard | None = None
        self._unflushed = 0

    @classmethod
    def create(cls, folder: Path, manifest: Manifest) -> Self:
        collection = cls(folder, manifest, _new_shard(folder / str(manifest.generation), manifest))
        collection._save()
        return collection

    @classmethod
    def load(cls, folder: Path, manifest: Manifest) -> Self:
        current = folder / str(manifest.generation)
        shard = edge.EdgeShard.load(str(current))
        for other in folder.iterdir():
            if other.is_dir() and other != current:
                shutil.rmtree(other)
        return cls(folder, manifest, shard)

    @property
    def shard(self) -> edge.EdgeShard:
        if self._shard is None:
            raise Refusal(StatusCode.NOT_FOUND, "The collection has been dropped")
        return self._shard

    def size(self) -> int:
        return self.shard.count(edge.CountRequest())

    def add_index(self, field: str, kind: IndexKind) -> None:
        self._apply(_indexing(field, kind), 0)
        self.manifest.indexes[field] = kind
        self._save()

    def upsert(self, points: list[Point]) -> None:
        require_room(self._folder)
        if self.manifest.written + len(points) > MAX_POINTS and self.size() + len(points) > MAX_POINTS:
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, f"A collection holds at most {MAX_POINTS} points")
        self.manifest.written += len(points)
        self._apply(*_upserting(points))

    async def delete(self, must: list[Any]) -> None:
        where, offset = all_of(must), None
        while True:
            request = edge.ScrollRequest(offset, _DELETE_SLICE, where, with_payload=False)
            records, offset = self.shard.scroll(request)
            if records:
                operation = edge.UpdateOperation.delete_points([record.id for record in records])
                self._apply(operation, len(records) * _POINT_BYTES)
            if offset is None:
                return
            await asyncio.sleep(_PAUSE)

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
            return self.shard.search(request)

        # Testing a range on every point costs several times more than scoring them all. So rank by the
        # first condition alone and test the leaders. If enough pass, no other point can beat them.
        wanted = limit + _SPARE_CANDIDATES
        leaders = nearest(must[:1], wanted, False)
        if not leaders:
            return []
        found = nearest([edge.HasIdCondition({point.id for point in leaders}), *must], limit, True)
        return found if len(found) == limit or len(leaders) < wanted else nearest(must, limit, True)

    def flush(self) -> None:
        """Lets Edge cut its write-ahead log, and makes the writes so far outlast a power cut."""
        if self._unflushed and self._shard:
            self._unflushed = 0
            for shard in self._shards():
                shard.flush()
            self._save()

    async def compact(self) -> None:
        """Starts a new generation once the dead points outnumber the live ones."""
        if self.manifest.written < _MIN_GARBAGE:
            return
        live = self.size()
        if self.manifest.written - live < max(live, _MIN_GARBAGE):
            return
        require_room(self._folder)
        old, new = (self._folder / str(self.manifest.generation + step) for step in (0, 1))
        shutil.rmtree(new, ignore_errors=True)
        successor = self._successor = _new_shard(new, self.manifest)
        try:
            await self._copy_to(successor)
            successor.flush()
            self._save(generation=self.manifest.generation + 1, written=successor.count(edge.CountRequest()))
            self._shard, self._successor = successor, self.shard
            await asyncio.sleep(_PAUSE)
        finally:
            if loser := self._successor:
                self._successor = None
                loser.close()
                # Renamed first, since the collection may be dropped and made anew meanwhile.
                waste = (old if self._shard is successor else new).rename(self._folder / uuid.uuid4().hex)
                await asyncio.to_thread(shutil.rmtree, waste, ignore_errors=True)

    def close(self) -> None:
        try:
            self.flush()
        finally:
            shards = self._shards()
            self._shard = self._successor = None
            for shard in shards:
                shard.close()

    async def _copy_to(self, successor: edge.EdgeShard) -> None:
        offset = None
        while True:
            require_room(self._folder)
            request = edge.ScrollRequest(offset, _COPY_SLICE, with_payload=True, with_vector=True)
            records, offset = self.shard.scroll(request)
            operation, weight = _upserting([(r.id, r.vector or {}, r.payload or {}) for r in records])
            successor.update(operation)
            self._note(weight)
            if offset is None:
                return
            await asyncio.sleep(_PAUSE)

    def _shards(self) -> list[edge.EdgeShard]:
        # The successor first: if it fails, the shard in use still shows that the work is undone.
        return [self._successor, self.shard] if self._successor else [self.shard]

    def _apply(self, operation: edge.UpdateOperation, weight: int) -> None:
        for shard in self._shards():
            shard.update(operation)
        self._note(weight)

    def _note(self, weight: int) -> None:
        """A flush takes as long as there is to write, so little may pile up."""
        self._unflushed += weight
        if self._unflushed >= _FLUSH_BYTES:
            self.flush()

    def _save(self, **changes: int) -> None:
        manifest = msgspec.structs.replace(self.manifest, **changes)
        draft = self._folder / f"{MANIFEST}.new"
        with draft.open("wb", buffering=0) as file:
            file.write(msgspec.json.encode(manifest))
            os.fsync(file)
        draft.replace(self._folder / MANIFEST)
        self.manifest = manifest


def _new_shard(path: Path, manifest: Manifest) -> edge.EdgeShard:
    vectors = {
        name: edge.EdgeVectorParams(size, edge.Distance.Cosine) for name, size in manifest.vectors.items()
    }
    path.mkdir(parents=True)
    shard = edge.EdgeShard.create(str(path), edge.EdgeConfig(vectors=vectors, max_search_threads=1))
    for field, kind in manifest.indexes.items():
        shard.update(_indexing(field, kind))
    return shard


def _indexing(field: str, kind: IndexKind) -> edge.UpdateOperation:
    return edge.UpdateOperation.create_field_index(field, getattr(edge.PayloadSchemaType, kind))


def _upserting(points: list[Point]) -> tuple[edge.UpdateOperation, int]:
    """The operation, and roughly the bytes that it writes."""
    text = sum(len(value) for *_, payload in points for value in payload.values() if isinstance(value, str))
    operation = edge.UpdateOperation.upsert_points([edge.Point(*point) for point in points])
    return operation, text + len(points) * _POINT_BYTES
