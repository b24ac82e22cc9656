from likewise.breaker import FAILURES_TO_OPEN, Breaker
from likewise.credentials import ACCEPTANCE_SECONDS, Standing


def test_acceptance_lapses_only_where_credentials_share():
    standing = Standing()
    standing.accept("key", 1000)
    later = 1000 + ACCEPTANCE_SECONDS
    assert standing.may_hit("key", shared=True, now=later - 1)
    assert not standing.may_hit("key", shared=True, now=later)
    assert standing.may_hit("key", shared=False, now=later)


def test_a_call_from_before_a_rejection_does_not_undo_it():
    standing = Standing()
    standing.reject("key", 1000)
    standing.accept("key", 999)
    assert not standing.may_hit("key", shared=False, now=1001)
    standing.accept("key", 1001)
    assert standing.may_hit("key", shared=False, now=1002)


def test_an_open_breaker_lets_one_trial_through_each_second():
    breaker = Breaker()
    for _ in range(FAILURES_TO_OPEN):
        assert breaker.allows(0)
        breaker.failed(0)
    assert [breaker.allows(now) for now in (0.5, 1.0, 1.5, 2.0)] == [False, True, False, True]
    breaker.succeeded()
    assert breaker.allows(2.1)
