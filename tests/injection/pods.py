"""Small pods and policies, and the kubelet's way of working out a container's variables."""

import re

from likewise.policy import Policy
from likewise_operator.injection import SidecarConfig, inject
from likewise_operator.injection.container import find

OPENAI = {"name": "openai", "url": "https://api.openai.com/v1"}
NAMED = {**OPENAI, "env": ["OPENAI_BASE_URL"]}
ROUTE = "http://127.0.0.1:8787/openai"
CONFIG = SidecarConfig(image="registry.example/likewise-sidecar:2", ca="the CA")
KEYS = {"secretRef": {"name": "keys"}}


def policy(*upstreams, name="support"):
    spec = {"selector": {}, "upstreams": upstreams or [NAMED]}
    return Policy.model_validate({"metadata": {"name": name}, "spec": spec})


def app(env=None, name="app", **fields):
    """A value that is not text is a `valueFrom`."""
    entries = [{"name": k, "value" if isinstance(v, str) else "valueFrom": v} for k, v in (env or {}).items()]
    return {"name": name, "image": "shop/bot:1", "env": entries, **fields}


def pod(*containers, metadata=None, **spec):
    spec = {"containers": list(containers or [app()]), **spec}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bot", **(metadata or {})}, "spec": spec}


def secret(key):
    return {"secretKeyRef": {"name": "keys", "key": key}}


def injected(given, *upstreams):
    """Every use also shows that writing the sidecar anew changes nothing."""
    result = inject(given, policy(*upstreams), CONFIG)
    once = inject(given, policy(*upstreams), CONFIG, manifest=True).pod
    assert inject(once, policy(*upstreams), CONFIG, manifest=True).patch == []
    assert inject(once, policy(*upstreams), CONFIG).pod == result.pod
    return result


def reasons(result):
    return [note.reason for note in result.notes]


def first(result, **objects):
    return variables(result.pod["spec"]["containers"][0], **objects)


def flag(result, name):
    arguments = find(result.pod)["args"]
    return arguments[arguments.index(name) + 1]


def variables(container, **objects):
    """`objects` holds the data of each Secret and ConfigMap, by name."""
    found = {}
    for source in container.get("envFrom", ()):
        data = objects.get((source.get("secretRef") or source["configMapRef"])["name"], {})
        found |= {source.get("prefix", "") + key: value for key, value in data.items()}
    for entry in container.get("env", ()):
        if "valueFrom" not in entry:
            found[entry["name"]] = expand(entry["value"], found)
            continue
        (reference,) = entry["valueFrom"].values()
        data = objects.get(reference["name"], {})
        if reference["key"] in data or not reference.get("optional"):
            found[entry["name"]] = data[reference["key"]]
    return found


def expand(text, known):
    return re.sub(r"\$\$|\$\((\w+)\)", lambda m: known.get(m[1], m[0]) if m[1] else "$", text)
