import socket
import subprocess
import uuid
from contextlib import suppress

import pytest

from likewise_operator.injection import inject
from likewise_operator.injection.routing import NEEDED
from tests.clients.providers import answer
from tests.injection.pods import CONFIG, app, first, pod, policy
from tests.support.served import Served


def _upstreams(provider):
    """Each has the `env` that the operator suggests."""
    origin = provider.url.removesuffix("/v1")
    urls = {"OpenAI": provider.url, "Anthropic": origin, "Gemini": origin}
    return [{"name": api.lower(), "api": api, "url": url, "env": [*NEEDED[api]]} for api, url in urls.items()]


def _injected(served, provider, annotations):
    ports = f"{served.port}, {served.admin_port}, {served.grpc_port}"
    given = pod(app(), metadata={"annotations": {"likewise.dev/ports": ports, **annotations}})
    return inject(given, policy(*_upstreams(provider)), CONFIG)


@pytest.fixture(scope="module")
def http(_served, _provider):
    """A sidecar, and the variables that injection gives its app."""
    _served.apply(upstreams=_upstreams(_provider))
    yield _served, first(_injected(_served, _provider, {}))
    _served.apply()


@pytest.fixture(scope="module")
def https(_provider, tmp_path_factory):
    """The same for a pod that asks for TLS. The data folder stands in for the volume."""
    folder = tmp_path_factory.mktemp("https")
    with Served(folder, _provider.url, "--tls", upstreams=_upstreams(_provider)) as served:
        result = _injected(served, _provider, {"likewise.dev/tls": "true"})
        (mount,) = result.pod["spec"]["containers"][0]["volumeMounts"]
        volume = str(folder / "data" / "tls")
        yield served, {name: text.replace(mount["mountPath"], volume) for name, text in first(result).items()}


@pytest.fixture
def dead_end():
    """The port of a proxy that leads nowhere, for all that a client might send past the sidecar."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]
        listener.setblocking(False)
        with suppress(BlockingIOError), listener.accept()[0] as connection:
            pytest.fail(f"The client went past the sidecar: {connection.recv(200)}")


@pytest.fixture
def run(provider, dead_end, tmp_path):
    """Runs a client with the given variables and a key of its own, and gives what it printed."""
    provider.script.extend([answer] * 10)

    def run(client, variables, *questions):
        assert variables[client.variable].partition("://")[2].startswith("127.0.0.1:")
        proxy, key = f"http://127.0.0.1:{dead_end}", f"test-key-{uuid.uuid4().hex}"
        guards = {"HTTPS_PROXY": proxy, "HTTP_PROXY": proxy, "NO_PROXY": "127.0.0.1"}
        # Java reads no proxy variables, and LiteLLM would fetch its lists of prices and headers.
        guards["JAVA_TOOL_OPTIONS"] = f"-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={dead_end}"
        guards |= {f"LITELLM_LOCAL_{name}": "True" for name in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS")}
        env = {**variables, client.key: key, **guards, "LC_ALL": "C.UTF-8"}
        command = [*client.command(), client.model, *questions]
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        assert all(key in f"{call.target} {call.headers}" for call in provider.calls)
        return done.stdout

    yield run
    provider.script.clear()
