"""The control plane on a disk that takes no writes, and on an index that an earlier installation used."""

import asyncio
import shutil
import time

import pytest

from likewise.models import VectorSpace
from likewise_control import folder as folders
from likewise_control.folder import DataFolder
from likewise_control.keeper import Keeper
from likewise_control.registry import Registry
from likewise_store.store import Store
from tests.store.harness import Index, entry


async def test_what_cannot_be_written_holds_at_once_and_after_a_crash_and_is_written_later(
    tmp_path, monkeypatch
):
    def after_a_crash():
        shutil.rmtree(copy := tmp_path / "copy", ignore_errors=True)
        return DataFolder(shutil.copytree(tmp_path / "data", copy))

    folder = DataFolder(tmp_path / "data")
    picked, spared = (entry(number=folder.log.head, marks=frozenset({mark})) for mark in "ab")
    drafts = [tmp_path / "data" / name for name in ("invalidations.new", "pools.new")]
    for draft in drafts:
        draft.mkdir()
    await folder.update(None, lambda log: log.retire(log.head, time.time()))
    await asyncio.sleep(0.005)
    assert not after_a_crash().log.kills(spared)
    log = await folder.update(None, lambda log: log.append((picked.marks,), time.time()))
    await folder.save_pools("stopped")
    assert (log.kills(picked), log.kills(spared), folder.pools) == (True, False, "stopped")
    await asyncio.sleep(0.005)
    assert after_a_crash().log.kills(picked)

    monkeypatch.setattr(folders, "RETRY_SECONDS", 0.01)
    saving = asyncio.create_task(folder.keep_saving())
    for draft in drafts:
        draft.rmdir()
    async with asyncio.timeout(20):
        while not (tmp_path / "data" / "pools.json").read_text():
            await asyncio.sleep(0.01)
    saving.cancel()
    restarted = after_a_crash()
    assert (restarted.log, restarted.pools) == (log, "stopped")


@pytest.fixture
async def store():
    with Index() as index:
        yield (store := Store.connect(index.start().url))
        await store.close()


async def test_an_earlier_installations_collections_go_once_expired_but_never_from_a_shared_index(store):
    earlier, registry = Registry(b"earlier").prefix, Registry(b"now")
    registry.set_space(VectorSpace("any", 2))
    expiries = {f"{earlier}expired": 1, f"{earlier}live": time.time() + 600, "others": 1}
    for name, expires_at in expiries.items():
        await store.ensure(name, 2)
        await store.put(name, entry(expires_at=expires_at), None)
    await Keeper(registry, store, sweep_seconds=1).sweep()
    assert [await store.count(name, now=0) for name in expiries] == [1, 1, 1]
    await Keeper(registry, store, sweep_seconds=1, owns_index=True).sweep()
    assert await store.collections() == [f"{earlier}live", "others"]
