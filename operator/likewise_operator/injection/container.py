"""The sidecar's container and its volumes: how they are written, and how they are found again."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from pydantic import Field

from likewise.fields import Model
from likewise.policy import JUDGE_KEY_VARIABLE, Policy, Upstream
from likewise_operator.injection import trust
from likewise_operator.injection.egress import Egress
from likewise_operator.injection.environment import Environment, Json, escaped, listed
from likewise_operator.injection.ports import Ports
from likewise_operator.injection.routing import Routes

NAME = "likewise"
AUDIENCE = "likewise.dev"
USER = 65532
METRICS_TOKEN = "likewise.dev/metrics-token"
PORT_FLAGS = ("--port", "--admin-port", "--grpc-port")
# A mount at this path also keeps Kubernetes from handing the sidecar the app's own API token.
TOKEN_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"

# A mesh sends network probes through its own proxy, which may start only after this container has.
_PROBE = (
    "import socket; s = socket.create_connection(('127.0.0.1', {port}), 4); "
    r"s.sendall(b'GET /healthz HTTP/1.0\r\n\r\n'); assert b' 200 ' in s.recv(64)"
)


class SidecarConfig(Model):
    image: str = "likewise-sidecar"
    image_pull_policy: str = "IfNotPresent"
    image_pull_secrets: tuple[str, ...] = ()
    resources: dict[str, Any] = Field(
        default={"requests": {"cpu": "50m", "memory": "192Mi"}, "limits": {"cpu": "2", "memory": "512Mi"}}
    )
    env: tuple[dict[str, Any], ...] = ()
    """More variables, such as OpenTelemetry's."""
    control: str = "likewise-operator.likewise.svc:9444"
    ca: str = ""
    """The operator's CA as PEM. Without it the sidecar only relays."""


def find(pod: Mapping[str, Any]) -> Json | None:
    """Goes by what the container runs, because an app may have taken the name and a mirror the image."""
    containers: list[Json] = listed(pod.get("spec") or {}, "initContainers")
    for container in containers:
        arguments = listed(container, "args")
        if arguments[:1] == ["sidecar"] and {"--control", "--upstream", *PORT_FLAGS} <= set(arguments):
            return container
    return None


def has_sidecar(pod: Mapping[str, Any]) -> bool:
    return find(pod) is not None


def ports_of(container: Json) -> Ports:
    return Ports(*(int(_flag_values(container, flag)[0]) for flag in PORT_FLAGS))


def routes_of(container: Json) -> Routes:
    upstreams = [Upstream.model_validate_json(each) for each in _flag_values(container, "--upstream")]
    return Routes(ports_of(container).proxy, upstreams, tls="--tls-dir" in container["args"])


def is_routed(pod: Mapping[str, Any]) -> bool:
    """Whether a variable leads to the pod's sidecar."""
    if (sidecar := find(pod)) is None:
        return False
    port = "".join(_flag_values(sidecar, "--port"))
    apps = map(Environment, (*pod["spec"]["containers"], *pod["spec"]["initContainers"]))
    addresses = (f"://127.0.0.1:{port}/", f"://localhost:{port}/")
    return any(each in value for app in apps for value in app.literals().values() for each in addresses)


def _flag_values(container: Json, flag: str) -> list[str]:
    return [value.replace("$$", "$") for name, value in pairwise(container["args"]) if name == flag]


def token_volume(name: str) -> Json:
    token = {"audience": AUDIENCE, "expirationSeconds": 3600, "path": "token"}
    metrics = {"path": "metrics-token", "fieldRef": {"fieldPath": f"metadata.annotations['{METRICS_TOKEN}']"}}
    sources = [{"serviceAccountToken": token}, {"downwardAPI": {"items": [metrics]}}]
    return {"name": name, "projected": {"sources": sources}}


def _judge_key(policy: Policy) -> list[Json]:
    """Optional, because a missing Secret must cost hits and not keep the app from starting."""
    secret = policy.spec.judge and policy.spec.judge.api_key_secret
    if not secret:
        return []
    reference = {"name": secret.name, "key": secret.key, "optional": True}
    return [{"name": JUDGE_KEY_VARIABLE, "valueFrom": {"secretKeyRef": reference}}]


def _optional(variable: Json) -> Json:
    """An app must start although its namespace lacks the collector's Secret."""
    for kind, reference in (variable.get("valueFrom") or {}).items():
        if kind in ("secretKeyRef", "configMapKeyRef"):
            reference["optional"] = True
    return variable


def build(
    name: str,
    spec: Json,
    policy: Policy,
    config: SidecarConfig,
    ports: Ports,
    egress: Egress,
    volume: str,
    tls_volume: str | None = None,
) -> Json:
    grace = spec.get("terminationGracePeriodSeconds")
    flags = [
        ("--policy", policy.metadata.name),
        *(("--upstream", escaped(each.model_dump_json(exclude={"env"}))) for each in policy.spec.upstreams),
        ("--control", config.control),
        ("--token-file", f"{TOKEN_FOLDER}/token"),
        ("--admin-host", ""),
        *zip(PORT_FLAGS, ports, strict=True),
        ("--drain-seconds", max((30 if grace is None else grace) - 5, 1)),
        *([("--tls-dir", trust.FOLDER)] if tls_volume else ()),
    ]
    security: Json = {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "readOnlyRootFilesystem": True,
        "runAsNonRoot": True,
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    # Any other user will do, so the pod's, the platform's or the image's stands.
    if (spec.get("securityContext") or {}).get("runAsUser") == 0:
        security["runAsUser"] = USER
    probe = {"command": ["python", "-ISc", _PROBE.format(port=ports.admin)]}
    return {
        "name": name,
        "image": config.image,
        "imagePullPolicy": config.image_pull_policy,
        "restartPolicy": "Always",
        "args": ["sidecar", *(str(part) for flag in flags for part in flag)],
        "env": [
            *([{"name": "LIKEWISE_CA", "value": config.ca}] if config.ca else []),
            *egress.env,
            *_judge_key(policy),
            *map(_optional, config.model_dump()["env"]),
        ],
        "ports": [{"name": "likewise-admin", "containerPort": ports.admin, "protocol": "TCP"}],
        "resources": config.model_dump()["resources"],
        "securityContext": security,
        # No liveness probe: the sidecar replaces a worker that hangs, and keeps its port open meanwhile.
        "startupProbe": {"exec": probe, "periodSeconds": 1, "timeoutSeconds": 5, "failureThreshold": 120},
        "volumeMounts": [
            {"name": volume, "mountPath": TOKEN_FOLDER, "readOnly": True},
            *egress.mounts,
            *([{"name": tls_volume, "mountPath": trust.FOLDER}] if tls_volume else ()),
        ],
    }
