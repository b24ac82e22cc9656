"""Records retire across the operator's replicas, and not before every sidecar has heard them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from likewise.invalidation import KEPT_BYTES
from likewise_client import Client
from likewise_protos import control_pb2
from tests.faults import flood
from tests.operator.installation import Stream
from tests.support.served import eventually


def test_a_sidecar_that_lags_on_one_replica_keeps_the_other_from_retiring(site, team):
    team.policy()
    eventually(lambda: "log" in team.status() and len(team.log().replicas) == 2)
    token, head = site.token(team.pod("bot")), team.log().head
    quick = Stream(site, token, [flood.WRITES_NOTHING], 0)
    lagging = Stream(site, token, [control_pb2.Report(heard=head)], 1)
    key = quick.until().key
    lagging.until()
    for first in range(0, 600, 100):
        quick.record(flood.request(key, flood.of_others(first, first + 100)))
    eventually(lambda: team.log().replicas[site.replicas[0].name].heard > head, 60)
    log = team.log()
    assert log.retired <= head and len(log.after(head)) == 600


def test_both_replicas_take_a_flood_at_once_and_retire_it(site, team):
    team.policy()
    eventually(lambda: "log" in team.status() and len(team.log().replicas) == 2)
    token = site.token(team.pod("bot"))
    streams = [Stream(site, token, [flood.WRITES_NOTHING], replica) for replica in (0, 1)]
    (key,) = {flood.key_of(each.updates) for each in streams}

    def send(n):
        return streams[n % 2].record(flood.request(key, flood.of_others(100 * n, 100 * (n + 1)))).number

    with ThreadPoolExecutor(8) as pool:
        last = max(pool.map(send, range(60)))
    eventually(lambda: team.log().size <= 2 * KEPT_BYTES, 60)
    assert team.log().head == last and {each.source for each in team.log().after(0)} <= {"sidecar"}


def test_a_lost_log_is_logged(site, team):
    team.policy(invalidateOn=[{"configMap": "runbooks"}])
    eventually(lambda: team.status().get("triggers"))
    site.patch(f"{team.policies}/support/status", {"status": {"log": None}})
    wanted = f"{team.namespace}/support: status.log is missing"
    eventually(lambda: any(wanted in each.log for each in site.replicas))


@pytest.mark.timeout(900)
def test_100_000_invalidations_cost_no_entry_that_they_do_not_name(site, team, provider):
    team.policy()
    team.ready()
    sidecars = [team.sidecar(f"bot-{n}", replica) for n, replica in enumerate(site.replicas)]
    team.ready()
    token = site.token(team.pod("importer"))
    streams = [Stream(site, token, [flood.WRITES_NOTHING], replica) for replica in (0, 1)]
    (key,) = {flood.key_of(each.updates) for each in streams}

    def forget():
        generation = team.edit(maxEntries=999)
        eventually(lambda: all(each.metric("likewise_policy_generation") == generation for each in sidecars))

    with Client("", f"127.0.0.1:{sidecars[0].grpc}") as api:
        flood.check(
            [each.app for each in sidecars],
            provider,
            key=key,
            records=[each.record for each in streams],
            invalidate=api.invalidate,
            stored=team.stored,
            forget=forget,
        )
    eventually(lambda: team.log().size <= 2 * KEPT_BYTES)
