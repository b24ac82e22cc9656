"""Reaching Qdrant: its address, the channel's settings, and its failures in our own words."""

import ssl
from typing import Any
from urllib.parse import urlsplit

import grpc
from qdrant_client import AsyncQdrantClient

from likewise.errors import ConfigError

_REST_PORT, _GRPC_PORT = 6333, 6334
_CHANNEL = {
    "grpc.enable_http_proxy": 0,
    # gRPC's defaults would leave the cache off for up to two minutes after the server's return.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 500,
    "grpc.min_reconnect_backoff_ms": 2000,  # Despite its name, the time one attempt may take.
    "grpc.dns_min_time_between_resolutions_ms": 1000,
    # A peer that vanished without closing its connection is noticed while calls wait on it.
    "grpc.keepalive_time_ms": 10_000,
    "grpc.keepalive_timeout_ms": 5000,
    "grpc.http2.ping_timeout_ms": 5000,
}
_CAUSES = {
    grpc.StatusCode.UNAVAILABLE: "it cannot be reached; check that the URL names its gRPC port",
    grpc.StatusCode.DEADLINE_EXCEEDED: "it did not answer in time",
    grpc.StatusCode.UNAUTHENTICATED: "the API key or token is missing, wrong or expired",
    grpc.StatusCode.PERMISSION_DENIED: "the API key or token does not allow this",
    grpc.StatusCode.RESOURCE_EXHAUSTED: "it is full, or past a rate or size limit",
    grpc.StatusCode.NOT_FOUND: "the collection does not exist",
}


def open_client(url: str, ca: bytes | None) -> AsyncQdrantClient:
    host, port, tls = address(url)
    if ca and not tls:
        raise ConfigError("A CA is set for Qdrant, but its URL does not start with https://.")
    return AsyncQdrantClient(
        host=host,
        grpc_port=port,
        https=tls,
        prefer_grpc=True,
        grpc_options={**_CHANNEL, "root_certificates": ca or None},
        pool_size=1,
        check_compatibility=False,
        # The client's REST half is never used: keep it from reading proxies and certificates.
        trust_env=False,
        verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
    )


def address(url: str) -> tuple[str, Any, bool]:
    """Host, port and TLS. The client dials `host:port`, which also spells a `unix:/path` target."""
    if url.startswith("unix:"):
        return "unix", url.removeprefix("unix:"), False
    # The URL is not repeated, since a wrong one may hold a key.
    wrong = ConfigError(
        "The Qdrant URL must be http://host[:port], https://host[:port] or unix:/path, "
        "with no user, path or query."
    )
    try:
        parts = urlsplit(url.strip())
        port = parts.port
    except ValueError:
        raise wrong from None
    extras = parts.path.strip("/") or parts.query or "@" in parts.netloc
    if parts.scheme not in ("http", "https") or not parts.hostname or extras:
        raise wrong
    return parts.hostname, _GRPC_PORT if port in (None, _REST_PORT) else port, parts.scheme == "https"


def describe(error: grpc.aio.AioRpcError) -> str:
    """A server's own words may quote the request, so only gRPC's account of a failed dial is kept."""
    details = error.details() or ""
    dial = f": {details}" if details.startswith("failed to connect to all addresses") else ""
    return f"{_CAUSES.get(error.code(), 'see its log')} ({error.code().name}{dial})"
