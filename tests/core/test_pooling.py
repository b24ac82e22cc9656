import random

import pytest

from likewise.finding import Finding
from likewise.interval import interval
from likewise.pool import Check, Observation, Origin, Pools
from likewise.pooling import MAX_POOLS_BYTES, observe

RIGHT, WRONG, UNKNOWN = Finding


def feed(pools, findings, check=Check.AUDIT, name="a"):
    origin = Origin(name, "tenant", "", "model", 0.01)
    observe(pools, [Observation(origin, check, finding) for finding in findings])
    return pools.by_id.get(name)


@pytest.mark.parametrize(
    ("count", "total", "expected"),
    [
        (0, 10, (0, 0.3085)),
        (5, 10, (0.1871, 0.8129)),
        (10, 10, (0.6915, 1)),
        (1, 100, (0.00025, 0.0545)),
        (0, 0, (0, 1)),
    ],
)
def test_intervals_are_those_of_the_tables(count, total, expected):
    assert interval(count, total) == pytest.approx(expected, abs=5e-5)


def test_a_pool_stops_once_it_is_shown_to_be_over_budget_and_resumes_once_shown_safe():
    pools = Pools()
    assert not feed(pools, [WRONG] * 5).stopped
    assert feed(pools, [WRONG]).stopped
    assert feed(pools, [RIGHT] * 20 + [WRONG] + [RIGHT] * 298, Check.STOPPED).stopped
    assert not feed(pools, [RIGHT], Check.STOPPED).stopped


def test_what_cannot_be_told_is_never_counted_as_right():
    pools = Pools()
    assert feed(pools, [UNKNOWN] * 500).tally.rate() is None
    assert feed(pools, [RIGHT] * 500).tally.rate() == pytest.approx((0, 0, 0.5315), abs=1e-3)
    feed(pools, [WRONG] * 6)
    assert feed(pools, [UNKNOWN] * 1000, Check.STOPPED).stopped


def test_a_long_good_run_does_not_hide_a_sudden_turn():
    assert feed(Pools(), [RIGHT] * 10_000 + [WRONG] * 6).stopped


@pytest.mark.parametrize(("rate", "stops"), [(0.005, False), (0.02, True)])
def test_a_steady_rate_stops_a_pool_only_above_the_budget(rate, stops):
    draw = random.Random(7)
    assert bool(feed(Pools(), [WRONG if draw.random() < rate else RIGHT for _ in range(5000)]).stops) == stops


def test_spot_checks_can_stop_a_pool_but_stay_out_of_its_rate():
    pool = feed(Pools(), [WRONG] * 6, Check.SPOT)
    assert (pool.stopped, pool.tally.rate()) == (True, None)


def test_many_pools_stay_small_and_never_push_out_a_stopped_one():
    pools = Pools()
    feed(pools, [WRONG] * 6)
    origins = [Origin(f"{n:016}", "tenant", "", "model", 0.01) for n in range(2000)]
    observe(pools, [Observation(origin, Check.AUDIT, RIGHT) for origin in origins])
    assert len(pools.encode()) < 1.25 * MAX_POOLS_BYTES
    assert [pool.origin.id for pool in Pools.decode(pools.encode()).stopped] == ["a"]
    assert pools.total.right == 2000


def test_a_pool_that_is_still_over_budget_seldom_gets_lucky():
    resumed = 0
    for seed in range(20):
        pools, draw = Pools(), random.Random(seed)
        feed(pools, [WRONG] * 6)
        pool = feed(pools, [WRONG if draw.random() < 0.02 else RIGHT for _ in range(5000)], Check.STOPPED)
        resumed += not pool.stopped or pool.stops > 1
    assert resumed <= 1


def test_hits_that_were_never_served_stay_out_of_the_served_rate():
    pools = Pools()
    feed(pools, [RIGHT] * 10)
    feed(pools, [WRONG] * 6, Check.SHADOW, "b")
    feed(pools, [WRONG] * 50, Check.STOPPED, "b")
    assert (pools.total.rate()[0], pools.shadow.wrong) == (0, 6)
