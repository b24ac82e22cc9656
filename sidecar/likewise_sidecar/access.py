"""Who may read the metrics, which name tenants and models and show spending.

Each pod has a token of its own. One that all shared would reach anybody whose pod Prometheus scrapes.
"""

from contextlib import suppress
from hmac import compare_digest
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

_LOOPBACK = ("127.0.0.1", "::1")
_REFUSAL = "Add ?token= with the value of this pod's annotation likewise.dev/metrics-token.\n"


def guard_metrics(token_file: Path | None) -> Middleware:
    def admits(request: web.Request) -> bool:
        # A mesh's proxy may call from loopback, but it calls the pod's own address.
        if request.remote in _LOOPBACK and request.get_extra_info("sockname", ("",))[0] in _LOOPBACK:
            return True
        with suppress(OSError):
            # Read each time, since the kubelet follows the annotation.
            if token := token_file and token_file.read_bytes():
                return compare_digest(request.query.get("token", "").encode(errors="replace"), token)
        return False

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path not in ("/healthz", "/readyz") and not admits(request):
            raise web.HTTPForbidden(text=_REFUSAL)
        return await handler(request)

    return guard
