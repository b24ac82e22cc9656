"""`Lookup` and `Store`: an app's own answers, cached as the chat completions of an upstream apart."""

import secrets
from functools import partial

import msgspec
from cachetools import TTLCache

from likewise import keys
from likewise.dialects.chat import Chat
from likewise.directives import Directives
from likewise.plan import Plan, Request, make_plan, tags_fit
from likewise.reasons import Reason
from likewise.snapshot import Snapshot
from likewise.subject import storable
from likewise_protos.cache_pb2 import LookupRequest, LookupResponse, StoreRequest
from likewise_sidecar import clock
from likewise_sidecar.budget import Share
from likewise_sidecar.consultation import Consultation, Desk
from likewise_sidecar.threads import run_sized

TICKET_SECONDS = 600
TICKET_BYTES = 16 * 1024 * 1024
_CHAT = Chat()


class Lookups:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._open: TTLCache[str, tuple[Consultation, int]] = TTLCache(
            TICKET_BYTES, TICKET_SECONDS, getsizeof=lambda held: held[1]
        )

    async def look_up(self, snapshot: Snapshot | None, asked: LookupRequest) -> LookupResponse:
        share = Share(self._desk.budget)
        try:
            if not share.resize(4 * asked.ByteSize()):
                return self._miss(Reason.OVERLOADED)
            plan = _plan(snapshot, asked) if snapshot else Reason.NO_POLICY
            return self._miss(plan) if isinstance(plan, Reason) else await self._consult(plan, asked, share)
        finally:
            share.release()

    async def _consult(self, plan: Plan, asked: LookupRequest, share: Share) -> LookupResponse:
        consultation = Consultation(self._desk, plan)
        consultation.share = share
        if not (hit := consultation.recall()):
            await consultation.examine(asked.ByteSize())
            hit = await consultation.search()
        if hit:
            return LookupResponse(
                hit=True,
                reason=hit.reason,
                answer=_CHAT.summarize(msgspec.json.decode(hit.entry.reply)).text,
                entry=hit.entry.id,
                age_seconds=max(0, clock.now() - hit.entry.created_at),
                similarity=hit.similarity,
            )
        response = self._miss(consultation.refusal or Reason.INTERNAL_ERROR)
        if consultation.wants_answer:
            response.ticket = secrets.token_hex(16)
            self._open[response.ticket] = consultation, min(8192 + 3 * asked.ByteSize(), TICKET_BYTES)
        return response

    def _miss(self, reason: Reason) -> LookupResponse:
        self._desk.counts.outcomes[reason] += 1
        return LookupResponse(reason=reason)

    async def store(self, given: StoreRequest) -> bool:
        """The ticket holds the log's head from when the lookup began, so a later invalidation wins."""
        if given.ticket not in self._open or not tags_fit(given.tags):
            return False
        consultation, _ = self._open.pop(given.ticket)
        consultation.plan.marks = consultation.plan.marks.union(*keys.selector(b"", tags=given.tags))
        message = {"role": "assistant", "content": given.answer}
        reply = {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
        summary = _CHAT.summarize(reply)
        packed = await run_sized(len(given.answer), partial(storable, consultation.plan, reply, summary))
        return consultation.learn(packed, summary)


def _plan(snapshot: Snapshot, asked: LookupRequest) -> Plan | Reason:
    headers = {name.lower(): value for name, value in asked.scope.items()}
    if len(headers) < len(asked.scope):
        return Reason.MALFORMED
    scope = sorted(headers.items())
    if header := snapshot.rules.tenant_header:
        headers[header] = asked.tenant
    elif asked.tenant not in ("", snapshot.tenant):
        return Reason.TENANT_UNKNOWN
    messages = [
        {"role": "system", "content": asked.instructions},
        {"role": "user", "content": asked.question},
    ]
    body = {"messages": messages, "user": asked.end_user or None, "name": asked.name, "scope": scope}
    request = Request(
        name="grpc",
        url="grpc:",
        path="",
        query="",
        headers=headers,
        directives=Directives(
            max_age=asked.max_age_seconds if asked.HasField("max_age_seconds") else Directives().max_age,
            exact_only=asked.exact_only,
            tags=tuple(asked.tags),
        ),
        credential="",
        began=clock.now(),
    )
    call = _CHAT.read("", {**body, "sources": sorted(asked.sources.items())})
    # Only now, or a name with `search` in it would be taken for a search model's.
    call.model = asked.name
    return make_plan(snapshot, _CHAT, request, call)
