"""Injection never changes the host that gets an app's prompts."""

from dataclasses import astuple

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise_operator.injection import has_sidecar, inject, is_routed
from tests.injection.pods import (
    CONFIG,
    KEYS,
    OPENAI,
    ROUTE,
    app,
    first,
    injected,
    pod,
    policy,
    reasons,
    secret,
    variables,
)

GATEWAY = {"name": "gateway", "url": "https://llm.corp.example/v1"}
AZURE = {"name": "azure", "api": "AzureOpenAI", "url": "https://shop.azure.example"}
ANTHROPIC = {"name": "anthropic", "api": "Anthropic", "url": "https://api.anthropic.com"}
GEMINI = {"name": "gemini", "api": "Gemini", "url": "https://generativelanguage.googleapis.com"}


@pytest.mark.parametrize("fields", [{}, {"envFrom": [KEYS]}, {"envFrom": [{**KEYS, "prefix": "DB_"}]}])
@pytest.mark.parametrize(
    ("upstream", "variables"),
    [
        (OPENAI, "OPENAI_BASE_URL, OPENAI_API_BASE"),
        (GATEWAY, "OPENAI_BASE_URL, OPENAI_API_BASE"),
        (AZURE, "AZURE_OPENAI_ENDPOINT, AZURE_API_BASE"),
        (ANTHROPIC, "ANTHROPIC_BASE_URL"),
        (GEMINI, "GOOGLE_GEMINI_BASE_URL, GEMINI_API_BASE"),
        ({**GEMINI, "url": "https://europe-west4-aiplatform.googleapis.com"}, "GOOGLE_VERTEX_BASE_URL"),
    ],
)
def test_a_variable_that_the_spec_lacks_is_set_only_once_the_notes_line_is_added(upstream, variables, fields):
    before = pod(app(**fields))
    result = injected(before, upstream)
    assert result.pod["spec"]["containers"] == before["spec"]["containers"]
    ((reason, message),) = map(astuple, result.notes)
    assert reason == "NothingRouted" and f"`env: [{variables}]`" in message and not is_routed(result.pod)

    result = injected(before, upstream | yaml.safe_load(message.split("`")[1]))
    route = f"http://127.0.0.1:8787/{upstream['name']}"
    assert dict.fromkeys(variables.split(", "), route).items() <= first(result).items()
    assert result.notes == [] and is_routed(result.pod)


@pytest.mark.parametrize(
    ("upstream", "name", "version"),
    [(ANTHROPIC, "ANTHROPIC_BASE_URL", "/v1"), (GEMINI, "GEMINI_API_BASE", "/v1beta")],
)
def test_a_value_keeps_the_version_that_it_adds_to_the_upstreams_url(upstream, name, version):
    result = injected(pod(app({name: upstream["url"] + version})), upstream)
    assert (first(result), result.notes) == ({name: f"http://127.0.0.1:8787/{upstream['name']}{version}"}, [])


@pytest.mark.parametrize(
    "own", ["https://llm.corp.example/v1", "HTTPS://LLM.corp.example:443/v1/", "https://$(HOST)/v1"]
)
@pytest.mark.parametrize("name", ["OPENAI_BASE_URL", "OPENAI_API_BASE"])
def test_a_value_that_equals_the_upstream_is_replaced_even_beside_env_from(name, own):
    result = injected(pod(app({"HOST": "llm.corp.example", name: own}, envFrom=[KEYS])), GATEWAY)
    assert (first(result)[name], result.notes) == ("http://127.0.0.1:8787/gateway", [])


@pytest.mark.parametrize(
    "own",
    [
        "https://hunter2@llm.corp.example/v1",
        "https://api.openai.com/v10",
        "https://api.openai.com.example/v1",
        "http://api.openai.com/v1",
        "$(FROM_ELSEWHERE)",
        "",
        secret("url"),
    ],
)
def test_any_other_value_of_the_apps_own_wins(own):
    before = pod(app({"OPENAI_BASE_URL": own}))
    result = injected(before, OPENAI)
    assert result.pod["spec"]["containers"] == before["spec"]["containers"]
    assert has_sidecar(result.pod) and reasons(result) == ["OwnBaseUrl", "NothingRouted"]
    assert "hunter2" not in str(result.notes)


@pytest.mark.parametrize(
    ("own", "path"),
    [(None, ""), ("https://other.example", ""), (secret("url"), ""), (OPENAI["url"] + "/x", "/x")],
)
def test_a_variable_that_the_policy_names_is_always_set(own, path):
    before = pod(app({} if own is None else {"LLM_URL": own}, envFrom=[KEYS]))
    result = injected(before, {**OPENAI, "env": ["LLM_URL"]})
    assert (first(result, keys={"LLM_URL": "x"})["LLM_URL"], result.notes) == (ROUTE + path, [])


def test_a_route_that_the_admitting_policy_lacks_gets_its_url_back():
    written = inject(pod(), policy(), CONFIG, manifest=True).pod
    result = inject(written, policy({**GATEWAY, "name": "openai"}, name="other"), CONFIG)
    assert first(result) == {"OPENAI_BASE_URL": OPENAI["url"]}


def test_init_containers_are_pointed_at_the_sidecar_which_starts_first():
    sidecar, warm_up = injected(pod(initContainers=[app(name="warm-up")])).pod["spec"]["initContainers"]
    assert (sidecar["name"], variables(warm_up)) == ("likewise", {"OPENAI_BASE_URL": ROUTE})


# Each client's variables, strongest first, and then where it goes without them.
CLIENTS = {
    "openai": ["OPENAI_BASE_URL", OPENAI["url"]],
    "langchain": ["OPENAI_API_BASE", "OPENAI_BASE_URL", OPENAI["url"]],
    "litellm": ["OPENAI_BASE_URL", "OPENAI_API_BASE", OPENAI["url"]],
    "anthropic": ["ANTHROPIC_BASE_URL", ANTHROPIC["url"]],
    "langchain-anthropic": ["ANTHROPIC_API_URL", "ANTHROPIC_BASE_URL", ANTHROPIC["url"]],
    "litellm-anthropic": ["ANTHROPIC_API_BASE", "ANTHROPIC_BASE_URL", ANTHROPIC["url"]],
    "azure-node": ["OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT", None],
}
UPSTREAMS = [OPENAI, GATEWAY, AZURE, ANTHROPIC]
NAMES = sorted({name for *names, _ in CLIENTS.values() for name in names})
VALUES = st.dictionaries(
    st.sampled_from(NAMES), st.sampled_from([*(u["url"] for u in UPSTREAMS), "https://x.example"]), max_size=3
)


@settings(max_examples=300)
@given(VALUES, st.none() | VALUES, VALUES, st.lists(st.sampled_from(UPSTREAMS), min_size=1, unique_by=str))
def test_every_client_reaches_the_same_url_as_before(own, hidden, image, upstreams):
    container = app(own, envFrom=[] if hidden is None else [KEYS])
    before = image | variables(container, keys=hidden or {})
    after = image | first(injected(pod(container), *upstreams), keys=hidden or {})
    relayed = {f"http://127.0.0.1:8787/{each['name']}": each["url"] for each in upstreams}
    for *names, default in CLIENTS.values():
        was, now = (next((env[name] for name in names if name in env), default) for env in (before, after))
        assert was is None or relayed.get(now, now) == was
