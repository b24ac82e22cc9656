"""From a request to its place in the cache: who asks, under which settings, and by which key.

This is all the work that an exact hit needs. What looks into the prompt is in `subject`.
"""

from collections.abc import Mapping, Sequence

import msgspec

from likewise import keys
from likewise.credentials import sort_headers, split_query
from likewise.dialects.base import MALFORMED, Call, Dialect, read_object
from likewise.directives import Directives
from likewise.entry import CLOCK_SKEW, Entry
from likewise.fields import MAX_TAG_LENGTH, MAX_TAGS
from likewise.invalidation import BY_MEANING
from likewise.policy import Bypass, Mode
from likewise.reasons import Reason
from likewise.rules import Settings
from likewise.snapshot import Snapshot

MAX_BODY_BYTES = 4 * 1024 * 1024
SIGNED = "bound:caller"
"""Marks a shared entry that the provider will take back only from the caller that it was made for."""
UNCOUNTED = "lacks:usage"
"""Marks a reply whose caller asked for no `usage`. Other callers' code may count on finding one."""


class Request(msgspec.Struct, kw_only=True):
    name: str
    url: str
    """The upstream's name and base URL."""
    path: str
    query: str
    headers: Mapping[str, str]
    """By lower-case name, with repeated headers joined."""
    directives: Directives
    credential: str
    """A fingerprint."""
    began: float


class Plan(msgspec.Struct, kw_only=True):
    request: Request
    dialect: Dialect
    call: Call
    snapshot: Snapshot
    """As it stood when the request began."""
    settings: Settings
    tenant: str
    scope: tuple[object, ...]
    id: str
    marks: frozenset[str]

    @property
    def caller(self) -> str:
        """A mark for the credential and the end user, whatever the policy shares."""
        users = _end_users(self.call, self.request.headers)
        return f"caller:{keys.digest(self.snapshot.key, 'caller', self.request.credential, users)}"

    def accepts(self, entry: Entry, snapshot: Snapshot, now: float, by_meaning: bool) -> bool:
        """The one rule of freshness, for every tier. A TTL that was shortened applies to old entries too."""
        asked = self.request.directives
        expires_at = min(entry.expires_at, entry.created_at + self.settings.ttl)
        return (
            now + asked.min_fresh < expires_at
            and -CLOCK_SKEW <= now - entry.created_at <= asked.max_age
            and (SIGNED not in entry.marks or self.caller in entry.marks)
            and (UNCOUNTED not in entry.marks or self.call.omits_usage)
            and not snapshot.log.kills(entry, self.marks | BY_MEANING if by_meaning else self.marks)
        )


def tags_fit(tags: Sequence[str]) -> bool:
    return len(tags) <= MAX_TAGS and all(len(tag) <= MAX_TAG_LENGTH and tag.isprintable() for tag in tags)


def footprint(body: bytes) -> int:
    """About the memory that a body takes once parsed. Many small values cost far more than their bytes."""
    return 4 * len(body) + 250 * body.count(b"{") + 80 * (body.count(b"[") + body.count(b","))


def _end_users(call: Call, headers: Mapping[str, str]) -> tuple[str, ...]:
    return (*call.end_users, *(headers[name] for name in sort_headers(tuple(headers))[1]))


def read_call(dialect: Dialect, request: Request, body: bytes) -> Call | None:
    try:
        return dialect.read(request.path + (request.query and f"?{request.query}"), read_object(body))
    except MALFORMED:
        return None


def uncacheable(call: Call, bypass: Bypass) -> Reason | None:
    """Why a request is relayed, whatever its prompt says."""
    if call.outside_state:
        return Reason.OUTSIDE_STATE
    return Reason.TEMPERATURE if call.temperature > bypass.temperature_above else None


def make_plan(snapshot: Snapshot, dialect: Dialect, request: Request, call: Call) -> Plan | Reason:
    spec, headers = snapshot.rules.spec, request.headers
    try:
        keyed = msgspec.json.encode(call.keyed)
    except MALFORMED:
        return Reason.MALFORMED
    settings = snapshot.rules.settings(call.model, headers)
    if settings.mode is Mode.DISABLED:
        return Reason.DISABLED

    tenant = snapshot.tenant_of(headers)
    if not tenant:
        return Reason.TENANT_MISSING
    if spec.tenant.allowed and tenant not in spec.tenant.allowed:
        return Reason.TENANT_UNKNOWN
    vary = {name: headers.get(name, "") for name in spec.scope.vary_by}
    if not all(vary.values()):
        return Reason.VARY_MISSING
    tags = request.directives.tags
    if not tags_fit(tags):
        return Reason.BAD_TAGS
    if reason := uncacheable(call, spec.bypass):
        return reason

    (_, naming, routing), end_users = sort_headers(tuple(headers)), _end_users(call, headers)
    # An id that leads to a prompt goes only to the caller who sent that prompt.
    shared = () if call.continuable else spec.scope.share_across
    credential = None if "Credentials" in shared else request.credential
    path, query = call.target or (request.path, request.query)
    scope = (
        tenant,
        credential,
        None if "EndUsers" in shared else (end_users, tuple(naming)),
        tuple(sorted(vary.items())),
        request.url + path,
        split_query(query)[1],
        tuple([(name, headers[name]) for name in (*dialect.keyed_headers, *routing) if name in headers]),
    )
    entry_id = keys.as_uuid(keys.digest(snapshot.key, "entry", scope, body=keyed))
    description = keys.selector(
        snapshot.key,
        tenant=tenant,
        tags=settings.tags + tags,
        entry=entry_id,
        end_users=end_users,
        vary=vary,
        credential=credential or "",
        model=call.model,
    )
    return Plan(
        request=request,
        dialect=dialect,
        call=call,
        snapshot=snapshot,
        settings=settings,
        tenant=tenant,
        scope=scope,
        id=entry_id,
        marks=frozenset().union(*description),
    )
