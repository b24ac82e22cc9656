import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from likewise.entry import Entry, selects
from likewise.invalidation import BY_MEANING, MAX_LOG_BYTES, Invalidation, Log
from likewise.retired import Retired

groups = st.frozensets(st.sampled_from("abcd"), min_size=1, max_size=2)
steps = st.lists(st.one_of(groups, st.lists(groups, max_size=2).map(tuple)), max_size=30)


def entry(log, marks):
    return Entry(
        id="",
        context="",
        question="",
        reply=b"",
        marks=frozenset(marks),
        number=log.head,
        created_at=0,
        expires_at=0,
    )


def picking(*marks):
    return Invalidation(selector=tuple(frozenset([mark]) for mark in marks))


@given(steps)
def test_an_entry_is_dead_just_when_a_record_has_picked_it(steps):
    log, entries, picked = Log.begin(0), [], set()
    for now, step in enumerate(steps):
        if isinstance(step, frozenset):
            entries.append((now, entry(log, step)))
        else:
            log = Log.decode(log.append(step, now).encode())
            picked |= {born for born, each in entries if selects(step, each.marks)}
        assert {born for born, each in entries if log.kills(each)} == picked


@given(steps, st.randoms())
def test_a_call_in_flight_is_dead_once_picked_also_after_the_record_has_retired(steps, random):
    log, calls, picked, named = Log.begin(0), [], set(), set()
    retired = Retired(log)
    for now, step in enumerate(steps):
        if isinstance(step, frozenset):
            calls.append((now, entry(log, step)))
        else:
            retired.follow(log := log.append(step, now))
            retired.follow(log := log.retire(random.choice(log.records).number, now))
            picked |= {born for born, each in calls if selects(step, each.marks)}
            named |= {born for born, each in calls if selects(step[:1], each.marks)}
        dead = {born for born, each in calls if log.kills(each) or retired.kills(each, each.number)}
        assert picked <= dead <= named


def test_a_sidecar_that_missed_a_record_for_good_trusts_no_earlier_call():
    retired = Retired(log := Log.begin(0))
    call, later = entry(log, "b"), log.append((frozenset("a"),), 1)
    retired.follow(later := later.retire(later.head, 2))
    assert (retired.kills(call, call.number), retired.kills(call, later.head)) == (True, False)


def test_a_refresh_spares_its_own_answer_before_and_after_it_retires():
    retired = Retired(log := Log.begin(0))
    old, fresh = (replace(entry(log, "a"), created_at=at) for at in (4, 5))
    retired.follow(log := log.extend([replace(picking("a"), older_than=5)], 6))
    assert [log.kills(old), log.kills(fresh)] == [True, False]
    retired.follow(log.retire(log.head, 7))
    assert [retired.kills(each, each.number) for each in (old, fresh)] == [True, False]


def test_a_tagged_request_gets_nothing_from_before_its_tag_was_purged_also_once_that_has_retired():
    log = Log.begin(0)
    old = entry(log, ["tag:b"])
    log = log.extend([picking("tag:a")], 1)
    for each in (log, log.retire(log.head, 2)):
        assert [each.kills(old, frozenset([tag])) for tag in ("tag:a", "tag:b")] == [True, False]


def test_records_settle_once_every_replica_has_heard_or_has_had_the_time_and_a_silent_one_is_dropped():
    log = Log.begin(0).extend([picking("a")], 100)
    log = log.heard_by("quick", log.head).heard_by("silent", 0)
    assert [log.settled(101), log.heard_by("silent", log.head).settled(101)] == [0, log.head]
    assert log.settled(131) == log.head
    for now, left in ((131, {"quick", "silent"}), (162, {"quick"})):
        log = log.extend([picking("a")], now)
        log = log.heard_by("quick", log.head).retire(log.head, now)
        assert log.replicas.keys() == left


def test_an_overfull_log_widens_and_spares_what_came_later():
    log = Log.begin(0)
    first, bystander = entry(log, ["0" * 10_000]), entry(log, ["other"])
    for n in range(60):
        log = log.extend([picking(f"{n:010000}")], 1)
    late = entry(log, ["other"])
    log = log.extend([picking("a")], 1)
    assert len(log.encode()) <= MAX_LOG_BYTES
    assert (log.kills(first), log.kills(bystander), log.kills(late)) == (True, True, False)


@pytest.mark.parametrize("length", [4000, 20_000])
def test_a_tenant_that_overfills_the_log_costs_no_other_tenant_a_hit(length):
    north, south = "tenant:north", "tenant:south"
    log = Log.begin(0)
    spared, purged = entry(log, [south]), [entry(log, [south, "a"]), entry(log, [south, "b"])]
    log = log.extend([picking("a", south), picking("b")], 1)
    for n in range(MAX_LOG_BYTES // length):
        purged.append(entry(log, [north, mark := f"{n:0{length}}"]))
        log = log.extend([picking(mark, north), picking(mark, south, north)], 1)
    assert len(log.encode()) <= MAX_LOG_BYTES
    assert all(map(log.kills, purged)) and not log.kills(spared)


def test_a_log_begun_anew_kills_all_that_the_lost_one_knew():
    lost = Log.begin(5).append((frozenset("a"),), 6)
    assert Log.begin(7).kills(entry(lost, "b"))


def test_a_hold_lasts_until_its_time_or_until_its_own_source_ends_it():
    tagged = (frozenset("a"),)
    log = Log.begin(0).append(tagged, 1, source="rollout", hold_until=100)
    assert [log.kills(entry(log, "a")), log.kills(entry(log, "b"))] == [True, False]
    assert [log.holds(frozenset("a"), began) for began in (99, 100)] == [True, False]
    log = log.append(tagged, 2).append((), 3)
    assert log.holds(frozenset("a"), 50)
    assert log.retire(log.head, 4).holds(frozenset("a"), 50)
    assert not log.append(tagged, 4, source="rollout").holds(frozenset("a"), 50)


def test_any_number_of_failed_audits_costs_no_exact_hit():
    log = Log.begin(0)
    first, bystander = entry(log, ["entry:0"]), entry(log, ["other"])
    for n in range(800):
        log = log.append((frozenset([f"entry:{n}"]), BY_MEANING), 1)
    assert [log.kills(first, BY_MEANING), log.kills(first), log.kills(bystander)] == [True, False, False]


@pytest.mark.parametrize(("kind", "other"), [("tag:", "model:"), ("model:", "tag:")])
def test_a_mark_that_the_entry_lacks_costs_a_hit_only_once_a_record_of_its_kind_has_retired(kind, other):
    log = Log.begin(0)
    old, asker = entry(log, ["credential:c"]), frozenset(["credential:c", f"{kind}a"])
    log = log.extend([picking("entry:1"), picking(f"{other}a")], 1)
    unrelated, log = log.head, log.extend([picking("credential:d", f"{kind}a")], 2)
    log = log.retire(unrelated, 3)
    assert not log.kills(old, asker)
    log = log.extend([picking("credential:c", f"{kind}a")], 4)
    later = entry(log, old.marks)
    for now in (5, 6):
        log = Log.decode(log.retire(log.head, now).append((frozenset("x"),), now).encode())
        assert [log.kills(old, asker), log.kills(old), log.kills(later, asker)] == [True, False, False]


def test_to_an_older_release_a_retirement_picks_everything_and_is_too_old_to_sweep():
    log = Log.begin(1).extend([picking("a")], 2)
    assert [(each.selector, each.at) for each in log.retire(log.head, 3).records] == [((), 0)]
