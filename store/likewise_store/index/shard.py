"""An Edge shard on disk, kept so that a slow or full disk neither stalls nor kills the index.

Edge holds the GIL, and its `flush()` waits for the disk about a hundred times. But it replays its
write-ahead log when it loads. So a thread syncs the log, and `flush()` is only for keeping the log short.
"""

import asyncio
import os
import shutil
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Self

import qdrant_edge as edge
from grpc import StatusCode

from likewise_store.index.wire import Refusal

# Edge maps sparse files into memory, so a full disk would kill the process, not fail the write.
MIN_FREE_BYTES = 128 << 20
"""For new data. What is left serves the deletes and the compaction that make room again."""
LAST_FREE_BYTES = 16 << 20
"""For any change at all."""
WASTE = ".waste"

_FLUSH_BYTES = 16 << 20
_OVERDUE_BYTES = 64 << 20
_CALM_SECONDS = 0.2


def has_room(folder: Path, least: float) -> bool:
    return shutil.disk_usage(folder).free >= least


def require_room(folder: Path, least: int) -> None:
    if not has_room(folder, least):
        raise Refusal(StatusCode.RESOURCE_EXHAUSTED, f"Under {least >> 20} MiB of disk are free")


def scrap(folder: Path) -> Path:
    """Frees the folder's name at once. A shard that is closed afterwards finds no files to flush."""
    waste = folder.with_name(uuid.uuid4().hex + WASTE)
    with suppress(FileNotFoundError):
        folder.rename(waste)
    return waste


class Shard:
    def __init__(self, path: Path, engine: edge.EdgeShard, unflushed: int) -> None:
        self.path = path
        self.is_synced = True
        self._engine: edge.EdgeShard | None = engine
        self._unflushed = unflushed

    @classmethod
    def create(cls, path: Path, sizes: dict[str, int]) -> Self:
        vectors = {name: edge.EdgeVectorParams(size, edge.Distance.Cosine) for name, size in sizes.items()}
        path.mkdir(parents=True)
        return cls(path, edge.EdgeShard.create(str(path), edge.EdgeConfig(vectors, max_search_threads=1)), 0)

    @classmethod
    def load(cls, path: Path) -> Self:
        segments = [each for each in (path / "segments").iterdir() if each.is_dir() and each.name[0] != "."]
        # Edge would take such a segment for a half-made one, delete it and open empty.
        for segment in segments or [path / "segments"]:
            (segment / "version.info").stat()
        # How much was replayed is not known, so the log counts as long.
        return cls(path, edge.EdgeShard.load(str(path)), _FLUSH_BYTES)

    @property
    def engine(self) -> edge.EdgeShard:
        if self._engine is None:
            raise Refusal(StatusCode.NOT_FOUND, "The collection has been dropped")
        return self._engine

    def size(self) -> int:
        return self.engine.count(edge.CountRequest())

    def disk_bytes(self) -> int:
        return sum(path.stat().st_blocks for path in self.path.rglob("*")) * 512

    def apply(self, operation: edge.UpdateOperation, weight: int) -> None:
        """`weight` is roughly the bytes that it writes."""
        self.engine.update(operation)
        self.is_synced = False
        self._unflushed += weight

    async def sync(self) -> None:
        """Makes the writes so far outlast a power cut."""
        self.is_synced = True
        await asyncio.to_thread(_sync, self.path / "wal")
        if self._unflushed >= _FLUSH_BYTES:
            # This leaves the flush little to write, and shows about how long it would hold up every call.
            is_calm = await asyncio.to_thread(_sync, self.path) < _CALM_SECONDS
            is_due = is_calm or self._unflushed >= _OVERDUE_BYTES
            if is_due and self._engine and has_room(self.path, LAST_FREE_BYTES):
                self._engine.flush()
                self._unflushed = 0

    def close(self) -> None:
        engine, self._engine = self._engine, None
        if engine:
            engine.close()


def _sync(folder: Path) -> float:
    """Returns the seconds that it took. Files may vanish meanwhile."""
    began = time.monotonic()
    for parent, _, names in os.walk(folder):
        for name in (*names, "."):
            with suppress(FileNotFoundError):
                descriptor = os.open(Path(parent, name), os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)
    return time.monotonic() - began
