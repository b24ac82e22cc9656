"""One request's way through the sidecar. Whatever fails on the way, the request goes upstream."""

import asyncio
import logging
from collections.abc import AsyncIterator
from functools import partial
from typing import TYPE_CHECKING

import aiohttp
import msgspec
from aiohttp import web

from likewise.compression import decompressed
from likewise.credentials import is_refusal
from likewise.dialects.base import MALFORMED, Dialect, Json, Usage
from likewise.ledger import MAX_NAME, Bill, Where
from likewise.plan import MAX_BODY_BYTES, Plan, Request, footprint, make_plan, read_call
from likewise.policy import Mode
from likewise.prefix import SHORTEST_PREFIX
from likewise.reasons import Reason
from likewise.recorder import Recorder
from likewise.snapshot import Snapshot
from likewise.subject import storable
from likewise_sidecar import clock
from likewise_sidecar.budget import BUDGET_BYTES, Share
from likewise_sidecar.consultation import Consultation
from likewise_sidecar.flights import Flight
from likewise_sidecar.memory import Hit
from likewise_sidecar.relay import Body, Tap
from likewise_sidecar.responses import error_response, hit_response, send
from likewise_sidecar.stages import note_call, note_outcome, note_reply, note_status, stage
from likewise_sidecar.threads import INLINE_BYTES, run_sized

if TYPE_CHECKING:
    from likewise_sidecar.proxy import Proxy

BYTES_PER_REQUEST = 16 * 1024
_ONLY_RELAYED = (Reason.DISABLED, Reason.NO_POLICY, Reason.OVERLOADED, Reason.TOO_LARGE)
log = logging.getLogger(__name__)


class Exchange:
    def __init__(
        self,
        proxy: "Proxy",
        http: web.BaseRequest,
        request: Request,
        dialect: Dialect | None,
        body: bytes | None,
    ) -> None:
        """`body` is given if it has been read."""
        self._proxy = proxy
        self._http = http
        self._request = request
        self._dialect = dialect
        self._body: Body = body or (http.content if http.body_exists else None)
        self._size = 0
        self._flight: Flight | None = None
        self._consultation: Consultation | None = None
        self._tenant = self._model = ""
        self._lookup_seconds: float | None = None
        self._unaccounted = False
        self.share = Share(proxy.desk.budget)
        self.answered = False

    async def answer(
        self, snapshot: Snapshot, dialect: Dialect, begun: Consultation | None
    ) -> web.StreamResponse:
        """A consultation that has begun goes on, or its hit would get a second chance to escape its audit."""
        named = snapshot.tenant_of(self._request.headers)
        self._tenant = named if named in snapshot.rules.spec.tenant.allowed else snapshot.tenant
        if snapshot.rules.spec.mode is Mode.DISABLED:
            return await self.forward(Reason.DISABLED)
        if "origin" in self._request.headers:
            return await self.forward(Reason.BROWSER)
        body = await self._read_body()
        if isinstance(body, Reason):
            return await self.forward(body)
        if (call := begun.plan.call if begun else read_call(dialect, self._request, body)) is None:
            return await self.forward(Reason.MALFORMED)
        self._model = call.model
        plan = begun.plan if begun else make_plan(snapshot, dialect, self._request, call)
        if isinstance(plan, Reason):
            return await self.forward(plan)
        note_call(plan)
        consultation = self._consultation = begun or Consultation(
            self._proxy.desk, plan, self._proxy.standing
        )
        consultation.share = self.share
        if hit := consultation.recall():
            return await self._serve(plan, hit)
        await consultation.examine(len(body))

        key, asked = (plan.id, snapshot.log.latest(plan.marks)), self._request.directives
        # Who samples the same prompt several times at once wants several answers.
        alone = consultation.refusal or asked.only_if_cached or plan.call.temperature > 0
        if not alone and plan.settings.mode is Mode.SERVE:
            # A stream without usage can leave an entry that serves only its like.
            flights, own = self._proxy.flights, (*key, plan.call.omits_usage)
            if flight := flights.get(own) or flights.get((*key, False)):
                await flight.follow(stream=plan.call.stream)
                if hit := consultation.recall():
                    return await self._serve(plan, hit)
            elif not asked.no_store:
                self._flight = Flight(flights, own)
                return await self._flight.lead(partial(self._search, consultation))
        return await self._search(consultation)

    async def _read_body(self) -> bytes | Reason:
        """Decompressed. Whatever the outcome, all that was read can still be forwarded as it came."""
        if (announced := self._http.content_length or 0) > MAX_BODY_BYTES:
            return Reason.TOO_LARGE
        if announced > self._proxy.desk.budget.free:
            return Reason.OVERLOADED
        if not isinstance(body := self._body, bytes):
            chunks: list[bytes] = []
            size, content = 0, self._http.content
            while chunk := await content.readany():
                chunks.append(chunk)
                size += len(chunk)
                if size > MAX_BODY_BYTES or not self.share.resize(size):
                    self._body = _chain(chunks, content)
                    return Reason.TOO_LARGE if size > MAX_BODY_BYTES else Reason.OVERLOADED
            body = self._body = b"".join(chunks)
        needed = BYTES_PER_REQUEST
        if encoding := self._request.headers.get("content-encoding"):
            needed += len(body)
            if (plain := decompressed(body, encoding, MAX_BODY_BYTES)) is None:
                return Reason.MALFORMED
            body = plain
        self._size = len(body)
        needed += footprint(body)
        if self._size > MAX_BODY_BYTES or needed > BUDGET_BYTES / 2:
            return Reason.TOO_LARGE
        return body if self.share.resize(needed) else Reason.OVERLOADED

    async def _search(self, consultation: Consultation) -> web.StreamResponse:
        if hit := await consultation.search():
            return await self._serve(consultation.plan, hit)
        return await self.forward(consultation.refusal or Reason.INTERNAL_ERROR)

    async def _serve(self, plan: Plan, hit: Hit) -> web.StreamResponse:
        response = hit_response(plan, hit)
        if hit.is_large:
            self._land()
            self.answered = True
            await send(self._http, response)
        elif isinstance(self._body, bytes) and "content-encoding" not in self._request.headers:
            # A plan is charged by its body's size, which says little of a compressed one.
            self._proxy.repeats.keep(self._http, self._body, plan)
        return response

    async def forward(self, reason: Reason) -> web.StreamResponse:
        request = self._request
        self.answered = True
        self._lookup_seconds = clock.now() - request.began if self._consultation else None
        self._proxy.desk.counts.outcomes[reason] += 1
        note_outcome(reason)
        if request.directives.only_if_cached:
            response = error_response(
                504, reason, f"Not in the cache, as only-if-cached demands. {reason.sentence}"
            )
            response.headers["X-Should-Retry"] = "false"
            return response
        try:
            with stage("upstream", "CLIENT"):
                if self._consultation:
                    note_call(self._consultation.plan, rename=True)
                relayed = await self._proxy.relay.forward(
                    self._http,
                    request,
                    self._body,
                    reason,
                    partial(self._watch, reason),
                    readable=bool(self._consultation and self._consultation.wants_answer),
                )
                note_status(relayed.status)
                return relayed
        finally:
            if self._unaccounted:
                self._account(Bill(Usage(), ""))

    def _watch(self, reason: Reason, upstream: aiohttp.ClientResponse) -> Tap | None:
        dialect = self._dialect
        if upstream.status == 401:
            self._proxy.reject(self._request.credential, purge=True)
        elif upstream.status == 403:
            # It may concern one model only, or one permission.
            self._proxy.reject(self._request.credential, self._model, purge=bool(self._model))
        self._unaccounted = upstream.status == 200 and dialect is not None
        if dialect is None or upstream.status not in (200, 400) or reason in _ONLY_RELAYED:
            self._land()
            return None
        encoding, request_size = upstream.headers.get("Content-Encoding", ""), self.share.size
        # An error is JSON, whatever its content type says.
        failed = upstream.status == 400
        recorder: Recorder | None = Recorder(dialect, "" if failed else upstream.content_type, encoding)

        async def tap(chunk: bytes) -> None:
            nonlocal recorder
            if recorder is None:
                return
            try:
                size = INLINE_BYTES if recorder.is_slow(chunk) else 0
                if (reply := await run_sized(size, partial(recorder.feed, chunk))) and not failed:
                    await self._completed(dialect, reply, recorder.events)
                elif reply and is_refusal(reply):
                    self._proxy.reject(self._request.credential, purge=True)
            except MALFORMED:
                pass
            except Exception:
                log.exception("A reply could not be stored.")
            if recorder.finished or not self.share.resize(request_size + 4 * recorder.held):
                recorder = None
                self._land()

        return tap

    async def _completed(self, dialect: Dialect, reply: Json, events: int) -> None:
        size = len(msgspec.json.encode(reply))
        summary = await run_sized(size, partial(dialect.summarize, reply))
        self._unaccounted = False
        self._account(Bill.of(summary))
        note_reply(summary)
        # Only a real answer proves a credential: some gateways send their refusals with status 200.
        if summary.complete:
            self._proxy.standing.accept(self._request.credential, self._request.began)
        if consultation := self._consultation:
            plan = consultation.plan
            if consultation.wants_answer:
                packed = await run_sized(size, partial(storable, plan, reply, summary, events))
                consultation.learn(packed, summary)
            if self._size >= SHORTEST_PREFIX:
                # Once the caller has its last bytes.
                asyncio.get_running_loop().call_soon(self._proxy.desk.counts.study, plan, summary)

    def _account(self, bill: Bill) -> None:
        request = self._request
        where = Where(self._tenant, request.name, (self._model or bill.model)[:MAX_NAME])
        self._proxy.desk.counts.spent(where, request.url, bill, self._lookup_seconds)

    def _land(self) -> None:
        if self._flight:
            self._flight.land()


async def _chain(head: list[bytes], rest: aiohttp.StreamReader) -> AsyncIterator[bytes]:
    while head:
        yield head.pop(0)
    async for chunk in rest.iter_any():
        yield chunk
