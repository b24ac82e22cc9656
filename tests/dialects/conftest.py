import uuid

import pytest


@pytest.fixture(scope="module")
def _routed(_served):
    yield _served
    _served.apply()


@pytest.fixture
def route(_routed, provider):
    """Applies a policy with an upstream for each API, and gives the proxy's address."""

    def apply(**spec):
        host = provider.url.removesuffix("/v1")
        others = {"azure": "AzureOpenAI", "anthropic": "Anthropic", "gemini": "Gemini"}
        upstreams = [{"name": name, "api": api, "url": host} for name, api in others.items()]
        _routed.apply(upstreams=[{"name": "openai", "url": provider.url}, *upstreams], **spec)
        return f"http://127.0.0.1:{_routed.port}"

    yield apply
    assert "Traceback" not in _routed.log and not _routed.errors("sidecar")


@pytest.fixture
def key():
    return f"test-key-{uuid.uuid4().hex}"
