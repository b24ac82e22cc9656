"""A policy's conditions other than `Ready`, and the one way in which any condition is written."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from likewise_operator.clock import stamp
from likewise_operator.fleet import Pod
from likewise_operator.injection.routing import advice
from likewise_operator.kube import Object
from likewise_operator.policies import Known
from likewise_operator.selection import selects, seniority
from likewise_operator.triggers import ABSENT, UNTIL_ROLLED_OUT

Condition = tuple[str, bool, str, str]


@dataclass
class Census:
    matching: int = 0
    without_sidecar: int = 0
    unrouted: int = 0
    lost_to: Counter[str] = field(default_factory=Counter)


def take_census(rivals: Sequence[Known], pods: Iterable[Pod]) -> dict[str, Census]:
    """Of one namespace, by each policy's uid. Pods with the same labels are matched once."""
    censuses = {each.uid: Census() for each in rivals}
    oldest_first = sorted(rivals, key=lambda each: seniority(each.policy))
    groups = Counter(
        (frozenset(pod.labels.items()), pod.has_sidecar, pod.is_routed)
        for pod in pods
        if pod.wants_cache and not pod.is_leaving
    )
    for (pairs, has_sidecar, is_routed), count in groups.items():
        labels = dict(pairs)
        if selecting := [each for each in oldest_first if selects(each.spec.selector, labels)]:
            won, *losers = selecting
            censuses[won.uid].matching += count
            censuses[won.uid].without_sidecar += 0 if has_sidecar else count
            censuses[won.uid].unrouted += count if has_sidecar and not is_routed else 0
            for each in losers:
                censuses[each.uid].lost_to[won.ref.name] += count
    return censuses


def findings(known: Known, census: Census, now: float) -> Iterator[Condition]:
    if census.without_sidecar:
        message = f"{census.without_sidecar} of its pods lack a sidecar. Restart them, and see the Events."
        yield "Injected", False, "PodsWithoutSidecar", message
    elif census.matching:
        yield "Injected", True, "AllInjected", "Each of its pods has a sidecar."
    else:
        yield "Injected", False, "NoPods", "It has no pods."
    if census.unrouted:
        mends = [advice(upstream) for upstream in known.spec.upstreams if not upstream.env]
        fact = f"In {census.unrouted} of its pods no variable leads to the sidecar."
        yield "Routed", False, "NothingRouted", " ".join([fact, *mends, "New pods get the variables."])
    else:
        yield "Routed", True, "AllRouted", "A variable leads to each of its sidecars."
    if census.lost_to:
        lost = ", ".join(f"{count} to {name}" for name, count in sorted(census.lost_to.items()))
        yield "Overlapped", True, "OlderPolicyWins", f"Older policies select the same pods. It loses {lost}."
    else:
        yield "Overlapped", False, "NoOverlap", "No other policy takes a pod that it selects."
    records, ahead = (known.log.records, known.log.ahead) if known.log else ((), 0)
    holds = [each for each in records if each.hold_until > now + ahead]
    if holds:
        rolling = any(each.hold_until == UNTIL_ROLLED_OUT for each in holds)
        ends = [
            f"{each.source} until "
            + (
                "its old pods are gone"
                if each.hold_until == UNTIL_ROLLED_OUT
                else stamp(each.hold_until - ahead)
            )
            for each in holds
        ]
        message = f"Nothing is cached that depends on {', '.join(ends)}."
        yield "Holding", True, "RolloutInProgress" if rolling else "Settling", message
    else:
        yield "Holding", False, "NoHold", "No source is changing."
    if absent := [source for source, seen in known.status.get("triggers", {}).items() if seen == ABSENT]:
        yield "TriggersFound", False, "SourceMissing", f"Not in this namespace: {', '.join(sorted(absent))}."
    else:
        yield "TriggersFound", True, "AllFound", "Every ConfigMap and Deployment in invalidateOn exists."


def condition(finding: Condition, earlier: Iterable[Object], generation: int, now: float) -> Object:
    kind, holds, reason, message = finding
    same = (each for each in earlier if (each["type"], each["status"]) == (kind, str(holds)))
    return {
        "type": kind,
        "status": str(holds),
        "reason": reason,
        "message": message[:2048],
        "observedGeneration": generation,
        "lastTransitionTime": next((each["lastTransitionTime"] for each in same), stamp(now)),
    }
