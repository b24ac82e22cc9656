import json

import pytest

from tests.support.provider import completion, replying
from tests.support.served import eventually, likewise

THINGS = ("report", "playlist", "folder", "project", "document", "channel", "invoice")


def test_failed_audits_on_two_replicas_stop_the_pool_for_both_and_say_so(site, team, provider):
    team.policy(match={"auditRate": 1})
    sidecars = [team.sidecar(f"bot-{n}", replica) for n, replica in enumerate(site.replicas)]
    team.ready()
    for thing in THINGS:
        provider.script.append(replying(completion("Yes, you can do that in the settings.")))
        sidecars[0].ask(f"Can I rename a {thing}?")
    eventually(lambda: team.stored() == len(THINGS))
    for sidecar, thing in zip(sidecars * 3, THINGS, strict=False):
        provider.script.append(replying(completion("No, you cannot do that in the settings.")))
        assert sidecar.ask(f"Is it possible to rename a {thing}?").reason == "audit"

    errors = eventually(lambda: (found := team.status().get("wrongHits", {})).get("stoppedPools") and found)
    assert (errors["wrong"], errors["rate"], errors["low"]) == (6, "100.00%", "54.07%")
    eventually(lambda: "OverErrorBudget" in site.http.get(f"{team.core}/events").text)
    question, no_store = "Is it possible to rename an invoice?", {"Cache-Control": "no-store"}
    eventually(lambda: {each.ask(question, **no_store).reason for each in sidecars} == {"over-budget"})


def test_the_report_sums_the_sidecars_of_both_replicas(site, team):
    team.policy(prices=[{"model": "*", "input": 1, "output": 2}])
    sidecars = [team.sidecar(f"bot-{n}", replica) for n, replica in enumerate(site.replicas)]
    team.ready()
    for number, sidecar in enumerate(sidecars):
        assert [sidecar.ask(f"What grows in bed {number}?").hit for _ in range(3)] == [False, True, True]

    eventually(lambda: json.loads(team.status().get("books", "{}")).get("requests", {}).get("exact") == 4)
    shown = likewise("report", "--json", "-n", team.namespace, "--policy=support", env=site.cluster.env)
    found = json.loads(shown.stdout)
    assert found["totals"]["saved"]["calls"] == 4
    assert (found["requests"]["exact"], found["totals"]["spent"]["tokens"]["output"]) == (4, 40)
    assert found["savings"]["gross"] == pytest.approx(4 * 50 / 1e6)


def test_a_sidecar_reports_its_last_calls_before_it_stops(team):
    team.policy()
    team.wait_for("InForce")
    sidecar = team.sidecar("bot")
    team.ready()
    assert [sidecar.ask("What grows in bed 1?").hit for _ in range(3)] == [False, True, True]
    sidecar.process.terminate()

    def calls():
        lines = json.loads(team.status().get("books", "{}")).get("lines", ())
        return {kind: account["calls"] for line in lines for kind, account in line["accounts"].items()}

    eventually(lambda: calls() == {"spent": 1, "saved": 2})
