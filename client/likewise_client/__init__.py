"""A client for the sidecar's gRPC API. A sidecar that cannot be reached is a miss, never an error."""

from likewise_client.client import AsyncClient, Client, Found, Query, Selector, Unreachable

__all__ = ["AsyncClient", "Client", "Found", "Query", "Selector", "Unreachable"]
