"""Decides whether a pod gets the sidecar, and fits the two together."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

from likewise.policy import Policy
from likewise_operator.injection import container, egress, ports, trust
from likewise_operator.injection.container import SidecarConfig
from likewise_operator.injection.environment import Environment, Json, listed
from likewise_operator.injection.notes import Note, Reason, Skip
from likewise_operator.injection.routing import Routes
from likewise_operator.injection.sizing import Allowance, fitted

INJECT = "likewise.dev/inject"
POLICY = "likewise.dev/policy"
STAMP = "likewise.dev/injected"

_MESH = re.compile(
    "istio-(init|validation|proxy)|linkerd-(init|network-validator|proxy|debug)|kuma-(init|validation|sidecar)"
    "|consul-(connect-inject-init|dataplane).*"
)
_API_KEY = re.compile("(OPENAI|ANTHROPIC|GEMINI|GOOGLE|LLM).*(KEY|TOKEN)")


@dataclass(frozen=True)
class Result:
    pod: Json
    patch: list[Json]
    """The JSON Patch that leads from the given pod to this one. Empty if nothing changes."""
    notes: list[Note]


def opted_out(pod: Mapping[str, Any]) -> bool:
    metadata = pod.get("metadata") or {}
    answers = ((metadata.get(part) or {}).get(INJECT) for part in ("labels", "annotations"))
    return any(str(answer).lower() in ("false", "disabled", "no", "off") for answer in answers)


def inject(
    pod: Json,
    policy: Policy,
    config: SidecarConfig,
    allowance: Allowance | None = None,
    *,
    manifest: bool = False,
) -> Result:
    """Takes a pod or a pod template, and leaves the given one untouched.

    A sidecar that was written for the same routes and configuration stays as other webhooks have left it.
    A `manifest`, which people go on to edit, gets no such stamp, so its sidecar is written anew each time.
    """
    inputs = [policy.metadata.name, *(each.model_dump_json() for each in (*policy.spec.upstreams, config))]
    stamp = hashlib.sha256(json.dumps(inputs).encode()).hexdigest()[:16]
    annotations = dict((pod.get("metadata") or {}).get("annotations") or {})
    if annotations.pop(STAMP, None) == stamp and not manifest and container.has_sidecar(pod):
        return Result(pod, [], [])

    new = _copy(pod)
    try:
        _check(new)
        notes = _fit(new, policy, config, annotations, allowance or Allowance())
    except Skip as skip:
        return Result(pod, [], [skip.note])
    annotations[POLICY] = policy.metadata.name
    if manifest:
        notes += _name_each_variable_once(new)
    else:
        annotations[STAMP] = stamp
    new["metadata"] = {**(new.get("metadata") or {}), "annotations": annotations}
    return Result(new, _patch(pod, new), notes)


def _copy(data: Json) -> Json:
    """Unlike a deep copy, this also parts what YAML anchors have joined."""
    copy: Json = json.loads(json.dumps(data))
    return copy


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
    if _wants_windows(spec):
        raise Skip(Reason.WINDOWS, "it runs only on Linux, and this pod runs on Windows.")


def _wants_windows(spec: Json) -> bool:
    label = "kubernetes.io/os"
    affinity = (spec.get("affinity") or {}).get("nodeAffinity") or {}
    terms = listed(affinity.get("requiredDuringSchedulingIgnoredDuringExecution") or {}, "nodeSelectorTerms")
    wanted = {"key": label, "operator": "In", "values": ["windows"]}
    named = ((spec.get("os") or {}).get("name"), (spec.get("nodeSelector") or {}).get(label))
    return "windows" in named or any(wanted in listed(term, "matchExpressions") for term in terms)


def _fit(
    pod: Json, policy: Policy, config: SidecarConfig, annotations: Json, allowance: Allowance
) -> list[Note]:
    spec = pod["spec"]
    old = container.find(pod)
    inits = [each for each in listed(spec, "initContainers") if each is not old]
    others = [*spec["containers"], *inits]
    apps = [Environment(each) for each in others if not _MESH.fullmatch(each["name"])]

    chosen_ports = annotations.get(ports.ANNOTATION)
    tls = str(annotations.get(trust.ANNOTATION)).lower() in ("true", "enabled", "yes", "on")
    listening, notes = ports.choose(chosen_ports, container.ports_of(old) if old else None, others)
    routes = Routes(listening.proxy, policy.spec.upstreams, tls)
    if old:
        former = container.routes_of(old)
        for app in apps:
            former.withdraw(app, routes)
            trust.withdraw(app)

    callers = _rehearse(apps, routes)
    leader = max(callers or apps, key=lambda app: _likelihood(app, spec), default=Environment({"name": ""}))
    hosts = (*routes.upstreams, policy.spec.judge)
    way_out = egress.way_out(
        leader, tls=tls or any(each and each.url.lower().startswith("https:") for each in hosts)
    )
    # After the mesh, which is then stopped later, and after whatever prepares the CA.
    position = len(list(takewhile(lambda each: _MESH.fullmatch(each["name"]), inits)))
    position = max([position, *(i + 1 for i, each in enumerate(inits) if _prepares(each, way_out, spec))])

    earlier, calling = {each["name"] for each in inits[:position]}, {each.name for each in callers}
    leaders_way = egress.declared(leader)
    for app in apps:
        if app.name in earlier:
            reason, why = Reason.STARTS_EARLIER, "runs before the CA is ready"
        elif app.name in calling and egress.declared(app) != leaders_way:
            reason, why = Reason.OTHER_EGRESS, f"has another proxy or CA than container {leader.name}"
        else:
            notes += _point(app, routes)
            continue
        notes.append(Note(reason, f"Container {app.name} {why}, so it is not cached."))
    notes += routes.unused(apps)

    old_mounts = listed(old or {}, "volumeMounts")
    own = {each["name"] for each in old_mounts if each["mountPath"] in (container.TOKEN_FOLDER, trust.FOLDER)}
    volumes = [volume for volume in listed(spec, "volumes") if volume["name"] not in own]
    volume = _free_name("likewise-token", volumes)
    tls_volume = _free_name("likewise-tls", volumes) if tls else None
    name = _free_name(container.NAME, others)
    sidecar = container.build(name, spec, policy, config, listening, way_out, volume, tls_volume)
    sidecar["resources"] = fitted(sidecar["resources"], spec, inits, allowance)
    spec["initContainers"] = [*inits[:position], sidecar, *inits[position:]]
    spec["volumes"] = [*volumes, container.token_volume(volume)]
    if tls_volume:
        spec["volumes"].append({"name": tls_volume, "emptyDir": {"medium": "Memory"}})
        for app in filter(routes.used_by, apps):
            trust.grant(app, tls_volume)
    for secret in config.image_pull_secrets:
        if {"name": secret} not in listed(spec, "imagePullSecrets"):
            spec["imagePullSecrets"] = [*listed(spec, "imagePullSecrets"), {"name": secret}]
    return notes


def _point(app: Environment, routes: Routes) -> list[Note]:
    notes = routes.point(app)
    if routes.used_by(app):
        egress.exempt_loopback(app)
    return notes


def _rehearse(apps: list[Environment], routes: Routes) -> list[Environment]:
    """Copies of the containers that can be pointed at the sidecar, as they would then be."""
    copies = [app.copy() for app in apps]
    for copy in copies:
        _point(copy, routes)
    return [copy for copy in copies if routes.used_by(copy)]


def _likelihood(app: Environment, spec: Json) -> tuple[bool, ...]:
    """That this container, and not a helper beside it, is the one that calls the LLM."""
    return (
        any(_API_KEY.search(entry["name"]) for entry in app.entries),
        any(each["name"] == app.name for each in spec["containers"]),
        bool(app.container.get("envFrom")),
    )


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


def _name_each_variable_once(pod: Json) -> list[Note]:
    """A pod may repeat a variable, to read it from several sources, but server-side apply refuses that."""
    sidecar = container.find(pod) or {}
    strongest = list({entry["name"]: entry for entry in sidecar["env"]}.values())
    if strongest == sidecar["env"]:
        return []
    sidecar["env"] = strongest
    fact = "The sidecar looks for proxy settings only in the last envFrom source"
    return [Note(Reason.SEVERAL_SOURCES, f"{fact}. The operator adds the others when it admits the pod.")]
