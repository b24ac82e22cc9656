"""Who gets which policy, and what its status says."""

import time

import grpc
import jwt
import pytest

from likewise.errors import Unavailable
from likewise.invalidation import Log
from likewise_protos import control_pb2
from tests.operator.installation import Stream
from tests.support.served import eventually

QUESTION = "How do I change my password?"
BY_LABEL = {"from": "PodLabel", "key": "tenant", "allowed": ["north", "south"]}


def refusal(call):
    with pytest.raises(grpc.RpcError) as caught:
        call()
    return caught.value.code().name


def test_pods_share_answers_and_follow_every_edit_until_the_policy_is_deleted(site, team):
    team.policy()
    first, second = (team.sidecar(f"bot-{n}", replica) for n, replica in enumerate(site.replicas))
    team.ready()
    stored = first.ask(QUESTION)
    eventually(team.stored)
    reworded = second.ask("What's the way to change my password?")
    assert (reworded.reason, reworded.text) == ("similar", stored.text)

    generation = team.edit(mode="Disabled")
    eventually(lambda: team.status()["observedGeneration"] == generation == 2)
    eventually(lambda: team.status()["sidecars"] == {"connected": 2, "current": 2})
    assert [each.ask(QUESTION).reason for each in (first, second)] == ["disabled", "disabled"]
    assert team.status()["pods"] == {"matching": 2, "withoutSidecar": 0, "idle": 0}
    assert team.status()["hitRate"] == "50.0%"

    site.http.delete(f"{team.policies}/support")
    eventually(lambda: all(each.ask(QUESTION).reason == "no-policy" for each in (first, second)))
    eventually(lambda: not team.collections())


def test_only_a_pods_own_token_for_likewise_opens_the_stream(site, team, teams):
    team.policy()
    pod = team.pod("bot")
    unbound = site.cluster.token(team.namespace, audiences=["likewise.dev"])
    for token in ("", "nonsense", unbound, site.token(pod, audience="https://kubernetes.default.svc")):
        assert refusal(Stream(site, token).until) == "UNAUTHENTICATED"

    stranger = Stream(site, site.token(teams().pod("bot")))
    assert next(stranger.updates).withdrawn
    assert refusal(stranger.invalidate) == "NOT_FOUND"

    stream = Stream(site, token := site.token(pod))
    assert stream.until().tenant == team.namespace
    site.http.delete(f"{team.core}/pods/bot")
    assert list(stream.updates)[-1].withdrawn
    assert refusal(Stream(site, token).until) == "UNAUTHENTICATED"


def test_a_pod_reaches_only_the_tenant_that_its_label_names(site, team):
    team.policy(tenant=BY_LABEL)
    team.ready()
    north, south = team.collections()
    stream = Stream(site, site.token(team.pod("bot", tenant="north")))
    snapshot = stream.until(lambda each: each.collections)
    assert dict(snapshot.collections) == {"north": north}
    assert site.index(lambda store: store.count(north, now=0), snapshot.index.token) == 0
    with pytest.raises(Unavailable, match="PERMISSION_DENIED"):
        site.index(lambda store: store.count(south, now=0), snapshot.index.token)

    stream.invalidate()
    assert team.log().records[-1].selector == (frozenset({"tenant:north"}),)
    assert refusal(lambda: stream.invalidate([f"tag:{n:0128}" for n in range(200)])) == "INVALID_ARGUMENT"

    def expiry(snapshot):
        return jwt.decode(snapshot.index.token, options={"verify_signature": False})["exp"]

    assert expiry(snapshot) <= time.time() + 9
    renewed = stream.until(lambda each: expiry(each) > expiry(snapshot) + 1)
    assert time.time() < expiry(snapshot) and Log.decode(renewed.log) == team.log()

    site.patch(f"{team.core}/pods/bot", {"metadata": {"labels": {"tenant": "west"}}})
    assert not stream.until(lambda each: each.tenant == "west").collections
    assert refusal(stream.invalidate) == "PERMISSION_DENIED"

    team.edit(tenant={"allowed": ["south"]})
    eventually(lambda: team.collections() == [south])
    site.index(lambda store: store.drop(south))
    eventually(lambda: team.collections() == [south])


def test_the_older_of_two_policies_wins_and_the_loser_says_so(site, team):
    team.policy("first")
    team.policy("second")
    reports = [control_pb2.Report(generation=1, outcomes={"made-up": 7, "exact": 1, "guard": 3})]
    stream = Stream(site, site.token(team.pod("bot")), reports)
    assert stream.until().name == "first"
    assert "1 to first" in team.wait_for("OlderPolicyWins", "second", kind="Overlapped")["message"]
    assert team.condition("Overlapped", "first")["status"] == "False"
    assert eventually(lambda: team.status("first").get("hitRate")) == "25.0%"
    assert "hitRate" not in team.status("second")

    site.http.delete(f"{team.policies}/first")
    stream.until(lambda each: each.name == "second")


def test_collections_stay_within_the_cap_and_requests_make_none(team):
    by_header = {"from": "Header", "key": "x-tenant"}
    team.policy("support", tenant={**by_header, "allowed": ["a", "b", "c"]})
    team.policy("younger", tenant={**by_header, "allowed": ["y", "x", "z"]})
    sidecar = team.sidecar("bot")
    team.ready()
    assert "No collection for x, z:" in team.wait_for("CollectionCap", "younger")["message"]
    assert {sidecar.ask(QUESTION, x_tenant=f"new-{n}").reason for n in range(50)} == {"tenant-unknown"}
    assert len(team.collections()) == 4

    # Tenants that have a collection keep it, also when an older policy grows or turns invalid.
    team.warm(sidecar, QUESTION, x_tenant="c")
    eventually(team.stored)
    team.edit(tenant={"allowed": ["a", "b", "d", "e", "c"]})
    assert "No collection for d, e:" in team.wait_for("CollectionCap")["message"]
    assert team.status("younger")["tenants"] == ["y"]
    team.edit(bypass={"patterns": ["(unclosed"]})
    assert "spec.bypass.patterns[0]" in team.wait_for("InvalidSpec")["message"]
    eventually(lambda: sidecar.ask(QUESTION, x_tenant="c").reason == "no-policy")
    generation = team.edit(bypass={"patterns": ["a{99999999999}"]})
    eventually(lambda: team.status()["observedGeneration"] == generation)
    assert team.condition("Ready")["reason"] == "InvalidSpec"
    team.edit(bypass=None, tenant={"allowed": ["c"]})
    team.wait_for("InForce", "younger")
    team.ready()
    assert sidecar.ask("What's the way to change my password?", x_tenant="c").reason == "similar"


def test_a_skipped_pod_is_explained_in_an_event_unless_it_is_a_dry_run(site, team):
    team.policy()
    for name, query in (("trial", "?dryRun=All"), ("real", "")):
        assert "initContainers" not in team.pod(name, query, **{"likewise.dev/inject": "false"})["spec"]
    (event,) = eventually(lambda: site.http.get(f"{team.core}/events").json()["items"])
    assert (event["reason"], event["involvedObject"]["name"]) == ("OptedOut", "support")
    assert event["message"].startswith("Pod real: No sidecar")
