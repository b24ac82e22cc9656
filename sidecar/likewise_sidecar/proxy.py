"""The proxy's front door: routes a request, and holds what its requests share."""

import logging
from collections.abc import Hashable, Iterable

from aiohttp import web

from likewise import keys
from likewise.credentials import Standing, fingerprint
from likewise.dialects import dialect_for
from likewise.dialects.versions import versioned
from likewise.directives import read_directives
from likewise.entry import Selector
from likewise.plan import Request
from likewise.policy import Upstream
from likewise.reasons import Reason
from likewise_sidecar import clock
from likewise_sidecar.consultation import Consultation, Desk
from likewise_sidecar.exchange import Exchange
from likewise_sidecar.flights import Flight
from likewise_sidecar.link import ControlLink
from likewise_sidecar.relay import Relay
from likewise_sidecar.repeats import MAX_REPEAT_BYTES, Repeats
from likewise_sidecar.responses import error_response, hit_response
from likewise_sidecar.stages import note_call, note_status
from likewise_telemetry import traces

log = logging.getLogger(__name__)


class Proxy:
    def __init__(self, link: ControlLink, desk: Desk, upstreams: Iterable[Upstream]) -> None:
        self._link = link
        self.routes = {upstream.name: upstream for upstream in upstreams}
        self.desk = desk
        self.relay = Relay()
        self.repeats = Repeats()
        self.standing = Standing()
        self.flights: dict[Hashable, Flight] = {}

    def add_route(self, upstream: Upstream, *, repoint: bool) -> None:
        """A route outlives its policy, since an app may still be pointed at it."""
        if repoint or upstream.name not in self.routes:
            self.routes[upstream.name] = upstream

    async def handle(self, http: web.BaseRequest) -> web.StreamResponse:
        if not traces.tracing:
            return await self._receive(http)
        with traces.span("likewise", "SERVER", _joined_headers(http)):
            response = await self._receive(http)
            note_status(response.status)
            return response

    async def _receive(self, http: web.BaseRequest) -> web.StreamResponse:
        if "Expect" in http.headers and http.headers["Expect"].lower() == "100-continue" and http.transport:
            http.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = begun = None
        if http.method == "POST" and 0 < (http.content_length or 0) <= MAX_REPEAT_BYTES:
            content = http.content
            body = content.read_nowait() if content.is_eof() else await content.read()
            if plan := self.repeats.plan(self.repeats.key(http, body), self._link.snapshot):
                note_call(plan)
                begun = Consultation(self.desk, plan, self.standing)
                try:
                    if hit := begun.recall():
                        return hit_response(plan, hit)
                except Exception:
                    begun = None  # The long way reports it, and goes upstream.
        return await self._route(http, body, begun)

    async def _route(
        self, http: web.BaseRequest, body: bytes | None, begun: Consultation | None
    ) -> web.StreamResponse:
        target, _, query = http.raw_path.partition("?")
        name, slash, path = target[1:].partition("/")
        upstream = self.routes.get(name)
        if upstream is None:
            known = ", ".join(f"/{name}" for name in self.routes)
            return error_response(404, "unknown-upstream", f"End the client's base URL with one of: {known}.")
        headers, snapshot = _joined_headers(http), self._link.snapshot
        request = Request(
            name=name,
            url=upstream.url,
            path=versioned(upstream, slash + path),
            query=query,
            headers=headers,
            directives=read_directives(headers),
            credential=fingerprint(self._link.key, upstream.url, headers, query),
            began=clock.now(),
        )
        dialect = dialect_for(upstream.api, request.path) if http.method == "POST" else None
        exchange = Exchange(self, http, request, dialect, body)
        owner, _, deleted = request.path.rpartition("/")
        if http.method == "DELETE" and owner.endswith("/responses") and deleted:
            # A hit would name a response that the caller's next turn could not build on.
            self._withdraw(keys.selector(self._link.key, response=deleted), request.credential)
            await self._link.outbox.flush(1)
        if dialect is None:
            return await exchange.forward(Reason.ROUTE)
        try:
            if snapshot is None or (name, upstream.api, upstream.url) not in snapshot.rules.upstreams:
                return await exchange.forward(Reason.NO_POLICY)
            return await exchange.answer(snapshot, dialect, begun)
        except Exception:
            if exchange.answered or http.transport is None:
                raise
            log.exception("A lookup failed; its request goes upstream.")
            return await exchange.forward(Reason.INTERNAL_ERROR)
        finally:
            exchange.share.release()

    def reject(self, credential: str, model: str = "", *, purge: bool) -> None:
        """A purge carries the provider's refusal to other replicas, and past a restart."""
        self.standing.reject(credential, clock.now())
        if purge:
            self._withdraw(keys.selector(self._link.key, credential=credential, model=model), credential)

    def _withdraw(self, selector: Selector, credential: str) -> None:
        """Any caller can cause these, so too many of them cost only that caller's entries."""
        if self.desk.cache.has_marked(selector):
            self._link.outbox.add(selector)
        elif self.standing.was_accepted(credential):
            self._link.outbox.add(selector, wider=keys.selector(self._link.key, credential=credential))
        else:
            self._link.outbox.add(selector, expendable=True)


def _joined_headers(http: web.BaseRequest) -> dict[str, str]:
    headers = {name.lower(): value for name, value in http.headers.items()}
    if len(headers) < len(http.headers):
        return {name: ", ".join(http.headers.getall(name)) for name in headers}
    return headers
