"""The calls that the index answers. gRPC itself refuses all others as unimplemented."""

import logging
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, TypeVar, cast

import grpc
import qdrant_edge as edge

from likewise_store.index import translate
from likewise_store.index.access import Gate, Need
from likewise_store.index.catalog import Catalog, cause, panics_as_errors
from likewise_store.index.collection import IndexKind, Point
from likewise_store.index.translate import invalid, only, unsupported
from likewise_store.index.wire import Refusal
from likewise_store.messages import pb
from likewise_store.values import read_payload, write_payload

_KINDS: dict[int, IndexKind] = {
    pb.FieldTypeKeyword: "Keyword",
    pb.FieldTypeInteger: "Integer",
}
_DONE = pb.PointsOperationResponse(result=pb.UpdateResult(status=pb.Completed))
_MAX_DIMENSION = 65_536
_Found = TypeVar("_Found", pb.GetResponse, pb.QueryResponse, pb.ScrollResponse)

log = logging.getLogger(__name__)


class Service:
    def __init__(self, catalog: Catalog, gate: Gate) -> None:
        self._catalog = catalog
        self._gate = gate

    def handlers(self) -> list[grpc.GenericRpcHandler]:
        collections = {
            "List": self._handler(self._list, pb.ListCollectionsRequest, "list"),
            "Get": self._handler(self._describe, pb.GetCollectionInfoRequest, "read"),
            "Create": self._handler(self._create, pb.CreateCollection, "manage"),
            "Delete": self._handler(self._drop, pb.DeleteCollection, "manage"),
        }
        points = {
            "CreateFieldIndex": self._handler(self._add_index, pb.CreateFieldIndexCollection, "index"),
            "Upsert": self._handler(self._upsert, pb.UpsertPoints, "write"),
            "Delete": self._handler(self._delete, pb.DeletePoints, "write"),
            "DeleteVectors": self._handler(self._delete_vectors, pb.DeletePointVectors, "write"),
            "Get": self._handler(self._get, pb.GetPoints, "read"),
            "Query": self._handler(self._query, pb.QueryPoints, "read"),
            "Count": self._handler(self._count, pb.CountPoints, "read"),
            "Scroll": self._handler(self._scroll, pb.ScrollPoints, "read"),
        }
        return [
            grpc.method_handlers_generic_handler("qdrant.Collections", collections),
            grpc.method_handlers_generic_handler("qdrant.Points", points),
        ]

    def _handler(self, answer: Callable[[Any], Awaitable[Any]], request_type: Any, need: Need) -> Any:
        async def handle(request: Any, context: Any) -> Any:
            name = getattr(request, "collection_name", "")
            try:
                metadata = dict(context.invocation_metadata())
                claims = self._gate.admit(metadata, need, name)
                with panics_as_errors():
                    response = await answer(request)
                if claims and need == "list":
                    visible = [each for each in response.collections if claims.allows("read", each.name)]
                    return pb.ListCollectionsResponse(collections=visible)
                return response
            except Refusal as refusal:
                await context.abort(refusal.code, str(refusal))
            except Exception as error:
                log.error("%s failed with %s", request_type.__name__, cause(error))
                self._catalog.examine(name, error)
                await context.abort(grpc.StatusCode.INTERNAL, "The embedded index failed")

        return grpc.unary_unary_rpc_method_handler(
            handle, request_type.FromString, lambda response: response.SerializeToString()
        )

    async def _list(self, request: pb.ListCollectionsRequest) -> pb.ListCollectionsResponse:
        only(request)
        names = self._catalog.names()
        return pb.ListCollectionsResponse(collections=[pb.CollectionDescription(name=name) for name in names])

    async def _describe(self, request: pb.GetCollectionInfoRequest) -> pb.GetCollectionInfoResponse:
        only(request, "collection_name")
        collection = self._catalog.get(request.collection_name)
        info = pb.CollectionInfo(status=pb.Green, points_count=collection.size())
        for name, size in collection.manifest.vectors.items():
            params = pb.VectorParams(size=size, distance=pb.Cosine)
            info.config.params.vectors_config.params_map.map[name].CopyFrom(params)
        for field, kind in collection.manifest.indexes.items():
            info.payload_schema[field].data_type = pb.PayloadSchemaType.Value(kind)
        return pb.GetCollectionInfoResponse(result=info)

    async def _create(self, request: pb.CreateCollection) -> pb.CollectionOperationResponse:
        # These tune a server and change no answer.
        tuning = ("hnsw_config", "on_disk_payload", "replication_factor", "shard_number")
        only(request, "collection_name", "vectors_config", *tuning)
        only(request.vectors_config, "params_map")
        vectors = request.vectors_config.params_map.map
        for params in vectors.values():
            only(params, "size", "distance")
            if params.distance != pb.Cosine:
                raise unsupported("distances other than cosine")
        if not vectors or not all(1 <= params.size <= _MAX_DIMENSION for params in vectors.values()):
            raise invalid(f"A collection needs a vector of 1 to {_MAX_DIMENSION} dimensions")
        sizes = {translate.field_name(name): params.size for name, params in vectors.items()}
        await self._catalog.create(request.collection_name, sizes)
        return pb.CollectionOperationResponse(result=True)

    async def _drop(self, request: pb.DeleteCollection) -> pb.CollectionOperationResponse:
        only(request, "collection_name")
        return pb.CollectionOperationResponse(result=await self._catalog.drop(request.collection_name))

    async def _add_index(self, request: pb.CreateFieldIndexCollection) -> pb.PointsOperationResponse:
        only(request, "collection_name", "wait", "field_name", "field_type", "field_index_params")
        if request.field_type not in _KINDS:
            raise unsupported("payload indexes other than keyword and integer")
        collection = self._catalog.get(request.collection_name)
        await collection.add_index(translate.field_name(request.field_name), _KINDS[request.field_type])
        return _DONE

    async def _upsert(self, request: pb.UpsertPoints) -> pb.PointsOperationResponse:
        only(request, "collection_name", "wait", "points", "update_filter")
        collection = self._catalog.get(request.collection_name)
        points = [_point(point, collection.manifest.vectors) for point in request.points]
        collection.upsert(points, translate.none_of(request.update_filter))
        return _DONE

    async def _delete(self, request: pb.DeletePoints) -> pb.PointsOperationResponse:
        only(request, "collection_name", "wait", "points")
        await self._catalog.get(request.collection_name).delete(translate.selected(request.points))
        return _DONE

    async def _delete_vectors(self, request: pb.DeletePointVectors) -> pb.PointsOperationResponse:
        only(request, "collection_name", "wait", "points_selector", "vectors")
        collection, names = self._catalog.get(request.collection_name), request.vectors.names[:]
        if not names or not collection.manifest.vectors.keys() >= set(names):
            raise invalid("The collection has no vector of that name")
        await collection.delete(translate.selected(request.points_selector), names)
        return _DONE

    async def _get(self, request: pb.GetPoints) -> pb.GetResponse:
        only(request, "collection_name", "ids", "with_payload")
        ids: list[Any] = [translate.point_id(id) for id in request.ids]
        engine = self._catalog.get(request.collection_name).engine
        return _filled(pb.GetResponse(), engine.retrieve(ids, translate.with_payload(request, True), False))

    async def _query(self, request: pb.QueryPoints) -> pb.QueryResponse:
        only(
            request,
            "collection_name",
            "query",
            "using",
            "filter",
            "score_threshold",
            "limit",
            "with_payload",
            "with_vectors",
        )
        only(request.query, "nearest")
        only(request.with_vectors, "enable")
        collection = self._catalog.get(request.collection_name)
        vector = translate.dense(request.query.nearest, collection.manifest.vectors.get(request.using))
        found = collection.search(
            edge.Query.Nearest(vector, request.using),
            translate.conditions(request.filter),
            translate.limit(request),
            request.score_threshold if request.HasField("score_threshold") else None,
            translate.with_payload(request, False),
            request.with_vectors.enable,
        )
        response = _filled(pb.QueryResponse(), found)
        for target, point in zip(response.result, found, strict=True):
            target.score = point.score
        return response

    async def _count(self, request: pb.CountPoints) -> pb.CountResponse:
        only(request, "collection_name", "filter", "exact")
        where = translate.all_of(translate.conditions(request.filter))
        count = self._catalog.get(request.collection_name).engine.count(edge.CountRequest(True, where))
        return pb.CountResponse(result=pb.CountResult(count=count))

    async def _scroll(self, request: pb.ScrollPoints) -> pb.ScrollResponse:
        only(request, "collection_name", "filter", "order_by", "limit", "with_payload", "with_vectors")
        only(request.with_vectors, "enable")
        only(request.order_by, "key")
        collection = self._catalog.get(request.collection_name)
        ordered = request.HasField("order_by")
        if ordered and collection.manifest.indexes.get(request.order_by.key) != "Integer":
            raise unsupported("an order other than that of an integer index")
        records, _ = collection.engine.scroll(
            edge.ScrollRequest(
                limit=translate.limit(request),
                with_payload=translate.with_payload(request, True),
                with_vector=request.with_vectors.enable,
                filter=translate.all_of(translate.conditions(request.filter)),
                order_by=edge.OrderBy(request.order_by.key) if ordered else None,
            )
        )
        response = _filled(pb.ScrollResponse(), records)
        for target, record in zip(response.result, records, strict=True):
            target.order_value.int = int(record.order_value or 0)
        return response


def _point(point: pb.PointStruct, sizes: dict[str, int]) -> Point:
    only(point, "id", "vectors", "payload")
    only(point.vectors, "vectors")
    named = point.vectors.vectors.vectors
    vectors = {name: translate.dense(named[name], sizes.get(name)) for name in named}
    return translate.point_id(point.id), vectors, read_payload(point.payload)


def _filled(response: _Found, points: Iterable[edge.Record | edge.ScoredPoint]) -> _Found:
    for point in points:
        target = response.result.add()
        target.id.uuid = str(point.id)
        write_payload(target.payload, point.payload or {})
        if isinstance(point.vector, dict):
            for name, values in point.vector.items():
                target.vectors.vectors.vectors[name].dense.data.extend(cast("list[float]", values))
    return response
