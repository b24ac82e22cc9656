"""Entries in Qdrant, be it a server or the embedded index."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import grpc

from likewise.entry import CLOCK_SKEW, Entry, Selector
from likewise.errors import Unavailable
from likewise_store import connection, schema
from likewise_store.messages import pb

# In seconds. Callers set their own deadlines by cancelling; these only rule out waiting for ever.
_POINT_TIMEOUT = 10
_BULK_TIMEOUT = 60
_EVICTION_BATCH = 1000
_FAR_OFF = 2**33
_PAYLOAD = pb.WithPayloadSelector(enable=True)


class MissingCollection(Unavailable):
    """The collection was never made, or has been lost."""


@contextmanager
def _failures(action: str) -> Iterator[None]:
    # The causes are cut off: their text may hold a prompt or a key.
    try:
        yield
    except grpc.aio.AioRpcError as error:
        kind = MissingCollection if error.code() is grpc.StatusCode.NOT_FOUND else Unavailable
        raise kind(f"The index could not {action}: {connection.describe(error)}") from None
    except grpc.aio.UsageError:
        raise Unavailable("The store is closed") from None
    except (grpc.aio.BaseError, ValueError, OverflowError, struct.error) as error:
        raise Unavailable(f"The index could not {action}: {type(error).__name__}") from None


class Store:
    """Every method raises `Unavailable` when it fails, and may be cancelled at any moment."""

    def __init__(self, channel: grpc.aio.Channel, api_key: Callable[[], str] | None) -> None:
        self._channel = channel
        self._points = pb.PointsStub(channel)  # type: ignore[no-untyped-call]
        self._collections = pb.CollectionsStub(channel)  # type: ignore[no-untyped-call]
        self._api_key = api_key

    @classmethod
    def connect(cls, url: str, *, api_key: Callable[[], str] | None = None, ca: bytes | None = None) -> Self:
        """Dials on first use. `api_key` is asked before every call. A malformed URL is a `ConfigError`."""
        return cls(connection.dial(url, ca), api_key)

    async def close(self) -> None:
        await self._channel.close(1)

    async def collections(self) -> list[str]:
        with _failures("list its collections"):
            found = await self._call(self._collections.List, pb.ListCollectionsRequest())
        return sorted(collection.name for collection in found.collections)

    async def ensure(self, collection: str, dimension: int, *, replicas: int = 1, shards: int = 1) -> None:
        try:
            info = await self._describe(collection)
        except MissingCollection:
            info = await self._create(schema.collection(collection, dimension, replicas, shards))
        vector = info.config.params.vectors_config.params_map.map.get(schema.VECTOR)
        if vector is None or (vector.size, vector.distance) != (dimension, pb.Cosine):
            raise Unavailable(f"{collection} exists, but not for {dimension}-dimensional questions")
        with _failures(f"index {collection}"):
            for field, (kind, params) in schema.INDEXES.items():
                if field not in info.payload_schema:
                    request = pb.CreateFieldIndexCollection(
                        collection_name=collection,
                        wait=True,
                        field_name=field,
                        field_type=kind,
                        field_index_params=params,
                    )
                    await self._call(self._points.CreateFieldIndex, request, _BULK_TIMEOUT)

    async def drop(self, collection: str) -> None:
        with _failures(f"drop {collection}"):
            request = pb.DeleteCollection(collection_name=collection)
            await self._call(self._collections.Delete, request, _BULK_TIMEOUT)

    async def put(
        self, collection: str, entry: Entry, vector: bytes | None, *, now: float = _FAR_OFF
    ) -> None:
        """`vector` is little-endian float32. Without one, only `get` finds the entry.

        It gives way to a later answer to the same request, unless that is dated in the future.
        """
        with _failures(f"write to {collection}"):
            later = schema.created_within(entry.created_at, now + CLOCK_SKEW)
            request = pb.UpsertPoints(
                collection_name=collection, wait=True, update_filter=pb.Filter(must_not=[later])
            )
            schema.write_point(request.points.add(), entry, vector)
            await self._call(self._points.Upsert, request)

    async def get(self, collection: str, id: str, now: float) -> Entry | None:
        with _failures(f"read {collection}"):
            request = pb.GetPoints(
                collection_name=collection, ids=[pb.PointId(uuid=id)], with_payload=_PAYLOAD
            )
            found = await self._call(self._points.Get, request)
        return schema.read_point(found.result[0], now) if found.result else None

    async def search(
        self, collection: str, context: str, vector: bytes, *, now: float, min_similarity: float, limit: int
    ) -> list[tuple[Entry, float]]:
        found = await self.neighbours(
            collection, context, vector, now=now, min_similarity=min_similarity, limit=limit
        )
        return [(entry, cosine) for entry, cosine, _ in found]

    async def neighbours(
        self,
        collection: str,
        context: str,
        vector: bytes,
        *,
        now: float,
        min_similarity: float,
        limit: int,
        with_vectors: bool = False,
    ) -> list[tuple[Entry, float, list[float]]]:
        """The nearest live entries of one context with their cosines, best first. Each brings its reply."""
        with _failures(f"search {collection}"):
            request = pb.QueryPoints(
                collection_name=collection,
                using=schema.VECTOR,
                filter=pb.Filter(must=[schema.of_context(context), *schema.live(now)]),
                score_threshold=min_similarity,
                limit=limit,
                with_payload=_PAYLOAD,
            )
            if with_vectors:
                request.with_vectors.enable = True
            request.query.nearest.dense.data.extend(schema.floats(vector))
            found = await self._call(self._points.Query, request)
        return [
            (entry, point.score, schema.read_vector(point))
            for point in found.result
            if (entry := schema.read_point(point, now))
        ]

    async def some(
        self, collection: str, context: str, selector: Selector = (), *, now: float, limit: int
    ) -> list[Entry]:
        """Live entries of one context, whether or not they have a vector."""
        with _failures(f"read {collection}"):
            where = pb.Filter(
                must=[schema.of_context(context), *schema.selected(selector), *schema.live(now)]
            )
            request = pb.ScrollPoints(
                collection_name=collection, filter=where, limit=limit, with_payload=_PAYLOAD
            )
            found = await self._call(self._points.Scroll, request)
        return [entry for point in found.result if (entry := schema.read_point(point, now))]

    async def page(self, collection: str, *, now: float, limit: int) -> list[tuple[Entry, bool]]:
        """Live entries of any context, each with whether it has a vector."""
        with _failures(f"read {collection}"):
            where = pb.Filter(must=schema.live(now))
            request = pb.ScrollPoints(
                collection_name=collection, filter=where, limit=limit, with_payload=_PAYLOAD
            )
            request.with_vectors.enable = True
            found = await self._call(self._points.Scroll, request, _BULK_TIMEOUT)
        read = ((schema.read_point(point, now), bool(schema.read_vector(point))) for point in found.result)
        return [(entry, has_vector) for entry, has_vector in read if entry]

    async def remove(self, collection: str, entries: Sequence[Entry]) -> None:
        """Spares one that has been written afresh since the latest of them."""
        with _failures(f"delete from {collection}"):
            latest = schema.created_by(schema.nanos(max(entry.created_at for entry in entries)))
            await self._delete(
                collection, [schema.among(pb.PointId(uuid=entry.id) for entry in entries), latest]
            )

    async def count(self, collection: str, selector: Selector = (), *, now: float) -> int:
        with _failures(f"count {collection}"):
            return await self._count(collection, [*schema.selected(selector), *schema.live(now)])

    async def purge(
        self, collection: str, selector: Selector, *, before: int, now: float, older_than: float = 0
    ) -> int:
        """Deletes the selected entries numbered below `before`. Returns how many of them were live."""
        with _failures(f"purge {collection}"):
            doomed = schema.numbered_below(selector, before)
            doomed += [schema.created_before(older_than)] if older_than else []
            removed = await self._count(collection, [*doomed, *schema.live(now)])
            await self._delete(collection, doomed)
        return removed

    async def remove_vectors(self, collection: str, selector: Selector, *, before: int) -> None:
        """The selected entries numbered below `before` then serve only identical requests."""
        with _failures(f"delete from {collection}"):
            request = pb.DeletePointVectors(
                collection_name=collection,
                wait=True,
                points_selector=pb.PointsSelector(
                    filter=pb.Filter(must=schema.numbered_below(selector, before))
                ),
                vectors=pb.VectorsSelector(names=[schema.VECTOR]),
            )
            await self._call(self._points.DeleteVectors, request, _BULK_TIMEOUT)

    async def remove_future(self, collection: str, now: float) -> None:
        """Deletes the entries that a wrong clock has dated after now."""
        with _failures(f"sweep {collection}"):
            await self._delete(collection, [schema.created_within(now + CLOCK_SKEW, _FAR_OFF)])

    async def sweep(self, collection: str, *, now: float, quota: int) -> int:
        """Deletes expired entries, then the oldest beyond the quota. Returns how many remain."""
        with _failures(f"sweep {collection}"):
            await self._delete(collection, [schema.expired(now)])
            remaining = await self._count(collection, [])
            # A fixed number of rounds, so that busy writers cannot keep one sweep going for ever.
            for _ in range(math.ceil((remaining - quota) / _EVICTION_BATCH)):
                await self._evict(collection, min(remaining - quota, _EVICTION_BATCH))
                if (remaining := await self._count(collection, [])) <= quota:
                    break
        return remaining

    async def _describe(self, collection: str) -> Any:
        with _failures(f"open {collection}"):
            request = pb.GetCollectionInfoRequest(collection_name=collection)
            return (await self._call(self._collections.Get, request)).result

    async def _create(self, request: pb.CreateCollection) -> Any:
        refusal = None
        try:
            with _failures(f"create {request.collection_name}"):
                await self._call(self._collections.Create, request, _BULK_TIMEOUT)
        except Unavailable as error:
            refusal = error  # No fault if another replica was quicker.
        try:
            return await self._describe(request.collection_name)
        except Unavailable as error:
            raise refusal or error from None

    async def _evict(self, collection: str, count: int) -> None:
        request = pb.ScrollPoints(
            collection_name=collection,
            order_by=pb.OrderBy(key="created_at"),
            limit=count,
            with_payload=pb.WithPayloadSelector(enable=False),
        )
        if oldest := (await self._call(self._points.Scroll, request, _BULK_TIMEOUT)).result:
            # The bound spares an entry that has been written afresh since it was listed.
            still_old = schema.created_by(oldest[-1].order_value.int)
            await self._delete(collection, [schema.among(point.id for point in oldest), still_old])

    async def _count(self, collection: str, conditions: list[pb.Condition]) -> int:
        where = pb.Filter(must=conditions) if conditions else None
        request = pb.CountPoints(collection_name=collection, filter=where, exact=True)
        return int((await self._call(self._points.Count, request, _BULK_TIMEOUT)).result.count)

    async def _delete(self, collection: str, conditions: list[pb.Condition]) -> None:
        points = pb.PointsSelector(filter=pb.Filter(must=conditions))
        request = pb.DeletePoints(collection_name=collection, wait=True, points=points)
        await self._call(self._points.Delete, request, _BULK_TIMEOUT)

    async def _call(self, method: Any, request: object, timeout: float = _POINT_TIMEOUT) -> Any:
        key = self._api_key().strip() if self._api_key else ""
        if not (key.isascii() and key.isprintable()):
            raise Unavailable("The Qdrant API key holds characters that no header can carry")
        return await method(request, timeout=timeout, metadata=(("api-key", key),) if key else None)
