"""What the control plane, a sidecar and the data folder each do so that no dead entry comes back."""

import asyncio
import time
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from likewise.dialects.base import Usage
from likewise.entry import Entry
from likewise.errors import Unavailable
from likewise.invalidation import ANY, BY_MEANING, Invalidation, Log
from likewise.ledger import Bill
from likewise.manifest import validate
from likewise.models import VectorSpace
from likewise.policy import Spec
from likewise_control import clock
from likewise_control.folder import DataFolder
from likewise_control.invalidator import Invalidator
from likewise_control.keeper import Keeper
from likewise_control.registry import Published, Ref, Registry
from likewise_control.retirement import Retirement
from likewise_sidecar.cache import Cache
from likewise_sidecar.outbox import Outbox
from likewise_store.store import Store
from tests.store.harness import Index, entry, vector

REF, EAST = Ref("default", "support"), vector(1, 0)
SPEC = validate(Spec, {"upstreams": [{"name": "none", "url": "http://none.invalid"}]})
FILLER = [Invalidation(selector=(frozenset({f"tag:{n:0200}"}),)) for n in range(200)]


def naming(mark, **more):
    return Invalidation(selector=(frozenset({mark}),), **more)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


class Plane:
    """The control plane of one machine, whose sidecars have heard up to `heard`."""

    def __init__(self, path, store):
        self.folder, self.store, self.heard = DataFolder(path), store, 0
        self._first = self.folder.log.head
        self.registry = Registry(self.folder.secret)
        self.registry.publish(Published(ref=REF, generation=1, spec=SPEC, log=self.folder.log))
        keeper = Keeper(self.registry, store, sweep_seconds=1, has_one_log=True)
        self.invalidator = Invalidator(self.registry, self.folder, keeper)
        self.task = asyncio.create_task(Retirement(self.invalidator, keeper, lambda _: self.heard).run())

    @property
    def policy(self):
        return self.registry.policies[REF]

    async def stored(self, collection, mark) -> Entry:
        made = entry(
            marks=frozenset({mark}), number=self._first, created_at=clock.now() - 1, expires_at=2**32
        )
        await self.store.put(collection, made, EAST)
        return made


@pytest.fixture(scope="module")
def index():
    with Index() as index:
        yield index.start()


@pytest.fixture
async def plane(index, tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "_offset", clock._offset)
    yield (plane := Plane(tmp_path, Store.connect(index.url)))
    plane.task.cancel()
    await plane.store.close()


async def test_a_record_retires_only_once_heard_and_then_takes_late_writes_from_every_collection(plane):
    (of_another_model,) = plane.registry.collections(plane.policy, VectorSpace("earlier", 2)).values()
    of_another_tenant = plane.registry.stem(plane.policy, "removed") + "00000000_v1"
    for name in (of_another_model, of_another_tenant):
        await plane.store.ensure(name, 2)
    audited = Invalidation(selector=(frozenset({"entry:b"}), BY_MEANING))
    refreshed = naming("entry:a", older_than=clock.now() + 600)
    (record, _) = await plane.invalidator.record(plane.policy, [refreshed, audited])
    await plane.invalidator.record(plane.policy, FILLER)
    late = {name: await plane.stored(name, "entry:a") for name in (of_another_model, of_another_tenant)}
    wrong = await plane.stored(of_another_model, "entry:b")
    assert plane.policy.log.due(0) and not plane.policy.log.retired

    plane.heard = plane.policy.log.head
    await until(lambda: plane.policy.log.retired >= record.number)
    assert [await plane.store.get(name, each.id, 0) for name, each in late.items()] == [None, None]
    assert await plane.store.get(of_another_model, wrong.id, 0) == wrong
    assert not await plane.store.search(of_another_model, "c0", EAST, now=0, min_similarity=0, limit=1)


async def test_the_time_goes_on_after_a_restart_from_where_a_clock_set_back_left_it(plane, monkeypatch):
    real = time.time
    clock.now()
    monkeypatch.setattr(time, "time", lambda: real() - 3600)
    await until(lambda: plane.folder.log.ahead)
    plane.task.cancel()
    monkeypatch.setattr(clock, "_offset", 0)
    Registry(plane.folder.secret).publish(plane.policy)
    assert clock.now() == pytest.approx(real(), abs=5)


async def test_a_sidecars_invalidation_holds_at_once_and_is_sent_until_it_is_recorded():
    tries = []

    async def send(batch):
        tries.append(batch)
        if len(tries) < 3:
            raise Unavailable

    outbox, wrong = Outbox(send), entry(marks=frozenset({"entry:a"}))
    outbox.add((wrong.marks,), older_than=wrong.created_at + 1)
    assert [outbox.kills(wrong), outbox.kills(replace(wrong, created_at=wrong.created_at + 1))] == [
        True,
        False,
    ]
    await outbox.flush(60)
    assert tries == [[naming("entry:a", older_than=wrong.created_at + 1)]] * 3 and not outbox.waiting


async def test_memory_drops_an_entry_as_soon_as_a_record_picks_it_and_all_if_it_has_missed_one():
    cache, log, rules = Cache(None, None), Log.begin(1), object()
    cache.adopt(SimpleNamespace(rules=rules, log=log))
    picked, spared = (entry(marks=frozenset({mark}), number=log.head) for mark in ("user:a", "user:b"))
    for each in (picked, spared):
        cache._memory.keep(each, Bill(Usage(), ""))
    cache.adopt(SimpleNamespace(rules=rules, log=(log := log.extend([naming("user:a")], 2))))
    assert cache._memory.entries({ANY}) == [spared]
    log = log.extend([naming("user:c")], 3)
    cache.adopt(SimpleNamespace(rules=rules, log=log.retire(log.head, 4)))
    assert cache._memory.entries({ANY}) == []


@pytest.mark.parametrize("name", ["hash.key", "invalidations.json"])
def test_a_missing_file_of_the_data_folder_is_logged(name, tmp_path, caplog):
    DataFolder(tmp_path)
    assert not caplog.text
    (tmp_path / name).unlink()
    DataFolder(tmp_path)
    assert f"{tmp_path / name} is missing, so" in caplog.text
