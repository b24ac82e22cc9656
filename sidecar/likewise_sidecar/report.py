"""What a sidecar can say of itself and of its policy's errors, for `likewise report`."""

from dataclasses import asdict
from typing import Any

import msgspec

from likewise.pool import Tally
from likewise.snapshot import Snapshot
from likewise_sidecar.auditor import Auditor
from likewise_sidecar.metrics import Counts


def report(snapshot: Snapshot, counts: Counts, auditor: Auditor) -> dict[str, Any]:
    return {
        "policy": snapshot.name,
        "mode": snapshot.rules.spec.mode,
        "requests": dict(counts.outcomes.most_common()),
        "tokens": {account: asdict(tokens) for account, tokens in counts.accounts()},
        "wrongHits": _errors(snapshot.pools.errors(snapshot.rules.spec.mode)),
        "pools": [
            {
                **msgspec.structs.asdict(pool.origin),
                "stopped": pool.stopped,
                "wrongHits": _errors(pool.tally),
                "answers": [
                    {"answer": auditor.answers.get(digest), "hash": digest, **_errors(tally)}
                    for digest, tally in sorted(pool.answers.items(), key=lambda each: -each[1].wrong)
                ],
            }
            for pool in snapshot.pools.by_id.values()
        ],
    }


def _errors(tally: Tally) -> dict[str, Any]:
    rate = tally.rate() or (None, None, None)
    return {**msgspec.structs.asdict(tally), **dict(zip(("rate", "low", "high"), rate, strict=True))}
