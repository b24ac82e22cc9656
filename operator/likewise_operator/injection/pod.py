"""Decides whether a pod gets the sidecar, and fits the two together."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count, takewhile

from likewise.policy import Policy, Upstream
from likewise_operator.injection import container, egress
from likewise_operator.injection.container import Ports, SidecarConfig
from likewise_operator.injection.environment import Environment, Json, listed
from likewise_operator.injection.notes import Note, Reason, Skip
from likewise_operator.injection.routing import Routes

INJECT = "likewise.dev/inject"
PORTS = "likewise.dev/ports"
POLICY = "likewise.dev/policy"
STAMP = "likewise.dev/injected"

_MESH = re.compile(
    "istio-(init|validation|proxy)|linkerd-(init|network-validator|proxy|debug)|kuma-(init|validation|sidecar)"
    "|consul-(connect-inject-init|dataplane).*"
)


@dataclass(frozen=True)
class Result:
    pod: Json
    patch: list[Json]
    """The JSON Patch that leads from the given pod to this one. Empty if nothing changes."""
    notes: list[Note]


def opted_out(pod: Json) -> bool:
    metadata = pod.get("metadata") or {}
    answers = ((metadata.get(part) or {}).get(INJECT) for part in ("labels", "annotations"))
    return any(str(answer).lower() in ("false", "disabled", "no", "off") for answer in answers)


def inject(pod: Json, policy: Policy, config: SidecarConfig, *, refresh: bool = False) -> Result:
    """Takes a pod or a pod template, and leaves the given one untouched.

    A sidecar that was written for the same routes and configuration stays as other webhooks have left it,
    unless `refresh` is given.
    """
    inputs = [policy.metadata.name, *(each.model_dump_json() for each in (*policy.spec.upstreams, config))]
    stamp = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:16]
    annotations = (pod.get("metadata") or {}).get("annotations") or {}
    if not refresh and annotations.get(STAMP) == stamp and container.has_sidecar(pod):
        return Result(pod, [], [])

    # Unlike a deep copy, this also parts what YAML anchors have joined.
    new = json.loads(json.dumps(pod))
    try:
        _check(new)
        notes = _fit(new, policy, config, annotations.get(PORTS))
    except Skip as skip:
        return Result(pod, [], [skip.note])
    annotations = {**annotations, POLICY: policy.metadata.name, STAMP: stamp}
    new["metadata"] = {**(new.get("metadata") or {}), "annotations": annotations}
    return Result(new, _patch(pod, new), notes)


def _patch(old: Json, new: Json) -> list[Json]:
    """Whole fields, so that no path holds an index or a key of the user's."""
    patch = [] if old.get("metadata") else [{"op": "add", "path": "/metadata", "value": {}}]
    return patch + [
        {"op": "add", "path": f"/{part}/{key}", "value": value}
        for part in ("metadata", "spec")
        for key, value in new[part].items()
        if value != (old.get(part) or {}).get(key)
    ]


def _check(pod: Json) -> None:
    spec = pod["spec"]
    if opted_out(pod):
        raise Skip(Reason.OPTED_OUT, f"the pod opts out with {INJECT}.")
    if spec.get("hostNetwork"):
        raise Skip(Reason.HOST_NETWORK, "with hostNetwork, everything on the node could reach the cache.")
    if "windows" in (
        (spec.get("os") or {}).get("name"),
        (spec.get("nodeSelector") or {}).get("kubernetes.io/os"),
    ):
        raise Skip(Reason.WINDOWS, "it runs only on Linux, and this pod runs on Windows.")


def _fit(pod: Json, policy: Policy, config: SidecarConfig, chosen_ports: str | None) -> list[Note]:
    spec = pod["spec"]
    old = container.find(pod)
    inits = [each for each in listed(spec, "initContainers") if each != old]
    others = [*spec["containers"], *inits]
    apps = [Environment(each) for each in others if not _MESH.fullmatch(each["name"])]

    old_ports = Ports(*(int(container.flag_values(old, f)[0]) for f in container.PORT_FLAGS)) if old else None
    ports = _parse_ports(chosen_ports) if chosen_ports else old_ports or _free_ports(others)
    routes = Routes(ports.proxy, policy.spec.upstreams)
    if old and old_ports:
        upstreams = [Upstream.model_validate_json(each) for each in container.flag_values(old, "--upstream")]
        for app in apps:
            Routes(old_ports.proxy, upstreams).withdraw(app, routes)

    way_out = _way_out(apps, routes)
    # After the mesh, which is then stopped later, and after whatever prepares the CA.
    position = len(list(takewhile(lambda each: _MESH.fullmatch(each["name"]), inits)))
    position = max([position, *(i + 1 for i, each in enumerate(inits) if _prepares(each, way_out, spec))])
    earlier = {each["name"] for each in inits[:position]}
    notes = _point([app for app in apps if app.name not in earlier], routes)
    notes += [
        Note(Reason.STARTS_EARLIER, f"Container {app.name} runs before the CA is ready, so it is not cached.")
        for app in apps
        if app.name in earlier
    ]
    if ports != Ports() and not chosen_ports:
        taken = "The app has one of the sidecar's usual ports, so its proxy, admin and gRPC ports are"
        notes.append(Note(Reason.PORT_MOVED, f"{taken} {ports.proxy}, {ports.admin} and {ports.grpc}."))

    old_mounts = listed(old or {}, "volumeMounts")
    old_token = {mount["name"] for mount in old_mounts if mount["mountPath"] == container.TOKEN_FOLDER}
    volumes = [volume for volume in listed(spec, "volumes") if volume["name"] not in old_token]
    volume = _free_name("likewise-token", volumes)
    name = _free_name(container.NAME, others)
    sidecar = container.build(name, spec, policy, config, ports, way_out, volume)
    spec["initContainers"] = [*inits[:position], sidecar, *inits[position:]]
    spec["volumes"] = [*volumes, container.token_volume(volume)]
    for secret in config.image_pull_secrets:
        reference = {"name": secret} if isinstance(secret, str) else dict(secret)
        if reference not in listed(spec, "imagePullSecrets"):
            spec["imagePullSecrets"] = [*listed(spec, "imagePullSecrets"), reference]
    return notes


def _point(apps: list[Environment], routes: Routes) -> list[Note]:
    notes = [note for app in apps for note in routes.point(app)]
    callers = [app for app in apps if routes.used_by(app)]
    for app in callers:
        egress.exempt_loopback(app)
    if not callers:
        urls = " or ".join(map(routes.url, routes.upstreams))
        notes.append(
            Note(Reason.NOTHING_ROUTED, f"No variable leads to the sidecar. Only calls to {urls} are cached.")
        )
    # A helper container that names no such upstream is no news once another container uses the cache.
    return [
        note
        for note in notes
        if not (callers and note.reason == Reason.NOT_THE_DEFAULT and _moot(callers, routes))
    ]


def _moot(callers: list[Environment], routes: Routes) -> bool:
    return {upstream for app in callers for upstream in routes.used_by(app)} == set(routes.upstreams)


def _way_out(apps: list[Environment], routes: Routes) -> egress.Egress:
    """The proxy and the CA of the first container that has one, among those that will call the sidecar."""
    trials = [Environment(json.loads(json.dumps(app.container))) for app in apps]
    _point(trials, routes)
    callers = [app for app in trials if routes.used_by(app)] or trials
    proxies = [settings for app in callers if (settings := egress.proxy_settings(app))]
    # What a spec shows is surer than what `envFrom` may hold.
    proxy = max(proxies, key=lambda env: any("value" in entry for entry in env), default=[])
    trust = egress.Egress()
    if any(upstream.url.lower().startswith("https:") for upstream in routes.upstreams):
        trust = next((found for app in callers if (found := egress.trust(app)).mounts), trust)
    return egress.Egress([*proxy, *trust.env], trust.mounts)


def _prepares(init: Json, way_out: egress.Egress, spec: Json) -> bool:
    fixed = ("configMap", "secret", "projected")
    writable = {volume["name"] for volume in listed(spec, "volumes") if not any(map(volume.get, fixed))}
    needed = writable & {mount["name"] for mount in way_out.mounts}
    return any(
        mount["name"] in needed and not mount.get("readOnly") for mount in listed(init, "volumeMounts")
    )


def _free_name(wanted: str, others: Iterable[Json]) -> str:
    taken = {each["name"] for each in others}
    return next(name for n in count(1) if (name := wanted if n == 1 else f"{wanted}-{n}") not in taken)


def _parse_ports(text: str) -> Ports:
    parts = [part.strip() for part in str(text).split(",")]
    numbers = [int(part) for part in parts if re.fullmatch("[0-9]{4,5}", part)]
    if not (len(parts) == len(set(numbers)) == 3 and all(1024 <= number <= 65535 for number in numbers)):
        raise Skip(
            Reason.INVALID_PORTS, f'{PORTS} must give three ports from 1024 up, as in "9787,9788,9789".'
        )
    return Ports(*numbers)


def _free_ports(containers: list[Json]) -> Ports:
    taken = set()
    for each in containers:
        probes = [each.get(f"{kind}Probe") or {} for kind in ("startup", "liveness", "readiness")]
        checks = [probe.get(kind) or {} for probe in probes for kind in ("httpGet", "tcpSocket", "grpc")]
        taken |= {str(check.get("port")) for check in checks}
        taken |= {str(port["containerPort"]) for port in listed(each, "ports")}
        taken |= {value for name, value in Environment(each).literals().items() if name.endswith("PORT")}
    return Ports(*(next(port for port in count(usual, 10) if str(port) not in taken) for usual in Ports()))
