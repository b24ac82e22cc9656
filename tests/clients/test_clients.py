"""Each client, with only the variables that injection sets and a key."""

import json
import re

import pytest

from tests.clients.programs import HERE, Client
from tests.dialects.apis import TEXT

QUESTION = "How do I change my password?"
PROVIDERS = ("openai", "anthropic", "google")
FRAMEWORKS = {"python": ("langchain", "llamaindex", "litellm"), "node": ("langchain", "vercel")}
CLIENTS = [
    *(Client(language, each, each) for language in ("python", "node") for each in PROVIDERS),
    *(Client(language, each, each) for language in ("go", "java") for each in ("openai", "anthropic")),
    *(
        Client(language, name, each)
        for language in FRAMEWORKS
        for name in FRAMEWORKS[language]
        for each in PROVIDERS
    ),
]
# Java takes its CAs from no variable.
OVER_TLS = [
    Client("go", "openai-https-only", "openai"),
    *(each for each in CLIENTS if each.language != "java"),
]


def case(client, scheme):
    """`make test` has the Python clients. Over TLS it leaves out the frameworks, which start slowly."""
    is_slow = scheme == "https" and client.program in FRAMEWORKS["python"]
    marks = [pytest.mark.clients] if client.language != "python" or is_slow else []
    return pytest.param(client, scheme, marks=marks, id=f"{client}-{scheme}")


@pytest.mark.parametrize(
    ("client", "scheme"),
    [*(case(each, "http") for each in CLIENTS), *(case(each, "https") for each in OVER_TLS)],
)
def test_a_client_misses_and_then_hits(client, scheme, run, provider, request):
    served, variables = request.getfixturevalue(scheme)
    assert variables[client.variable].startswith(f"{scheme}://")
    hits = served.metric("likewise_requests_total", reason="exact")
    assert run(client, variables, QUESTION, QUESTION) == f"{TEXT}\n" * 2
    assert [QUESTION.encode() in call.body for call in provider.calls if call.method == "POST"] == [True]
    assert served.metric("likewise_requests_total", reason="exact") == hits + 1


@pytest.mark.parametrize(
    ("client", "scheme"),
    [
        case(Client("python", "live", "google"), "https"),
        case(Client("node", "live", "google"), "http"),
        case(Client("node", "live", "google"), "https"),
    ],
)
def test_gemini_live_is_relayed(client, scheme, run, provider, request):
    _, variables = request.getfixturevalue(scheme)
    assert run(client, variables, QUESTION) == f"{TEXT}\n"
    assert [call.headers["Upgrade"] for call in provider.calls] == ["websocket"]


def test_the_manual_names_the_versions_that_run():
    def found(pattern, name):
        return re.findall(pattern, (HERE / name).read_text(), re.MULTILINE)

    pins = [
        *found(r"^(openai|anthropic|google-genai)==(\S+)", "../../requirements.lock"),
        *found(r"^(\S+)==(\S+)", "python/requirements.in"),
        *json.loads((HERE / "node/package.json").read_text())["dependencies"].items(),
        *found(r"/(openai-go|anthropic-sdk-go)\S* v(\S+)", "go/go.mod"),
        *found(r"<artifactId>(\w+-java)</artifactId>\s*<version>([^<]+)", "java/pom.xml"),
    ]
    page = (HERE.parents[1] / "docs/clients.md").read_text()
    assert [(name, version) for name, version in pins if f"`{name}` {version}" not in page] == []
