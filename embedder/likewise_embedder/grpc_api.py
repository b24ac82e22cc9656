"""The gRPC service, with standard health and reflection."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from functools import partial
from itertools import count
from typing import Any

import grpc
from google.protobuf.message import Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from likewise.errors import ConfigError, Unavailable
from likewise_embedder.access import Access
from likewise_embedder.batching import Overloaded
from likewise_embedder.engine import Results
from likewise_embedder.service import MOST_BYTES, MOST_ITEMS, Service
from likewise_protos import embedder_pb2 as pb
from likewise_protos import embedder_pb2_grpc
from likewise_telemetry import traces

Context = grpc.aio.ServicerContext[Any, Any]

_LOOKUP_ITEMS = 64
_GRACE_SECONDS = 5
_OPTIONS = [
    ("grpc.max_receive_message_length", MOST_BYTES),
    ("grpc.so_reuseport", 0),
    # A client looks up the replicas again when a connection is retired, and so finds new ones.
    ("grpc.max_connection_age_ms", 20_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
]


class _Embedder(embedder_pb2_grpc.EmbedderServicer):
    def __init__(self, service: Service, access: Access) -> None:
        self._service, self._access = service, access
        self._idle_streams: set[Context] = set()
        self._closing = False

    async def Describe(self, request: pb.DescribeRequest, context: Context) -> pb.DescribeResponse:
        await self._admit(context)
        embedder = self._service.embedder
        return pb.DescribeResponse(
            space=embedder.space.id,
            dimension=embedder.space.dimension,
            model=embedder.card.name,
            verifier=self._service.verifiers[""].card.name,
            device=self._service.device,
        )

    async def Embed(self, request: pb.EmbedRequest, context: Context) -> pb.EmbedResponse:
        await self._admit(context)
        return await self._embed(request, context)

    async def Entail(self, request: pb.EntailRequest, context: Context) -> pb.EntailResponse:
        await self._admit(context)
        return await self._entail(request, context)

    async def EmbedStream(self, request_iterator: object, context: Context) -> None:  # type: ignore[override]
        await self._converse(self._embed, context)

    async def EntailStream(self, request_iterator: object, context: Context) -> None:  # type: ignore[override]
        await self._converse(self._entail, context)

    async def ClassifyStream(self, request_iterator: object, context: Context) -> None:  # type: ignore[override]
        await self._converse(self._classify, context)

    async def end_streams(self) -> None:
        """Sends callers to other replicas. A stream that is at work ends after its reply."""
        self._closing = True
        while self._idle_streams:
            with suppress(grpc.aio.BaseError):
                await self._idle_streams.pop().abort(grpc.StatusCode.UNAVAILABLE, "The embedder is stopping.")

    async def _converse(self, answer: Callable[[Any, Context], Awaitable[object]], context: Context) -> None:
        for turn in count():
            self._idle_streams.add(context)
            try:
                request = await context.read()
            finally:
                self._idle_streams.discard(context)
            if not isinstance(request, Message) or context.done():
                return
            # A caller whose stream is refused before it has written may never learn why.
            if turn == 0:
                await self._admit(context)
            await context.write(await answer(request, context))
            if self._closing:
                return

    async def _admit(self, context: Context) -> None:
        metadata: Any = context.invocation_metadata() or ()
        if not self._access.admits(dict(metadata).get("authorization", "")):
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "Send the embedder's bearer token.")

    async def _embed(self, request: pb.EmbedRequest, context: Context) -> pb.EmbedResponse:
        items, embedder = len(request.texts), self._service.embedder
        with _traced("embeddings", embedder.card.name, request.traceparents, items):
            work = partial(self._service.embed, request.texts[:])
            results = await _answer(context, items, work, background=request.background)
        return pb.EmbedResponse(
            space=embedder.space.id,
            vectors=results.values.tobytes(),
            too_long=results.too_long.nonzero()[0].tolist(),
        )

    async def _entail(self, request: pb.EntailRequest, context: Context) -> pb.EntailResponse:
        items, name = len(request.premises), request.verifier
        if len(request.hypotheses) != items:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, "Send one hypothesis for each premise.")
        if name not in self._service.verifiers:
            return pb.EntailResponse()
        work = partial(self._service.entail, request.premises[:], request.hypotheses[:], verifier=name)
        with _traced("entail", self._service.verifiers[name].card.name, request.traceparents, items):
            results = await _answer(context, items, work)
        return pb.EntailResponse(
            probabilities=results.values[:, 0].tolist(),
            verifier=name,
            too_long=results.too_long.nonzero()[0].tolist(),
        )

    async def _classify(self, request: pb.ClassifyRequest, context: Context) -> pb.ClassifyResponse:
        if (engine := self._service.classifiers.get(request.classifier)) is None:
            await context.abort(grpc.StatusCode.NOT_FOUND, "There is no classifier of that name.")
        items, card = len(request.texts), engine.card
        with _traced("classify", card.name, request.traceparents, items):
            work = partial(self._service.classify, engine, request.texts[:])
            results = await _answer(context, items, work, background=request.background)
        return pb.ClassifyResponse(
            labels=card.labels,
            probabilities=results.values.ravel().tolist(),
            too_long=results.too_long.nonzero()[0].tolist(),
        )


def _traced(operation: str, model: str, parents: Sequence[str], items: int) -> AbstractContextManager[None]:
    if not parents:
        return nullcontext()
    attributes = {"gen_ai.operation.name": operation, "gen_ai.request.model": model}
    return traces.shared_span(
        f"{operation} {model}", parents[:_LOOKUP_ITEMS], {**attributes, "likewise.items": items}
    )


async def _answer(
    context: Context, items: int, work: Callable[..., Awaitable[Results]], *, background: bool = False
) -> Results:
    if items > MOST_ITEMS:
        await context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"Send at most {MOST_ITEMS} items a call.")
    try:
        return await work(bulk=background or items > _LOOKUP_ITEMS)
    except Overloaded:
        await context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "The embedder's queue is full.")
    except Unavailable as error:
        await context.abort(grpc.StatusCode.INTERNAL, str(error))


@asynccontextmanager
async def listening(service: Service, address: str, access: Access) -> AsyncIterator[None]:
    server = grpc.aio.server(options=_OPTIONS)
    embedder = _Embedder(service, access)
    embedder_pb2_grpc.add_EmbedderServicer_to_server(embedder, server)
    name = pb.DESCRIPTOR.services_by_name["Embedder"].full_name
    status = health.aio.HealthServicer()
    await status.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    reflection.enable_server_reflection([name, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    try:
        if access.certificate:
            server.add_secure_port(address, access.certificate.for_grpc())
        else:
            server.add_insecure_port(address)
    except RuntimeError as error:
        raise ConfigError(
            f"Cannot listen on {address}. --listen needs a free HOST:PORT or unix:PATH in a real folder."
        ) from error
    await server.start()
    try:
        yield
    finally:
        await status.enter_graceful_shutdown()
        await asyncio.gather(server.stop(_GRACE_SECONDS), embedder.end_streams())
