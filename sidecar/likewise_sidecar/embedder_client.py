"""The models over gRPC. Concurrent lookups share messages, and messages are spread over replicas."""

import asyncio
import logging
import re
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, Generic, TypeVar

import grpc
from google.protobuf.message import Message

from likewise.errors import Unavailable
from likewise.models import SMALL_VERIFIER, VectorSpace
from likewise_protos.channels import Options, keepalive, open_channel
from likewise_protos.embedder_pb2 import ClassifyRequest, EmbedRequest, EntailRequest
from likewise_protos.embedder_pb2_grpc import EmbedderStub
from likewise_telemetry import traces

Item = TypeVar("Item")
Answer = TypeVar("Answer")
Stream = grpc.aio.StreamStreamCall[Any, Any]

_ITEMS_PER_MESSAGE = 64
"""The most that the server treats as a lookup."""
_MESSAGES_IN_FLIGHT = 8
_STREAM_SECONDS = 1
"""A stream stays with one replica, and each new one goes to the next."""
_LONGEST_TEXT = 16_384
"""In characters. It keeps one caller's text from making a shared message too large."""
_SURROGATE = re.compile("[\ud800-\udfff]")
_OPTIONS: Options = (
    # The server retires each connection after a while, which makes the channel look for new replicas.
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.service_config_disable_resolution", 1),
    # A replica that stops answering is taken out of the rotation, and what was buffered for it is freed.
    *keepalive(5),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.keepalive_permit_without_calls", 1),
)
log = logging.getLogger(__name__)


class EmbedderClient:
    def __init__(self, target: str, *, ca: bytes | None = None, token: str | None = None) -> None:
        self.space: VectorSpace | None = None
        """When set, vectors of any other space are refused."""
        self._channel = open_channel(target, ca, _OPTIONS)
        stub = EmbedderStub(self._channel)
        metadata = (("authorization", f"Bearer {token}"),) if token else None
        self._embedding = _Streams(partial(stub.EmbedStream, metadata=metadata))
        self._entailing = _Streams(partial(stub.EntailStream, metadata=metadata))
        self._classifying = _Streams(partial(stub.ClassifyStream, metadata=metadata))
        self._texts = _Joiner(self._embed)
        self._exchanges = cache(lambda *kind: _Joiner(partial(self._classify, *kind)))
        self._pairs: dict[str, _Joiner[tuple[str, str], float | None]] = {}
        self._lacking: set[str] = set()

    async def embed(self, text: str) -> bytes | None:
        if not _sendable(text):
            return None
        [(space, vector)] = await self._texts.ask([text])
        if self.space is not None and space != self.space.id:
            raise Unavailable(f"The embedder serves the vector space {space}, not {self.space.id}.")
        return vector

    async def classify(
        self, text: str, classifier: str, *, background: bool = False
    ) -> Mapping[str, float] | None:
        return (await self._exchanges(classifier, background).ask([text]))[0] if _sendable(text) else None

    async def entail(self, pairs: Sequence[tuple[str, str]], verifier: str = "") -> list[float | None] | None:
        scores = await self._scores(verifier, pairs)
        return None if verifier in self._lacking and not any(scores) else scores

    async def _scores(self, verifier: str, pairs: Sequence[tuple[str, str]]) -> list[float | None]:
        if verifier not in self._pairs:
            self._pairs[verifier] = _Joiner(partial(self._entail, verifier))
        sendable = {index: pair for index, pair in enumerate(pairs) if all(map(_sendable, pair))}
        answers = await self._pairs[verifier].ask(list(sendable.values())) if sendable else []
        return list(map(dict(zip(sendable, answers, strict=True)).get, range(len(pairs))))

    async def close(self) -> None:
        await self._channel.close()

    async def _embed(self, texts: list[str], parents: list[str]) -> list[tuple[str, bytes | None]]:
        reply = await self._embedding.call(EmbedRequest(texts=texts, traceparents=parents))
        vectors, too_long = reply.vectors, set(reply.too_long)
        size = len(vectors) // len(texts)
        return [
            (reply.space, None if index in too_long else vectors[start : start + size])
            for index, start in enumerate(range(0, len(vectors), size))
        ]

    async def _classify(
        self, classifier: str, background: bool, texts: list[str], parents: list[str]
    ) -> list[Mapping[str, float] | None]:
        request = ClassifyRequest(
            texts=texts, classifier=classifier, background=background, traceparents=parents
        )
        reply = await self._classifying.call(request)
        labels, values, too_long = reply.labels[:], reply.probabilities[:], set(reply.too_long)
        return [
            None if index in too_long else dict(zip(labels, values[start:], strict=False))
            for index, start in enumerate(range(0, len(values), len(labels)))
        ]

    async def _entail(
        self, verifier: str, pairs: list[tuple[str, str]], parents: list[str]
    ) -> list[float | None]:
        premises, hypotheses = zip(*pairs, strict=True)
        reply = await self._entailing.call(
            EntailRequest(premises=premises, hypotheses=hypotheses, verifier=verifier, traceparents=parents)
        )
        if reply.verifier != verifier:
            if verifier not in (*self._lacking, SMALL_VERIFIER):
                log.warning(
                    "The policy names the verifier %r, which the embedder lacks, so it proves no rewording. "
                    "Restart `likewise serve`, or add it to the chart's embedder.extraVerifiers.",
                    verifier,
                )
            self._lacking.add(verifier)
            return [None] * len(pairs)
        self._lacking.discard(verifier)
        too_long = set(reply.too_long)
        return [None if index in too_long else value for index, value in enumerate(reply.probabilities)]


def _sendable(text: str) -> bool:
    return len(text) <= _LONGEST_TEXT and (text.isascii() or not _SURROGATE.search(text))


class _Streams:
    """Keeps streams open between messages, one message at a time on each, so that each can be cancelled."""

    def __init__(self, open_stream: Callable[[], Stream]) -> None:
        self._open = open_stream
        self._idle: deque[tuple[Stream, float]] = deque()

    async def call(self, request: Message) -> Any:
        while self._idle:
            stream, expiry = self._idle.popleft()
            if stream.done() or time.monotonic() > expiry:
                stream.cancel()
                continue
            try:
                return await self._exchange(stream, expiry, request)
            except grpc.aio.AioRpcError as error:
                # Its replica may have left since the last message. Another one can answer.
                if error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.OK):
                    raise
        return await self._exchange(self._open(), time.monotonic() + _STREAM_SECONDS, request)

    async def _exchange(self, stream: Stream, expiry: float, request: Message) -> Any:
        try:
            # A failed write says less than the stream's status.
            with suppress(grpc.aio.AioRpcError, asyncio.InvalidStateError):
                await stream.write(request)
            reply = await stream.read()
            if not isinstance(reply, Message):
                raise grpc.aio.AioRpcError(await stream.code(), grpc.aio.Metadata(), grpc.aio.Metadata())
        except BaseException:
            stream.cancel()
            raise
        self._idle.append((stream, expiry))
        return reply


class _Joiner(Generic[Item, Answer]):
    """Sends together whatever is waiting when a slot is free, so a lone caller never waits for company."""

    def __init__(self, send: Callable[[list[Item], list[str]], Awaitable[list[Answer]]]) -> None:
        self._send = send
        self._waiting: dict[asyncio.Future[list[Answer]], tuple[list[Item], str | None]] = {}
        self._messages: dict[asyncio.Task[None], list[asyncio.Future[list[Answer]]]] = {}
        self._gathering = False

    async def ask(self, items: list[Item]) -> list[Answer]:
        caller = asyncio.get_running_loop().create_future()
        self._waiting[caller] = items, traces.traceparent()
        self._start()
        try:
            answers: list[Answer] = await caller
            return answers
        except asyncio.CancelledError:
            self._waiting.pop(caller, None)
            for message, callers in self._messages.items():
                if caller in callers and all(other.done() for other in callers):
                    message.cancel()
            raise

    def _start(self) -> None:
        if self._waiting and not self._gathering and len(self._messages) < _MESSAGES_IN_FLIGHT:
            self._gathering = True
            callers: list[asyncio.Future[list[Answer]]] = []
            message = asyncio.create_task(self._deliver(callers))
            self._messages[message] = callers
            message.add_done_callback(self._finished)

    def _finished(self, message: asyncio.Task[None]) -> None:
        for caller in self._messages.pop(message):
            if not caller.done():
                caller.set_exception(Unavailable("The connection to the embedder was closed."))
        self._start()

    async def _deliver(self, callers: list[asyncio.Future[list[Answer]]]) -> None:
        items: list[Item] = []
        ends = [0]
        for caller, (more, _) in self._waiting.items():
            if items and len(items) + len(more) > _ITEMS_PER_MESSAGE:
                break
            items += more
            callers.append(caller)
            ends.append(len(items))
        parents = [parent for caller in callers if (parent := self._waiting.pop(caller)[1])]
        self._gathering = False
        self._start()
        if not items:
            return
        try:
            answers = await self._send(items, parents)
            problem = "" if len(answers) == len(items) else "a reply of the wrong size"
        except Exception as error:
            problem = error.code().name if isinstance(error, grpc.aio.AioRpcError) else type(error).__name__
        for caller, start, end in zip(callers, ends, ends[1:], strict=False):
            if caller.done():
                continue
            if problem:
                caller.set_exception(Unavailable(f"The embedder failed: {problem}."))
            else:
                caller.set_result(answers[start:end])
