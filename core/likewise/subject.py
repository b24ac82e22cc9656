"""What a request is about, whether it may be cached, and what is kept of its reply."""

import msgspec

from likewise import keys
from likewise.dialects.base import MALFORMED, Json, Summary, Usage
from likewise.entry import Entry
from likewise.matching.exchange import Ask
from likewise.matching.locate import locate
from likewise.matching.patterns import ends
from likewise.matching.template import MAX_QUESTION_BYTES, Split
from likewise.plan import SIGNED, UNCOUNTED, Plan
from likewise.policy import Strategy
from likewise.reasons import Reason
from likewise.recorder import MAX_REPLY_BYTES
from likewise.screening import holds_secret, screen

# The provider forgets a response after 30 days, and the last caller needs time to continue it.
CONTINUABLE_SECONDS = 7 * 24 * 3600


class Subject(msgspec.Struct, kw_only=True):
    context: str
    question: str
    ask: Ask | Reason
    """What to look for by meaning, or why only an identical request will do."""
    shown: Ask
    """What the classifier is shown. Without a clear question, the ends of the message stand in for one."""
    system: str = ""
    literal: bool = False
    continues: bool = False
    pool: str = ""


def examine(plan: Plan) -> Subject | Reason:
    """A bare reason means that the request must be neither served nor stored."""
    try:
        turn = plan.dialect.turn(plan.call)
    except MALFORMED:
        return Reason.MALFORMED
    parts = locate(turn.text, plan.settings.match.question) if turn.rest is not None else None
    if reason := screen(turn.text, parts.question if parts else None, plan.snapshot.rules.spec.bypass):
        return reason
    if parts is None:
        shown = Ask(turn.system, Split("", ends(turn.text, MAX_QUESTION_BYTES), ""), turn.earlier)
        return Subject(context=plan.id.replace("-", ""), question="", ask=Reason.NO_QUESTION, shown=shown)
    shown = Ask(turn.system, parts, turn.earlier)
    ask: Ask | Reason = shown
    if (
        plan.settings.match.strategy is Strategy.EXACT
        or plan.request.directives.exact_only
        or plan.call.continuable
    ):
        ask = Reason.EXACT_ONLY
    elif turn.literal and not plan.settings.learns:
        ask = Reason.LITERAL_TASK
    try:
        rest = msgspec.json.encode(turn.rest)
    except RecursionError:
        return Reason.MALFORMED
    context = keys.digest(plan.snapshot.key, "context", plan.scope, parts.before, parts.after, body=rest)
    pool = keys.digest(
        plan.snapshot.key, "pool", plan.tenant, plan.settings.rule, plan.call.model, turn.system
    )
    return Subject(
        context=context,
        question=parts.question,
        ask=ask,
        shown=shown,
        system=turn.system,
        literal=turn.literal,
        continues=turn.continues,
        pool=pool[:16],
    )


def storable(plan: Plan, reply: Json, summary: Summary, events: int = 0) -> bytes | None:
    """The reply as it is stored, or None where it must not be. This reads all of it, which can take long."""
    if plan.request.directives.no_store or not plan.call.is_answered_by(summary, events):
        return None
    if summary.calls_tools and plan.snapshot.rules.spec.bypass.tool_calls:
        return None
    packed = plan.dialect.pack(reply)
    if len(packed) > MAX_REPLY_BYTES or holds_secret("\n".join(_strings(msgspec.json.decode(packed)))):
        return None
    return packed


def entry_for(plan: Plan, subject: Subject, packed: bytes | None, summary: Summary) -> Entry | None:
    """`packed` is what `storable` gave."""
    if packed is None:
        return None
    signed = summary.bound_to_wording and plan.snapshot.rules.spec.scope.share_across
    ttl = min(plan.settings.ttl, CONTINUABLE_SECONDS) if plan.call.continuable else plan.settings.ttl
    marks = plan.marks | {SIGNED, plan.caller} if signed else plan.marks
    if plan.call.omits_usage and summary.usage == Usage():
        marks |= {UNCOUNTED}
    if plan.call.continuable:
        marks = marks.union(*keys.selector(plan.snapshot.key, response=summary.id))
    return Entry(
        id=plan.id,
        context=subject.context,
        question=subject.question,
        reply=packed,
        marks=marks,
        number=plan.snapshot.log.head,
        created_at=plan.request.began,
        expires_at=plan.request.began + ttl,
    )


def _strings(value: object) -> list[str]:
    """Reasoning and tool arguments can hold a secret as well as the answer can."""
    if isinstance(value, dict | list):
        return [
            text
            for inner in (value.values() if isinstance(value, dict) else value)
            for text in _strings(inner)
        ]
    return [value] if isinstance(value, str) else []
