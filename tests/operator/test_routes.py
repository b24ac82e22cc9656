from tests.support.provider import Provider
from tests.support.served import eventually


def test_an_edit_moves_a_running_app_only_where_the_policy_names_its_variable(team, provider):
    team.policy()
    sidecar, elsewhere = team.sidecar("bot"), Provider()
    team.ready()
    team.edit(upstreams=[{"name": "openai", "url": elsewhere.url}])
    eventually(lambda: sidecar.ask("Define loam.").reason == "no-policy")
    assert not elsewhere.calls

    team.edit(upstreams=[{"name": "openai", "url": elsewhere.url, "env": ["OPENAI_BASE_URL"]}])
    eventually(lambda: sidecar.ask("Define peat.") and elsewhere.calls)
    elsewhere.close()
