"""Asks the embedder what its vectors are, since collections are named for that."""

import asyncio
from collections.abc import Callable

import grpc

from likewise.models import VectorSpace
from likewise.snapshot import Endpoint
from likewise_control.registry import Registry
from likewise_protos import embedder_pb2, embedder_pb2_grpc
from likewise_protos.channels import open_channel


async def follow_embedder(registry: Registry, endpoint: Callable[[], Endpoint]) -> None:
    while True:
        embedder = endpoint()
        metadata = [("authorization", f"Bearer {embedder.token}")] if embedder.token else []
        try:
            # A new channel each time, so that a replica that is being replaced is not asked for ever.
            async with open_channel(embedder.address, embedder.ca or None) as channel:
                stub = embedder_pb2_grpc.EmbedderStub(channel)
                model = await stub.Describe(embedder_pb2.DescribeRequest(), timeout=5, metadata=metadata)
            registry.set_space(VectorSpace(model.space, model.dimension))
            await asyncio.sleep(5)
        except grpc.aio.AioRpcError:
            await asyncio.sleep(0.2)
