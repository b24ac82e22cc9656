"""Asks the embedder what its vectors are, since collections are named for that, and for vectors in bulk."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import grpc

from likewise.errors import Unavailable
from likewise.models import VectorSpace
from likewise.snapshot import Endpoint
from likewise_control.registry import Registry
from likewise_protos import embedder_pb2, embedder_pb2_grpc
from likewise_protos.channels import open_channel


async def _call(embedder: Endpoint, method: str, request: object, seconds: float) -> Any:
    metadata = [("authorization", f"Bearer {embedder.token}")] if embedder.token else []
    try:
        # A new channel each time, so that a replica that is being replaced is not asked for ever.
        async with open_channel(embedder.address, embedder.ca or None) as channel:
            call = getattr(embedder_pb2_grpc.EmbedderStub(channel), method)
            return await call(request, timeout=seconds, metadata=metadata)
    except grpc.aio.AioRpcError as error:
        raise Unavailable(f"The embedder failed: {error.code().name}.") from None


async def follow_embedder(
    registry: Registry,
    endpoint: Callable[[], Endpoint],
    prepare: Callable[[VectorSpace], Awaitable[None]] | None = None,
) -> None:
    """`prepare` runs before the first space is published."""
    while True:
        try:
            model = await _call(endpoint(), "Describe", embedder_pb2.DescribeRequest(), 5)
        except Unavailable:
            await asyncio.sleep(0.2)
            continue
        space = VectorSpace(model.space, model.dimension)
        if prepare and registry.space is None:
            await prepare(space)
        registry.set_space(space)
        await asyncio.sleep(5)


async def embed(embedder: Endpoint, space: VectorSpace, texts: list[str]) -> list[bytes | None]:
    """None for a text that is too long."""
    if not texts:
        return []
    reply = await _call(embedder, "Embed", embedder_pb2.EmbedRequest(texts=texts, background=True), 60)
    if reply.space != space.id:
        raise Unavailable(f"The embedder serves the vector space {reply.space}, not {space.id}.")
    vectors, size = reply.vectors, 4 * space.dimension
    return [
        None if at in reply.too_long else vectors[at * size : (at + 1) * size] for at in range(len(texts))
    ]
