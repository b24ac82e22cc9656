"""The embedded index as a process: restarts, damage, upkeep, limits and what it refuses."""

import asyncio
import json
import math
import os
import shutil
import signal
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import Mock

import grpc
import psutil
import pytest
import qdrant_edge as edge
from msgspec.structs import replace
from qdrant_client import grpc as pb

from likewise.errors import Unavailable
from likewise_store import schema
from likewise_store.index import collection as shards
from likewise_store.index.catalog import Catalog
from likewise_store.index.shard import Shard
from likewise_store.index.wire import Refusal
from likewise_store.store import MissingCollection
from tests.store.harness import NOW, entry, vector

EAST = vector(1, 0)


async def eventually(call, seconds=20):
    async with asyncio.timeout(seconds):
        while True:
            try:
                return await call()
            except Unavailable:
                await asyncio.sleep(0.02)


async def put_all(store, name, entries):
    request = pb.UpsertPoints(collection_name=name, wait=True)
    for each in entries:
        schema.write_point(request.points.add(), each, EAST)
    await store._call(store._points.Upsert, request)


def folders(index):
    manifests = index.data_dir.glob("collections/*/collection.json")
    return {json.loads(path.read_text())["name"]: path.parent for path in manifests}


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
async def test_acknowledged_writes_outlive_the_process_and_the_store_finds_its_way_back(
    new_index, connect, how
):
    index = new_index().start()
    store = connect(index.url)
    await store.ensure("a", 2)
    kept = [entry(number=2) for _ in range(50)]
    for each in [entry(), *kept]:
        await store.put("a", each, EAST)
    await store.purge("a", (), before=2, now=NOW)
    await store.put("a", kept[0], None)
    index.process.send_signal(how)
    assert await asyncio.to_thread(index.process.wait) == (0 if how is signal.SIGTERM else -how)
    with pytest.raises(Unavailable, match="cannot be reached"):
        await store.collections()
    index.start()
    assert await eventually(store.collections) == ["a"]
    assert [await store.get("a", each.id, NOW) for each in kept] == kept
    found = await store.search("a", "c0", EAST, now=NOW, min_similarity=0, limit=100)
    assert {each for each, _ in found} == set(kept[1:])


async def test_a_call_to_a_frozen_index_ends_by_itself_or_when_cancelled(new_index, connect, monkeypatch):
    index = new_index().start()
    store = connect(index.url)
    await store.ensure("a", 2)
    index.process.send_signal(signal.SIGSTOP)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(store.get("a", entry().id, NOW), 0.05)
    monkeypatch.setattr("likewise_store.store._BULK_TIMEOUT", 0.1)
    with pytest.raises(Unavailable, match="in time"):
        await store.count("a", now=NOW)
    index.process.send_signal(signal.SIGCONT)
    assert await store.collections() == ["a"]


async def test_a_second_index_keeps_off_the_folder_and_the_socket(shared_index, connect):
    assert "Another index is using" in shared_index.refusal()
    await connect(shared_index.url).collections()


async def test_damaged_collections_count_as_missing_and_spare_the_others(new_index, connect):
    def garble(paths):
        for path in list(paths):
            if path.is_file():
                path.write_bytes(b"\xffjunk")

    harms = {
        "half-created": lambda folder: (folder / "collection.json").unlink(),
        "bad-manifest": lambda folder: garble([folder / "collection.json"]),
        "bad-config": lambda folder: garble(folder.glob("0/segments/*/segment.json")),
        "bad-files": lambda folder: garble(folder.glob("0/**/*")),
    }
    index = new_index().start()
    store, stored = connect(index.url), entry()
    for name in ["sound", *harms]:
        await store.ensure(name, 2)
        await store.put(name, stored, EAST)
    await asyncio.to_thread(index.stop)
    found = folders(index)
    for name, harm in harms.items():
        harm(found[name])
    index.start()
    await eventually(store.collections)
    for name in harms:
        with pytest.raises(MissingCollection):
            await store.get(name, stored.id, NOW)
        await store.ensure(name, 2)
        await store.put(name, stored, EAST)
        await store.drop(name)
    assert await store.get("sound", stored.id, NOW) == stored
    assert list((index.data_dir / "collections").iterdir()) == [found["sound"]]


@pytest.mark.parametrize("name", ["collection.json", "version.info", "mutable_id_tracker.mappings"])
async def test_a_missing_file_is_logged_and_the_others_are_kept(name, tmp_path, caplog):
    with closing(Catalog(tmp_path)) as catalog:
        await catalog.create("a", {"question": 2})
        catalog.get("a").upsert([(entry().id, {}, {})])
        await catalog.get("a").sync()
    (missing,) = tmp_path.rglob(name)
    missing.unlink()
    for log in tmp_path.glob("collections/*/0/wal/*"):
        log.unlink()
    with closing(Catalog(tmp_path)) as catalog, pytest.raises(Refusal):
        catalog.get("a")
    (kept,) = tmp_path.glob("collections/*.damaged")
    assert f"its entries are lost. Its files are now in {kept}" in caplog.text
    assert list(kept.rglob("segment.json"))


@pytest.mark.parametrize(("name", "make"), [(".DS_Store", "touch"), ("notes", "touch"), (".trash", "mkdir")])
async def test_a_stray_among_the_segments_costs_no_entry(name, make, tmp_path):
    with closing(Catalog(tmp_path)) as catalog:
        await catalog.create("a", {"question": 2})
        catalog.get("a").upsert([(entry().id, {}, {})])
        await catalog.get("a").sync()
    (segments,) = tmp_path.rglob("segments")
    getattr(segments / name, make)()
    with closing(shard := Shard.load(segments.parent)):
        assert shard.size() == 1


async def test_damage_that_shows_only_on_use_also_makes_way_for_a_new_collection(new_index, connect):
    index = new_index().start()
    store, stored = connect(index.url), entry()
    await store.ensure("a", 2)
    await store.put("a", stored, EAST)
    await asyncio.to_thread(index.stop)
    (page,) = folders(index)["a"].glob("0/segments/*/payload_storage/page_0.dat")
    os.truncate(page, 10)
    index.start()
    await eventually(store.collections)
    with pytest.raises(Unavailable, match="INTERNAL"):
        await store.get("a", stored.id, NOW)
    assert await store.collections() == []
    await store.ensure("a", 2)
    await store.put("a", stored, EAST)
    assert await store.get("a", stored.id, NOW) == stored


async def test_no_name_leaves_the_data_folder(new_index, connect):
    index = new_index().start()
    store = connect(index.url)
    for name in ["../out", f"{index.data_dir.parent}/out", "a\\b", "a\0", "", "x" * 256]:
        with pytest.raises(Unavailable, match="INVALID_ARGUMENT"):
            await store.ensure(name, 2)
        await store.drop(name)
    odd = [".", "..", "A", "a", "é" * 255]
    for name in odd:
        await store.ensure(name, 2)
    assert await store.collections() == sorted(folders(index)) == odd
    assert sorted(path.name for path in index.data_dir.parent.iterdir()) == ["data", "index.sock"]
    assert index.data_dir.stat().st_mode & 0o077 == 0


async def test_ensure_mends_missing_payload_indexes(shared_index, connect):
    store = connect(shared_index.url)
    await store._call(store._collections.Create, schema.collection("bare", 2, 1, 1))
    await store.ensure("bare", 2)
    assert set((await store._describe("bare")).payload_schema) == set(schema.INDEXES)


TAG = schema.matching("marks", pb.Match(keyword="tag"))


@pytest.mark.parametrize(
    "where",
    [
        pb.Filter(must_not=[TAG]),
        pb.Filter(should=[TAG]),
        pb.Filter(must=[pb.Condition(filter=pb.Filter(must=[TAG]))]),
        pb.Filter(must=[pb.Condition()]),
        pb.Filter(must=[schema.matching("marks", pb.Match(text="tag"))]),
        pb.Filter(must=[schema.matching("marks", pb.Match())]),
        pb.Filter(must=[pb.Condition(field=pb.FieldCondition(key="marks", is_empty=False))]),
        pb.Filter.FromString(b"\xf8\x07\x01"),  # A field from a later version of the API.
        None,
    ],
)
async def test_a_filter_that_is_not_understood_deletes_nothing(shared_index, connect, where):
    store = connect(shared_index.url)
    await store.ensure("filters", 2)
    await store.put("filters", stored := entry(), EAST)
    request = pb.DeletePoints(collection_name="filters", points=pb.PointsSelector(filter=where))
    with pytest.raises(grpc.aio.AioRpcError) as refusal:
        await store._call(store._points.Delete, request)
    assert refusal.value.code() in (grpc.StatusCode.UNIMPLEMENTED, grpc.StatusCode.INVALID_ARGUMENT)
    assert await store.get("filters", stored.id, NOW) == stored


async def test_a_vector_that_is_not_a_number_is_refused(shared_index, connect):
    store = connect(shared_index.url)
    await store.ensure("vectors", 2)
    with pytest.raises(Unavailable, match="INVALID_ARGUMENT"):
        await store.put("vectors", entry(), vector(math.nan, 1))


@pytest.mark.parametrize("killed", [False, True])
async def test_compaction_returns_the_disk_and_loses_no_write_made_meanwhile(new_index, connect, killed):
    index = new_index().start()
    store = connect(index.url)
    await store.ensure("a", 2)
    first = folders(index)["a"] / "0"
    kept = {each.id: each for each in (entry(number=5) for _ in range(3000))}
    await put_all(store, "a", kept.values())
    for _ in range(4):
        await put_all(store, "a", (entry(reply=os.urandom(5000).hex().encode()) for _ in range(1000)))
    swollen = index.disk_bytes()
    assert await store.purge("a", (), before=2, now=NOW) == 4000
    while not (first.parent / "1").exists():
        await asyncio.sleep(0.002)
    rounds = 0
    while first.exists() and not (killed and rounds == 3):
        rounds += 1
        changed, removed = list(kept.values())[:2]
        del kept[changed.id], kept[removed.id]
        for each in replace(changed, reply=b"2"), entry(number=5):
            await store.put("a", kept.setdefault(each.id, each), EAST)
        await store.put("a", replace(removed, number=1), None)
        await store.purge("a", (), before=2, now=NOW)
    assert rounds > 0
    index.kill()
    index.start()
    assert await eventually(lambda: store.count("a", now=NOW)) == len(kept)
    while first.exists():
        await asyncio.sleep(0.05)
    assert [await store.get("a", id, NOW) for id in kept] == list(kept.values())
    assert len(await store.search("a", "c0", EAST, now=NOW, min_similarity=0.99, limit=500)) == 500
    async with asyncio.timeout(20):
        while index.disk_bytes() > swollen / 4:
            await asyncio.sleep(0.05)


async def test_sixty_four_small_collections_are_cheap(new_index, connect):
    index = new_index().start()
    store = connect(index.url)
    for i in range(64):
        await store.ensure(f"t{i}", 384)
        await store.put(f"t{i}", entry(), vector(*range(384)))
    assert index.disk_bytes() < 64 << 20
    assert psutil.Process(index.process.pid).memory_info().rss < 400 << 20


def points(count):
    return [(entry().id, {}, {}) for _ in range(count)]


@pytest.fixture
def collection(tmp_path):
    with closing(shards.Collection.create(tmp_path, shards.Manifest("a", {"v": 2}))) as made:
        yield made


@pytest.fixture
def leave_free(monkeypatch):
    return lambda free: monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))


def refused():
    return pytest.raises(Refusal, check=lambda error: error.code is grpc.StatusCode.RESOURCE_EXHAUSTED)


async def test_a_full_collection_refuses_writes_but_not_deletes(collection, monkeypatch):
    collection.upsert(points(2))
    monkeypatch.setattr(shards, "MAX_POINTS", 2)
    with refused():
        collection.upsert(points(1))
    await collection.delete([])
    assert collection.size() == 0


async def test_an_index_that_filled_its_disk_wins_the_room_back(collection, leave_free, tmp_path):
    collection.upsert(written := points(20))
    leave_free(100 << 20)
    with refused():
        collection.upsert(points(1))
    await collection.delete([edge.HasIdCondition({id for id, *_ in written[:10]})])
    leave_free((16 << 20) + 1)
    await collection.compact()
    assert collection.manifest.generation == 0, "the copy would not fit"
    leave_free(100 << 20)
    await collection.compact()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1", "collection.json"]


async def test_with_no_room_at_all_nothing_is_changed_and_reads_go_on(collection, leave_free):
    collection.upsert(points(2))
    leave_free(0)
    with refused():
        await collection.delete([])
    await collection.sync()
    await collection.compact()
    assert collection.size() == 2


async def test_edge_waits_for_the_disk_only_when_its_log_is_long_and_the_disk_is_quick(tmp_path, monkeypatch):
    with closing(Shard.create(tmp_path / "0", {"v": 2})) as shard:
        shard._engine = engine = Mock(wraps=shard.engine)
        for weight, seconds, flushes in [(1 << 20, 0, 0), (20 << 20, 1, 0), (0, 0, 1), (300 << 20, 1, 2)]:
            synced = Mock(return_value=seconds)
            monkeypatch.setattr("likewise_store.index.shard._sync", synced)
            shard.apply(edge.UpdateOperation.delete_points([1]), weight)
            await shard.sync()
            assert engine.flush.call_count == flushes
            assert any(synced.call_args_list[0].args[0].glob("open-*")), "Edge keeps its log elsewhere"
