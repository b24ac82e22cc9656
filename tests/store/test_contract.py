"""What the store promises, on the embedded index, on the client's local mode and on QDRANT_URL."""

import asyncio
import math
import os
import random
import uuid

import pytest
from msgspec.structs import replace
from qdrant_client import grpc as pb

from likewise.entry import FORMAT_VERSION, selects
from likewise.errors import Unavailable
from likewise_store import schema
from likewise_store.store import MissingCollection
from tests.store.harness import NOW, entry, vector
from tests.store.reference import local_mode

EAST = vector(1, 0)


@pytest.fixture(scope="module", params=["embedded", "local-mode", "server"])
def backend(request):
    if request.param == "embedded":
        yield request.getfixturevalue("shared_index").url, None
    elif request.param == "local-mode":
        with local_mode() as url:
            yield url, None
    elif url := os.environ.get("QDRANT_URL"):
        yield url, os.environ.get("QDRANT_API_KEY")
    else:
        pytest.skip("QDRANT_URL is not set")


@pytest.fixture
def store(backend, connect):
    return connect(*backend)


@pytest.fixture
async def name(store):
    name = f"likewise-test-{uuid.uuid4()}"
    await store.ensure(name, 2)
    yield name
    await store.drop(name)


def heading(degrees):
    return vector(math.cos(math.radians(degrees)), math.sin(math.radians(degrees)))


async def nearest(store, name, context="c0", now=NOW, min_similarity=0.0, limit=10):
    found = await store.search(name, context, EAST, now=now, min_similarity=min_similarity, limit=limit)
    return [each for each, _ in found]


async def test_an_entry_comes_back_as_it_was_put(store, name):
    stored = entry(
        question='Giờ mở cửa? 营业时间 🍜 "\\\x00',
        reply='{"a": "crème\\n  x", "n": 1.0}'.encode(),
        marks=frozenset({"tag:ä", "17", str(uuid.uuid4())}),
        number=1_800_000_000_123,
        expires_at=1_900_000_000,
    )
    await store.put(name, stored, EAST)
    assert await store.get(name, stored.id, NOW) == stored
    assert await nearest(store, name) == [stored]
    assert await store.get(name, str(uuid.uuid4()), NOW) is None


async def test_times_come_back_to_the_last_bit_and_expire_on_it(store, name):
    stored = [entry(created_at=NOW - i / 7, expires_at=NOW + i / 7) for i in range(60, 0, -1)]
    for older, each in enumerate(stored):
        await store.put(name, each, None)
        assert await store.get(name, each.id, NOW) == each
        assert await store.count(name, now=each.expires_at) == older
    for quota in reversed(range(len(stored))):
        assert await store.sweep(name, now=NOW, quota=quota) == quota


async def test_a_search_can_bring_back_many_of_the_largest_replies(store, name):
    stored = [entry(reply=b'"%b"' % (b"%d" % i * 2**20)) for i in range(6)]
    for i, each in enumerate(stored):
        await store.put(name, each, heading(i * 10))
    assert await nearest(store, name) == stored


async def test_a_search_gives_the_best_cosines_of_its_own_context(store, name):
    far, near, middle = entry(), entry(), entry()
    await store.put(name, far, heading(80))
    await store.put(name, near, vector(30, 0))
    await store.put(name, middle, heading(60))
    await store.put(name, entry(context="c1"), EAST)
    found = await store.search(name, "c0", EAST, now=NOW, min_similarity=0.4, limit=10)
    assert found == [(near, pytest.approx(1)), (middle, pytest.approx(0.5))]
    assert await nearest(store, name, limit=1) == [near]
    assert await nearest(store, name, context="c") == []


async def test_an_entry_dies_at_its_expiry_without_a_sweep(store, name):
    stored = entry()
    await store.put(name, stored, EAST)
    for now, expected in (stored.expires_at - 0.001, [stored]), (stored.expires_at, []):
        assert await store.get(name, stored.id, now) == next(iter(expected), None)
        assert await nearest(store, name, now=now) == expected
        assert await store.count(name, now=now) == len(expected)


@pytest.mark.parametrize("dead", [1, 100])
async def test_nearer_dead_entries_cannot_hide_a_live_one(store, name, dead):
    for _ in range(dead):
        await store.put(name, entry(expires_at=NOW - 1), EAST)
    await store.put(name, live := entry(), heading(30))
    assert await nearest(store, name, limit=1) == [live]


async def test_an_overwrite_leaves_nothing_of_the_old_entry(store, name):
    await store.put(name, old := entry(marks=frozenset({"old"})), EAST)
    await store.put(name, new := replace(old, reply=b"2", marks=frozenset()), None)
    assert await store.get(name, old.id, NOW) == new
    assert await nearest(store, name) == []
    assert await store.count(name, (frozenset({"old"}),), now=NOW) == 0
    await store.put(name, new, EAST)
    assert await nearest(store, name) == [new]


async def test_selectors_pick_what_the_core_says_they_pick(store, name):
    rng = random.Random(1)

    def marks():
        return frozenset(rng.sample("abcde", rng.randrange(4)))

    stored = [entry(marks=marks()) for _ in range(30)]
    for each in stored:
        await store.put(name, each, None)
    for _ in range(40):
        selector = tuple(marks() for _ in range(rng.randrange(3)))
        assert await store.count(name, selector, now=NOW) == sum(selects(selector, e.marks) for e in stored)


async def test_a_purge_takes_only_selected_entries_from_before_its_number(store, name):
    number, tag = 1_800_000_000_123, frozenset({"tag"})
    doomed = [entry(marks=tag, number=number - 1), entry(marks=tag, expires_at=NOW - 1)]
    spared = [entry(marks=tag, number=number), entry(number=number - 1)]
    for each in doomed + spared:
        await store.put(name, each, EAST)
    assert await store.purge(name, (frozenset(),), before=number + 1, now=NOW) == 0
    assert await store.purge(name, (tag,), before=number, now=NOW) == 1
    assert [await store.get(name, each.id, 0) for each in doomed + spared] == [None, None, *spared]
    assert await store.purge(name, (), before=2**63 - 1, now=NOW) == 2
    assert await store.count(name, now=0) == 0


async def test_a_sweep_removes_the_expired_and_then_the_oldest(store, name):
    stored = [entry(created_at=NOW - age) for age in (3, 1, 4, 2)]
    for each in [*stored, entry(created_at=NOW, expires_at=NOW)]:
        await store.put(name, each, EAST)
    assert await store.sweep(name, now=NOW, quota=4) == 4
    assert await store.sweep(name, now=NOW, quota=2) == 2
    assert set(await nearest(store, name, now=0)) == {stored[1], stored[3]}


async def test_a_sweep_reaches_the_quota_exactly_among_many_entries_of_one_age(store, name):
    request = pb.UpsertPoints(collection_name=name, wait=True)
    for _ in range(1100):
        schema.write_point(request.points.add(), entry(), None)
    await store._call(store._points.Upsert, request)
    assert await store.sweep(name, now=NOW, quota=7) == 7


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("format", pb.Value(integer_value=FORMAT_VERSION + 1)),
        ("expires_at", pb.Value(string_value="soon")),
        ("reply", pb.Value(integer_value=7)),
        ("marks", pb.Value(string_value="no list")),
        ("number", pb.Value(null_value=pb.NULL_VALUE)),
        ("question", pb.Value(struct_value=pb.Struct(fields={"a": pb.Value(bool_value=True)}))),
    ],
)
async def test_a_foreign_or_damaged_point_is_skipped(store, name, field, value):
    request = pb.UpsertPoints(collection_name=name, wait=True)
    schema.write_point(request.points.add(), odd := entry(), EAST)
    request.points[0].payload[field].CopyFrom(value)
    await store._call(store._points.Upsert, request)
    await store.put(name, sound := entry(), heading(10))
    assert await store.get(name, odd.id, NOW) is None
    assert await nearest(store, name) == [sound]


async def test_a_dropped_collection_is_missing_until_racing_replicas_ensure_it(store, name):
    await store.put(name, stored := entry(), EAST)
    await store.drop(name)
    await store.drop(name)
    assert name not in await store.collections()
    for call in (
        store.get(name, stored.id, NOW),
        store.put(name, stored, EAST),
        nearest(store, name),
        store.count(name, now=NOW),
        store.purge(name, (), before=2, now=NOW),
        store.sweep(name, now=NOW, quota=1),
    ):
        with pytest.raises(MissingCollection):
            await call
    await asyncio.gather(*(store.ensure(name, 2) for _ in range(4)))
    assert name in await store.collections()
    assert await store.count(name, now=NOW) == 0


async def test_ensure_keeps_the_entries_and_refuses_another_dimension(store, name):
    await store.put(name, stored := entry(), EAST)
    await store.ensure(name, 2)
    with pytest.raises(Unavailable, match="3-dimensional"):
        await store.ensure(name, 3)
    assert await nearest(store, name) == [stored]


@pytest.mark.parametrize(
    ("changes", "values"),
    [
        ({"question": "secret \ud800"}, EAST),
        ({"reply": b"secret \xff"}, EAST),
        ({"id": "secret"}, EAST),
        ({"number": 2**64}, EAST),
        ({"question": "secret"}, vector(1, 0, 0)),
        ({"question": "secret"}, b"12345"),
    ],
)
async def test_a_bad_entry_is_refused_without_being_quoted(store, name, changes, values):
    with pytest.raises(Unavailable) as refusal:
        await store.put(name, entry(**changes), values)
    assert "secret" not in str(refusal.value)
    assert refusal.value.__cause__ is None


async def test_some_entries_of_a_context_are_found_without_a_vector(store, name):
    plain, marked = entry(), entry(marks=frozenset({"a", "b"}))
    others = entry(context="c1", marks=marked.marks), entry(marks=marked.marks, expires_at=NOW)
    for each in (plain, marked, *others):
        await store.put(name, each, EAST if each is plain else None)
    assert set(await store.some(name, "c0", now=NOW, limit=5)) == {plain, marked}
    assert len(await store.some(name, "c0", now=NOW, limit=1)) == 1
    assert await store.some(name, "c0", (frozenset({"a"}),), now=NOW, limit=5) == [marked]
    assert await store.some(name, "c2", now=NOW, limit=5) == []


async def test_a_late_write_gives_way_to_a_later_answer_unless_that_is_from_the_future(store, name):
    later = entry(created_at=NOW - 1)
    earlier, again = replace(later, created_at=NOW - 1.001), replace(later, question="Which stews?")
    for written, held in ((later, later), (earlier, later), (again, again)):
        await store.put(name, written, EAST, now=NOW)
        assert await store.get(name, later.id, NOW) == held
    await store.put(name, set_back := replace(later, created_at=NOW - 3600), EAST, now=NOW - 3600)
    assert await store.get(name, later.id, NOW) == set_back


async def test_a_purge_by_age_spares_the_answer_of_that_moment_and_a_sweep_takes_the_future(store, name):
    entries = [entry(created_at=NOW + seconds) for seconds in (-0.00001, 0, 1, 30)]
    for each in entries:
        await store.put(name, each, EAST)
    assert await store.purge(name, (), before=2, now=NOW, older_than=NOW) == 1
    await store.remove_future(name, NOW)
    assert set(await nearest(store, name)) == set(entries[1:3])


async def test_an_entry_that_loses_its_vector_serves_only_its_own_request(store, name):
    marks = frozenset({"entry:a"})
    picked, newer, other = entry(marks=marks), entry(marks=marks, number=2), entry()
    for each in (picked, newer, other):
        await store.put(name, each, EAST)
    await store.remove_vectors(name, (marks,), before=2)
    assert set(await nearest(store, name)) == {newer, other}
    assert await store.get(name, picked.id, NOW) == picked
