"""What the operator adds to injection: each pod's token, the condition that says what to mend, and routes."""

import psutil

from tests.support.provider import Provider
from tests.support.served import eventually


def await_webhook(team):
    """The API server takes a moment to learn a new installation's CA."""
    eventually(lambda: "initContainers" in team.pod("trial", "?dryRun=All")["spec"])


def test_each_pod_gets_a_metrics_token_of_its_own(team):
    team.policy()
    await_webhook(team)
    tokens = {team.pod(name)["metadata"]["annotations"]["likewise.dev/metrics-token"] for name in "ab"}
    assert len(tokens) == 2 and min(map(len, tokens)) >= 32


def test_a_policy_that_routes_nothing_says_which_line_to_add(team):
    upstream, variables = {"name": "openai", "url": team.upstream}, ["OPENAI_BASE_URL", "OPENAI_API_BASE"]
    team.policy(upstreams=[upstream])
    await_webhook(team)
    assert "env" not in team.pod("before")["spec"]["containers"][0]
    assert f"`env: [{', '.join(variables)}]`" in team.wait_for("NothingRouted", kind="Routed")["message"]

    team.edit(upstreams=[{**upstream, "env": variables}])
    assert [each["name"] for each in team.pod("after")["spec"]["containers"][0]["env"]] == variables
    team.site.http.delete(f"{team.core}/pods/before").raise_for_status()
    eventually(lambda: team.condition("Routed")["status"] == "True")


def test_a_new_worker_that_is_cut_off_sends_nothing_to_a_url_that_the_policy_has_left(team, provider):
    team.policy()
    sidecar, elsewhere = team.sidecar("bot"), Provider()
    team.ready()
    team.edit(upstreams=[{"name": "openai", "url": elsewhere.url, "env": ["OPENAI_BASE_URL"]}])
    eventually(lambda: sidecar.ask("Define peat.") and elsewhere.calls)
    provider.calls.clear()
    (team.site.folder / f"{team.namespace}.bot.token").unlink()
    (worker,) = psutil.Process(sidecar.process.pid).children()
    worker.kill()
    eventually(lambda: not worker.is_running())
    assert (sidecar.ask("Define loam.").reason, provider.calls) == ("no-policy", [])
    elsewhere.close()
