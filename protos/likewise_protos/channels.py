"""gRPC channels between Likewise's own parts."""

import grpc

OPTIONS = (
    # An app's egress proxy is for the outside world.
    ("grpc.enable_http_proxy", 0),
    # gRPC's own back-off grows to two minutes, which would outlast most outages.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
)


def open_channel(target: str, ca: bytes | None = None) -> grpc.aio.Channel:
    if ca is None:
        return grpc.aio.insecure_channel(target, OPTIONS)
    return grpc.aio.secure_channel(target, grpc.ssl_channel_credentials(ca), OPTIONS)
