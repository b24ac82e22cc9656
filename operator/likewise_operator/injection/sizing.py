"""Fits the sidecar's resources to what the namespace and the pod allow, so that it gets no pod refused."""

import math
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from likewise_operator.injection.environment import Json, listed
from likewise_operator.injection.notes import Reason, Skip

_LEAST_LIMIT = {"cpu": Decimal("0.1"), "memory": Decimal(256 * 2**20)}
_SCALES = {"n": -3, "u": -2, "m": -1, "": 0, "k": 1, "K": 1, "M": 2, "G": 3, "T": 4, "P": 5, "E": 6}


class Allowance(NamedTuple):
    """The namespace's objects of these kinds."""

    limit_ranges: Sequence[Json] = ()
    quotas: Sequence[Json] = ()


def amount(quantity: object) -> Decimal:
    number, scale, binary = re.findall(r"^(.*?)([numkKMGTPE]?)(i?)$", str(quantity))[0]
    return Decimal(number) * Decimal(1024 if binary else 1000) ** _SCALES[scale]


def fitted(wanted: Json, spec: Json, others: Sequence[Json], allowance: Allowance) -> Json:
    """`others` are the containers that run beside the sidecar."""
    result = {kind: dict(amounts) for kind, amounts in wanted.items()}
    rules = [rule for each in allowance.limit_ranges for rule in listed(each["spec"], "limits")]
    for name, least in _LEAST_LIMIT.items():
        if not all(name in wanted.get(kind, ()) for kind in ("requests", "limits")):
            continue
        request, limit = asked = [amount(wanted[kind][name]) for kind in ("requests", "limits")]
        floor = max(_bounds(rules, "Container", "min", name), default=Decimal(0))
        ratio = min(_bounds(rules, "Container", "maxLimitRequestRatio", name), default=None)
        most_limit = [
            *_bounds(rules, "Container", "max", name),
            *(each - _sum(others, "limits", name) for each in _bounds(rules, "Pod", "max", name)),
            *_room(others, allowance, "limits", name),
            *([amount(own)] if (own := _of(spec, "limits", name)) else ()),
        ]
        own = _of(spec, "requests", name) or _of(spec, "limits", name)
        most_request = [
            *_room(others, allowance, "requests", name),
            *([amount(own) - _sum(others, "requests", name)] if own else ()),
        ]
        limit = min([max(limit, floor), *most_limit])
        request = min([max(request, floor, limit / ratio if ratio else floor), limit, *most_request])
        limit = min(limit, request * ratio) if ratio else limit
        if request < floor or limit < min(least, asked[1]):
            raise Skip(
                Reason.NO_ROOM, f"a LimitRange, a ResourceQuota or the pod leaves it too little {name}."
            )
        if [request, limit] != asked:
            unit, suffix = (1000, "m") if name == "cpu" else (1, "")
            result["requests"][name] = f"{math.ceil(request * unit)}{suffix}"
            result["limits"][name] = f"{math.floor(limit * unit)}{suffix}"
    return result


def _of(owner: Json, kind: str, name: str) -> object:
    return ((owner.get("resources") or {}).get(kind) or {}).get(name)


def _sum(containers: Sequence[Json], kind: str, name: str) -> Decimal:
    return sum((amount(_of(c, kind, name) or _of(c, "limits", name) or 0) for c in containers), Decimal(0))


def _bounds(rules: Sequence[Json], scope: str, bound: str, name: str) -> list[Decimal]:
    return [
        amount(rule[bound][name]) for rule in rules if rule["type"] == scope and name in rule.get(bound, ())
    ]


def _room(others: Sequence[Json], allowance: Allowance, kind: str, name: str) -> Iterator[Decimal]:
    for quota in allowance.quotas:
        # Which pods a scoped quota covers is not known until admission is over.
        if not (quota["spec"].get("scopes") or quota["spec"].get("scopeSelector")):
            hard, used = quota["spec"].get("hard", {}), quota.get("status", {}).get("used", {})
            for key in hard.keys() & {f"{kind}.{name}", name if kind == "requests" else None}:
                yield amount(hard[key]) - amount(used.get(key, 0)) - _sum(others, kind, name)
