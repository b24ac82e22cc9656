"""Clients that read one base URL disagree on whether it ends with the API's version."""

from likewise.policy import Api, Upstream

_VERSIONS = {
    Api.ANTHROPIC: ("/v1", ("/messages", "/files", "/skills", "/models")),
    Api.GEMINI: ("/v1beta", ("/models", "/cachedContents")),
}


def versioned(upstream: Upstream, path: str) -> str:
    """Adds the version where neither the client's path nor the upstream's URL can have it."""
    version, routes = _VERSIONS.get(upstream.api, ("", ()))
    return version + path if path.startswith(routes) and upstream.url.count("/") == 2 else path
