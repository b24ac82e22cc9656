"""Sizes the sidecar so that it gets no pod refused, stalls no rollout and changes no QoS class."""

import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from likewise.policy import LabelSelector
from likewise_operator.injection.environment import Json, listed
from likewise_operator.injection.notes import Reason, Skip
from likewise_operator.selection import selects

_LEAST_LIMIT = {"cpu": Decimal("0.1"), "memory": Decimal(256 * 2**20)}
_SHARE_OF_CPU = Decimal("0.1")
"""Of the app's limit. A larger app has more to relay."""
_KINDS = ("requests", "limits")
_SCALES = {"n": -3, "u": -2, "m": -1, "": 0, "k": 1, "K": 1, "M": 2, "G": 3, "T": 4, "P": 5, "E": 6}


class Allowance(NamedTuple):
    """The namespace's objects of these kinds."""

    limit_ranges: Sequence[Json] = ()
    quotas: Sequence[Json] = ()


UNKNOWN = Allowance(quotas=[{"spec": {"hard": {"limits.cpu": "1E", "limits.memory": "1E"}}}])
"""For a namespace that could not be read, and so may have a quota."""


def amount(quantity: object) -> Decimal:
    number, scale, binary = re.findall(r"^(.*?)([numkKMGTPE]?)(i?)$", str(quantity))[0]
    return Decimal(number) * Decimal(1024 if binary else 1000) ** _SCALES[scale]


def fitted(wanted: Json, spec: Json, inits: Sequence[Json], allowance: Allowance) -> Json:
    """`inits` are the pod's own init containers."""
    beside = [*spec["containers"], *(each for each in inits if each.get("restartPolicy") == "Always")]
    qos = _qos_class([*spec["containers"], *inits])
    rules = [rule for each in allowance.limit_ranges for rule in listed(each["spec"], "limits")]
    quotas = [quota for quota in allowance.quotas if _covers(quota, spec, qos)]
    result = {kind: dict(wanted.get(kind) or {}) for kind in _KINDS}
    for name, least in _LEAST_LIMIT.items():
        room = {kind: list(_room(beside, quotas, kind, name)) for kind in _KINDS}
        request, limit = (amount(result[kind].get(name, 0)) for kind in _KINDS)
        if not (limit or room["limits"] or room["requests"] or qos == "Guaranteed"):
            continue
        asked, request = (request or limit, limit), request or min(limit or least, least)
        floor = max(_bounds(rules, "Container", "min", name), default=Decimal(0))
        ratios = _bounds(rules, "Container", "maxLimitRequestRatio", name)
        ratio = Decimal(1) if qos == "Guaranteed" else min(ratios, default=None)
        # A limit that is charged to a quota, or reserves cores, is taken from the pods that come later.
        if not limit or room["limits"] or (ratio and room["requests"]) or (ratio == 1 and name == "cpu"):
            share = _sum(beside, "limits", name) * _SHARE_OF_CPU if name == "cpu" else least
            small = max(least, request, share)
            limit = min(limit or small, small)
        most_limit = [
            *_bounds(rules, "Container", "max", name),
            *(each - _sum(beside, "limits", name) for each in _bounds(rules, "Pod", "max", name)),
            *room["limits"],
            *([amount(own)] if (own := _of(spec, "limits", name)) else ()),
        ]
        own = _of(spec, "requests", name) or _of(spec, "limits", name)
        most_request = [*room["requests"], *([amount(own) - _sum(beside, "requests", name)] if own else ())]
        limit = min([max(limit, floor), *most_limit])
        request = min([max(request, floor, limit / ratio if ratio else floor), limit, *most_request])
        limit = min(limit, request * ratio) if ratio else limit
        if request < floor or limit < min(least, asked[1] or least):
            raise Skip(
                Reason.NO_ROOM, f"a LimitRange, a ResourceQuota or the pod leaves it too little {name}."
            )
        if (request, limit) != asked:
            unit, suffix = (1000, "m") if name == "cpu" else (1, "")
            result["requests"][name] = f"{min(math.ceil(request * unit), math.floor(limit * unit))}{suffix}"
            result["limits"][name] = f"{math.floor(limit * unit)}{suffix}"
    dropped = _LEAST_LIMIT if qos == "BestEffort" else ()
    kept = {kind: {k: v for k, v in result[kind].items() if k not in dropped} for kind in _KINDS}
    return {kind: amounts for kind, amounts in kept.items() if amounts}


def _qos_class(containers: Sequence[Json]) -> str:
    pairs = [[_sum([each], kind, name) for kind in _KINDS] for each in containers for name in _LEAST_LIMIT]
    if not any(map(any, pairs)):
        return "BestEffort"
    return "Guaranteed" if all(limit and request == limit for request, limit in pairs) else "Burstable"


def _covers(quota: Json, spec: Json, qos: str) -> bool:
    scopes = {
        "Terminating" if spec.get("activeDeadlineSeconds") else "NotTerminating": "",
        "BestEffort" if qos == "BestEffort" else "NotBestEffort": "",
        **({"PriorityClass": priority} if (priority := spec.get("priorityClassName")) else {}),
    }
    required = [
        *({"scopeName": scope, "operator": "Exists"} for scope in listed(quota["spec"], "scopes")),
        *listed(quota["spec"].get("scopeSelector") or {}, "matchExpressions"),
    ]
    expressions = [
        {"key": each["scopeName"], "operator": each["operator"], "values": each.get("values")}
        for each in required
    ]
    return selects(LabelSelector.model_validate({"matchExpressions": expressions}), scopes)


def _of(owner: Json, kind: str, name: str) -> object:
    return ((owner.get("resources") or {}).get(kind) or {}).get(name)


def _sum(containers: Sequence[Json], kind: str, name: str) -> Decimal:
    return sum((amount(_of(c, kind, name) or _of(c, "limits", name) or 0) for c in containers), Decimal(0))


def _bounds(rules: Sequence[Json], scope: str, bound: str, name: str) -> list[Decimal]:
    return [
        amount(rule[bound][name]) for rule in rules if rule["type"] == scope and name in rule.get(bound, ())
    ]


def _room(others: Sequence[Json], quotas: Sequence[Json], kind: str, name: str) -> Iterator[Decimal]:
    for quota in quotas:
        hard, used = quota["spec"].get("hard", {}), quota.get("status", {}).get("used", {})
        for key in hard.keys() & {f"{kind}.{name}", name if kind == "requests" else None}:
            yield amount(hard[key]) - amount(used.get(key, 0)) - _sum(others, kind, name)
