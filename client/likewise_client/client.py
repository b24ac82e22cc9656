from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Self, TypedDict, Unpack

import grpc

from likewise_protos import cache_pb2 as pb
from likewise_protos.cache_pb2_grpc import CacheStub
from likewise_protos.channels import OPTIONS

ADDRESS = "127.0.0.1:8789"
_PURGE_SECONDS = 40


class Query(TypedDict, total=False):
    """The fields of `LookupRequest`, besides the question and the name."""

    tenant: str
    end_user: str
    scope: Mapping[str, str]
    sources: Mapping[str, str]
    instructions: str
    tags: Sequence[str]
    max_age_seconds: float
    exact_only: bool


class Selector(TypedDict, total=False):
    """The fields of `InvalidateRequest`."""

    tenant: str
    tags: Sequence[str]
    entry: str
    end_user: str
    vary: Mapping[str, str]
    all: bool


@dataclass(frozen=True)
class Found:
    reason: str
    """As in the proxy's `Cache-Status`, or `unreachable`."""
    answer: str | None = None
    """None on a miss."""
    entry: str = ""
    age_seconds: float = 0
    similarity: float | None = None
    ticket: str = field(default="", repr=False)


class Unreachable(Exception):
    """An invalidation was not confirmed, so the old answers may still be served."""


def _found(response: pb.LookupResponse) -> Found:
    return Found(
        response.reason,
        response.answer if response.hit else None,
        response.entry,
        response.age_seconds,
        response.similarity if response.HasField("similarity") else None,
        response.ticket,
    )


def _removed(response: pb.InvalidateResponse) -> int | None:
    return response.removed if response.HasField("removed") else None


def _listed(tags: Sequence[str]) -> Sequence[str]:
    if isinstance(tags, str):
        raise TypeError("tags is a list of strings, not one string")
    return tags


def _purge(selector: Selector) -> pb.InvalidateRequest:
    # On the wire, no tags would mean any tags.
    if "tags" in selector and not _listed(selector["tags"]):
        raise ValueError("tags is empty; leave it out to purge whatever the tags")
    return pb.InvalidateRequest(**selector)


@contextmanager
def _confirmed() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        kind = ValueError if error.code() is grpc.StatusCode.INVALID_ARGUMENT else Unreachable
        raise kind(error.details()) from error


class Client:
    def __init__(self, name: str, address: str = ADDRESS, *, timeout: float = 1) -> None:
        """`name` tells this kind of answer from others. The policy's rules see it as the model."""
        self._name, self._timeout = name, timeout
        self._channel = grpc.insecure_channel(address, OPTIONS)
        self._stub = CacheStub(self._channel)

    def lookup(self, question: str, **query: Unpack[Query]) -> Found:
        _listed(query.get("tags", ()))
        with suppress(grpc.RpcError, UnicodeError):
            request = pb.LookupRequest(question=question, name=self._name, **query)
            return _found(self._stub.Lookup(request, timeout=self._timeout))
        return Found("unreachable")

    def store(self, miss: Found, answer: str, *, tags: Sequence[str] = ()) -> bool:
        """Stores the answer to a lookup that missed. False if it was not stored."""
        with suppress(grpc.RpcError, UnicodeError):
            request = pb.StoreRequest(ticket=miss.ticket, answer=answer, tags=_listed(tags))
            return bool(miss.ticket) and self._stub.Store(request, timeout=self._timeout).stored
        return False

    def invalidate(self, **selector: Unpack[Selector]) -> int | None:
        """How many entries were removed, if known. Raises `Unreachable` rather than fail in silence."""
        with _confirmed():
            return _removed(self._stub.Invalidate(_purge(selector), timeout=_PURGE_SECONDS))

    def feedback(self, entry: str) -> None:
        """Reports a hit as wrong, which removes its entry."""
        with _confirmed():
            self._stub.Feedback(pb.FeedbackRequest(entry=entry), timeout=_PURGE_SECONDS)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient:
    """`Client` for asyncio. Make it inside the running loop."""

    def __init__(self, name: str, address: str = ADDRESS, *, timeout: float = 1) -> None:
        self._name, self._timeout = name, timeout
        self._channel = grpc.aio.insecure_channel(address, OPTIONS)
        self._stub = CacheStub(self._channel)

    async def lookup(self, question: str, **query: Unpack[Query]) -> Found:
        _listed(query.get("tags", ()))
        with suppress(grpc.RpcError, UnicodeError):
            request = pb.LookupRequest(question=question, name=self._name, **query)
            return _found(await self._stub.Lookup(request, timeout=self._timeout))
        return Found("unreachable")

    async def store(self, miss: Found, answer: str, *, tags: Sequence[str] = ()) -> bool:
        with suppress(grpc.RpcError, UnicodeError):
            request = pb.StoreRequest(ticket=miss.ticket, answer=answer, tags=_listed(tags))
            return bool(miss.ticket) and (await self._stub.Store(request, timeout=self._timeout)).stored
        return False

    async def invalidate(self, **selector: Unpack[Selector]) -> int | None:
        with _confirmed():
            return _removed(await self._stub.Invalidate(_purge(selector), timeout=_PURGE_SECONDS))

    async def feedback(self, entry: str) -> None:
        with _confirmed():
            await self._stub.Feedback(pb.FeedbackRequest(entry=entry), timeout=_PURGE_SECONDS)

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
