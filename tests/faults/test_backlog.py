"""Invalidations that queue up in a sidecar or in the control plane, and logs that others have written."""

import asyncio
import time
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from msgspec.structs import replace

from likewise import keys
from likewise.invalidation import BY_MEANING, MAX_LOG_BYTES, Invalidation, Log
from likewise_control import clock, invalidator, retirement
from likewise_control.registry import Published, Registry
from likewise_sidecar import outbox
from likewise_sidecar.proxy import Proxy
from tests.faults.test_records import FILLER, REF, SPEC, naming
from tests.store.harness import entry


def marked(**named):
    return entry(marks=frozenset().union(*keys.selector(b"", **named)))


def published(log):
    return Published(ref=REF, generation=1, spec=SPEC, log=log)


@pytest.fixture
async def box(monkeypatch):
    monkeypatch.setattr(outbox, "MAX_WAITING", 20)
    yield (box := outbox.Outbox(AsyncMock()))
    await box.flush(60)
    assert not box.waiting


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setattr(clock, "_offset", clock._offset)
    return Registry(b"secret")


async def test_a_flood_of_refusals_costs_no_other_entry_and_loses_no_known_credentials(box):
    cache = SimpleNamespace(has_marked=lambda selector: "credential:held" in selector[0])
    proxy = Proxy(SimpleNamespace(key=b"", outbox=box), SimpleNamespace(cache=cache), [])
    proxy.standing.accept("accepted", 1)
    for credential in ("held", "accepted", *map(str, range(100))):
        proxy.reject(credential, purge=True)
    assert len(box.waiting) <= 20
    dead = [box.kills(marked(credential=each)) for each in ("held", "accepted", "other")]
    assert dead == [True, True, False]


async def test_a_flood_of_deleted_responses_costs_only_its_caller(box):
    for n in range(100):
        box.add(keys.selector(b"", response=str(n)), wider=keys.selector(b"", credential="busy"))
    assert len(box.waiting) <= 20
    assert [box.kills(marked(credential=each, response="0")) for each in ("busy", "other")] == [True, False]


@pytest.mark.parametrize("asker", [frozenset(), BY_MEANING])
async def test_a_full_outbox_widens_only_to_the_busy_tenant(box, asker):
    for n, tenant in enumerate(["south"] * 2 + ["north"] * 100):
        box.add((*keys.selector(b"", entry=str(n), tenant=tenant), *filter(None, [asker])))
    assert len(box.waiting) <= 20
    entries = [marked(entry=n, tenant=t) for n, t in (("2", "north"), ("0", "south"), ("x", "south"))]
    assert [box.kills(each, asker) for each in entries] == [True, True, False]
    assert box.kills(entries[0]) is not bool(asker)


def test_a_replica_adopts_the_time_that_another_notes_later(registry):
    registry.publish(published(log := Log.begin(1)))
    registry.publish(published(replace(log, ahead=3600)))
    assert clock.now() - time.time() > 3599


async def test_queued_writes_do_not_each_wait_anew_for_room(registry, monkeypatch):
    monkeypatch.setattr(invalidator, "ROOM_SECONDS", 0.05)
    log = Log.begin(1).extend([naming("a" * (MAX_LOG_BYTES // 2))], 2)
    registry.publish(policy := published(log))
    deadlines, real = [], asyncio.timeout_at
    monkeypatch.setattr(asyncio, "timeout_at", lambda when: deadlines.append(when) or real(when))
    written = []

    async def update(_, change):
        written.append(asyncio.get_running_loop().time())
        return change(log)

    writer = invalidator.Invalidator(registry, SimpleNamespace(update=update), None)
    await asyncio.gather(*(writer.record(policy, FILLER) for _ in range(3)))
    assert len(deadlines) == 3 and max(deadlines) < written[0] + 0.05


@pytest.mark.parametrize(
    ("replica", "seconds", "retires"), [("a", 300, False), ("a", 0, True), ("", 300, True)]
)
async def test_an_inherited_log_waits_for_the_older_replicas_to_go(
    registry, monkeypatch, replica, seconds, retires
):
    monkeypatch.setattr(retirement, "UPGRADE_SECONDS", seconds)
    log, writer = Log.begin(1).extend([Invalidation(selector=(frozenset("a"),))], 2), AsyncMock()
    await retirement.Retirement(writer, AsyncMock(), lambda _: log.head, replica)._retire(published(log))
    _, change = writer.change.call_args.args
    assert bool(change(log).retired) is retires
