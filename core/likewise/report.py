"""Is it working, is it right, and does it pay: the same answer for one machine and for a cluster."""

from collections.abc import Mapping
from typing import Any

import msgspec

from likewise.ledger import TOKEN_TYPES, Account, Advice, Books, Kind
from likewise.policy import Spec
from likewise.pool import Pools, Tally
from likewise.reasons import Reason

ADVICE_SECONDS = 3600
_KINDS: tuple[Kind, ...] = ("spent", "saved", "shadow")


def report(
    name: str, spec: Spec, books: Books, pools: Pools, answers: Mapping[str, str], now: float
) -> dict[str, Any]:
    """`answers` has the text of those answers' hashes that are known."""
    cacheable = sum(books.requests.values()) - books.requests.get(Reason.ROUTE, 0)
    saved, hours = books.total("saved"), (now - books.since) / 3600
    gross = saved.dollars if saved.priced or not saved.calls else None
    own_cost = None if spec.hourly_cost is None else spec.hourly_cost * hours
    return {
        "policy": name,
        "mode": spec.mode,
        "hours": hours,
        "requests": books.requests,
        "hitRate": {
            tier: books.requests.get(tier, 0) / cacheable if cacheable else None
            for tier in Reason
            if tier.is_hit
        },
        "wrongHits": _errors(pools.errors(spec.mode)),
        "pools": [
            {
                **msgspec.structs.asdict(pool.origin),
                "stopped": pool.stopped,
                "wrongHits": _errors(pool.tally),
                "answers": [
                    {"answer": answers.get(digest), "hash": digest, **_errors(tally)}
                    for digest, tally in sorted(pool.answers.items(), key=lambda each: -each[1].wrong)
                ],
            }
            for pool in pools.by_id.values()
        ],
        "ledger": [
            {
                **line.where._asdict(),
                **{kind: _account(line.accounts.get(kind, Account())) for kind in _KINDS},
                "lookups": line.lookups,
                "lookupSeconds": line.lookup_seconds,
            }
            for line in books.lines
        ],
        "totals": {kind: _account(books.total(kind)) for kind in _KINDS},
        "savings": {
            "gross": gross,
            "cacheCost": own_cost,
            "net": None if gross is None or own_cost is None else gross - own_cost,
            "unpricedHits": saved.calls - saved.priced,
        },
        "advice": [_advice(each) for each in books.advice if each.at > now - ADVICE_SECONDS],
    }


def _errors(tally: Tally) -> dict[str, Any]:
    rate = tally.rate() or (None, None, None)
    return {**msgspec.structs.asdict(tally), **dict(zip(("rate", "low", "high"), rate, strict=True))}


def _account(account: Account) -> dict[str, Any]:
    return {
        "calls": account.calls,
        "tokens": {name: account.tokens.get(name) for name in TOKEN_TYPES},
        "unreported": {name: account.calls - account.reported.get(name, 0) for name in TOKEN_TYPES},
        "dollars": account.dollars if account.priced else None,
        "unpriced": account.calls - account.priced,
    }


def _advice(advice: Advice) -> dict[str, Any]:
    dollars, reads = advice.dollars_per_call, advice.cache_read_tokens
    marker = ", and end the static part with a `cache_control` marker" if advice.needs_marker else ""
    worth = (
        "is not known, for lack of a price"
        if dollars is None
        else f"is about ${1000 * dollars:,.2f} per 1,000 such calls"
    )
    reported = (
        "does not report cache reads" if reads is None else f"reports {reads:,.0f} cached tokens a call"
    )
    part = advice.part if advice.part[-1:].isdigit() else f"the {advice.part}"
    return {
        **advice.where._asdict(),
        "part": advice.part,
        "character": advice.character,
        "staticTokens": advice.static_tokens,
        "dollarsPerCall": dollars,
        "cacheReadTokens": reads,
        "text": (
            f"In {advice.calls} of the last {advice.of_calls} long misses, {part} changes at about character "
            f"{advice.character:,}; some {round(advice.static_tokens, -2):,} static tokens follow. Move what "
            f"changes behind them, such as into the last user message{marker}. The gain {worth}. "
            f"The provider {reported}."
        ),
    }
