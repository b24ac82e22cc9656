"""Injects into the workloads of a YAML file. Every other document keeps its text."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from likewise.errors import ConfigError
from likewise.policy import Policy
from likewise_operator.injection.container import SidecarConfig
from likewise_operator.injection.environment import Json, listed
from likewise_operator.injection.pod import inject
from likewise_operator.selection import selects

_TEMPLATE = ("spec", "template")
_PATHS: dict[tuple[str, str], tuple[str, ...]] = {
    ("", "Pod"): (),
    ("", "PodTemplate"): ("template",),
    ("", "ReplicationController"): _TEMPLATE,
    ("apps", "Deployment"): _TEMPLATE,
    ("apps", "StatefulSet"): _TEMPLATE,
    ("apps", "DaemonSet"): _TEMPLATE,
    ("apps", "ReplicaSet"): _TEMPLATE,
    ("batch", "Job"): _TEMPLATE,
    ("batch", "CronJob"): ("spec", "jobTemplate", *_TEMPLATE),
    ("argoproj.io", "Rollout"): _TEMPLATE,
    ("apps.openshift.io", "DeploymentConfig"): _TEMPLATE,
}
# YAML allows these marks at the start of a line nowhere else, not even within a scalar.
_BOUNDARY = re.compile(r"^((?:---|\.\.\.)(?=\s|\Z)[ \t]*(?:#.*)?\n?)", re.MULTILINE)
_NUMBER = re.compile(r"[-+]?(0[xX][0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*)$")


class _Loader(yaml.SafeLoader):
    """Reads scalars as Kubernetes does, for which `2027-01-02` and `22:30` are text."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [
            (tag, _NUMBER if tag.endswith(":int") else pattern)
            for tag, pattern in resolvers
            if not tag.endswith((":timestamp", ":value"))
        ]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


class _Dumper(yaml.SafeDumper):
    """Also quotes text that only Kubernetes takes for a number or a boolean, such as `1e3` or `y`."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        ambiguous = re.fullmatch(r"[yYnN]|[-+.]*[0-9][-+._0-9a-fA-FoOxX]*", data)
        style = "|" if "\n" in data else "'" if ambiguous else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def inject_all(text: str, policy: Policy, config: SidecarConfig) -> tuple[str, list[str]]:
    """The new text, and a line of report for each workload and each of its notes."""
    parts = _BOUNDARY.split(re.sub("\r\n?", "\n", text))
    report: list[str] = []
    line = 1
    for index, part in enumerate(parts):
        document = None if index % 2 else _load(part, line)
        try:
            changes = [_inject(owner, pod, policy, config, report) for owner, pod in _pods(document)]
        except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
            hint = "check it with `kubectl apply --dry-run=server`"
            raise ConfigError(f"the document at line {line} is not a valid workload; {hint}") from error
        if any(changes):
            heading = "".join(re.findall(r"\A(?:[ \t]*(?:#.*)?\n)*", part))
            body = yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)
            parts[index] = heading + body
            if index:
                parts[index - 1] = parts[index - 1].rstrip() + "\n"
        line += part.count("\n")
    return "".join(parts), report or ["No pod or workload was found."]


def _load(text: str, line: int) -> Any:
    try:
        document = yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        # The parser's own message quotes the line, which may be a Secret's.
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or "it holds something that is not text"
        raise ConfigError(f"line {line + (mark.line if mark else 0)} is not valid YAML: {problem}") from None
    if document is not None and not (isinstance(document, dict) and "kind" in document):
        raise ConfigError(f"the document at line {line} has no `kind`, so it is no Kubernetes object")
    return document


def _pods(document: Json | None) -> Iterator[tuple[Json, Json]]:
    """Each pod or pod template, with the object that holds it."""
    if not document:
        return
    kind = document.get("kind", "")
    if kind.endswith("List"):
        for item in listed(document, "items"):
            yield from _pods(item)
    path = _PATHS.get((document.get("apiVersion", "").rpartition("/")[0], kind))
    # A Rollout may borrow a Deployment's template.
    if path is not None and "workloadRef" not in (document.get("spec") or {}):
        pod = document
        for key in path:
            pod = pod[key]
        yield document, pod


def _inject(owner: Json, pod: Json, policy: Policy, config: SidecarConfig, report: list[str]) -> bool:
    metadata = owner.get("metadata") or {}
    title = f"{owner['kind'].lower()}/{metadata.get('name') or metadata.get('generateName', '')}"
    namespace = policy.metadata.namespace
    if "namespace" in policy.metadata.model_fields_set and metadata.get("namespace", namespace) != namespace:
        report.append(f"{title}: left alone, because the policy is in another namespace")
        return False
    if not selects(policy.spec.selector, (pod.get("metadata") or {}).get("labels") or {}):
        report.append(f"{title}: left alone, because the policy's selector does not pick its pods")
        return False
    result = inject(pod, policy, config, manifest=True)
    outcome = "injected" if result.patch else "left alone" if result.pod is pod else "up to date"
    report += [f"{title}: {outcome}", *(f"{title}: {note.reason}: {note.message}" for note in result.notes)]
    pod.update(result.pod)
    return bool(result.patch)
