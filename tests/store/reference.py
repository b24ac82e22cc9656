"""qdrant-client's local mode behind a socket. Its own converters read the store's messages."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
from qdrant_client import QdrantClient
from qdrant_client import grpc as pb
from qdrant_client.conversions.conversion import GrpcToRest, RestToGrpc

DONE = pb.PointsOperationResponse(result=pb.UpdateResult(status=pb.Completed))


class Collections(pb.CollectionsServicer):
    def __init__(self, local):
        self.local = local

    def List(self, request, context):
        found = self.local.get_collections().collections
        return pb.ListCollectionsResponse(collections=map(RestToGrpc.convert_collection_description, found))

    def Get(self, request, context):
        info = self.local.get_collection(existing(self.local, request, context))
        return pb.GetCollectionInfoResponse(result=RestToGrpc.convert_collection_info(info))

    def Create(self, request, context):
        if self.local.collection_exists(request.collection_name):
            context.abort(grpc.StatusCode.ALREADY_EXISTS, "")
        vectors = GrpcToRest.convert_vectors_config(request.vectors_config)
        self.local.create_collection(request.collection_name, vectors)
        return pb.CollectionOperationResponse(result=True)

    def Delete(self, request, context):
        return pb.CollectionOperationResponse(result=self.local.delete_collection(request.collection_name))


class Points(pb.PointsServicer):
    def __init__(self, local):
        self.local = local

    def CreateFieldIndex(self, request, context):
        # Local mode has no payload indexes, but the client can still say whether it reads the request.
        GrpcToRest.convert_payload_schema_params(request.field_index_params)
        return DONE

    def Upsert(self, request, context):
        points = [GrpcToRest.convert_point_struct(point) for point in request.points]
        where = (
            GrpcToRest.convert_filter(request.update_filter) if request.HasField("update_filter") else None
        )
        self.local.upsert(existing(self.local, request, context), points, update_filter=where)
        return DONE

    def DeleteVectors(self, request, context):
        selector = GrpcToRest.convert_points_selector(request.points_selector)
        self.local.delete_vectors(existing(self.local, request, context), request.vectors.names[:], selector)
        return DONE

    def Delete(self, request, context):
        selector = GrpcToRest.convert_points_selector(request.points)
        self.local.delete(existing(self.local, request, context), selector)
        return DONE

    def Get(self, request, context):
        ids = [GrpcToRest.convert_point_id(id) for id in request.ids]
        found = self.local.retrieve(existing(self.local, request, context), ids, request.with_payload.enable)
        return pb.GetResponse(result=map(RestToGrpc.convert_record, found))

    def Query(self, request, context):
        found = self.local.query_points(
            existing(self.local, request, context),
            GrpcToRest.convert_query(request.query),
            using=request.using,
            query_filter=GrpcToRest.convert_filter(request.filter),
            score_threshold=request.score_threshold,
            limit=request.limit,
            with_payload=request.with_payload.enable,
            with_vectors=request.with_vectors.enable,
        )
        return pb.QueryResponse(result=map(RestToGrpc.convert_scored_point, found.points))

    def Count(self, request, context):
        where = GrpcToRest.convert_filter(request.filter)
        found = self.local.count(existing(self.local, request, context), where, request.exact)
        return pb.CountResponse(result=pb.CountResult(count=found.count))

    def Scroll(self, request, context):
        found, _ = self.local.scroll(
            existing(self.local, request, context),
            limit=request.limit,
            scroll_filter=GrpcToRest.convert_filter(request.filter),
            order_by=GrpcToRest.convert_order_by(request.order_by) if request.HasField("order_by") else None,
            with_payload=request.with_payload.enable,
        )
        for record in found:
            record.payload = record.payload or {}  # The converter cannot do without.
        return pb.ScrollResponse(result=map(RestToGrpc.convert_record, found))


def existing(local, request, context):
    if not local.collection_exists(request.collection_name):
        context.abort(grpc.StatusCode.NOT_FOUND, "")
    return request.collection_name


@contextmanager
def local_mode():
    local = QdrantClient(":memory:")
    server = grpc.server(ThreadPoolExecutor(1))
    pb.add_CollectionsServicer_to_server(Collections(local), server)
    pb.add_PointsServicer_to_server(Points(local), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        server.stop(None)
