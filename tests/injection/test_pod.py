"""How the sidecar fits into a pod."""

import copy
from pathlib import Path

import pytest

from likewise.policy import LabelSelector, Policy
from likewise_operator.injection import Reason, SidecarConfig, has_sidecar, inject
from likewise_operator.injection.container import find
from likewise_operator.selection import selects, winner
from tests.injection.pods import CONFIG, OPENAI, ROUTE, app, first, flag, injected, pod, policy, reasons

WINDOWS = {"matchExpressions": [{"key": "kubernetes.io/os", "operator": "In", "values": ["windows"]}]}
AFFINITY = {
    "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [WINDOWS]}}
}


def names(result):
    return [container["name"] for container in result.pod["spec"]["initContainers"]]


def test_the_sidecar_is_native_holds_back_the_app_and_never_makes_the_pod_unready():
    before = pod(app(resources={"requests": {"cpu": "1"}}))
    sidecar = find(injected(before).pod)
    assert sidecar["restartPolicy"] == "Always"
    assert "startupProbe" in sidecar and not {"readinessProbe", "livenessProbe"} & sidecar.keys()
    assert sidecar["resources"].keys() == {"requests", "limits"}
    assert before == pod(app(resources={"requests": {"cpu": "1"}}))


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        (pod(metadata={"labels": {"likewise.dev/inject": "false"}}), "OptedOut"),
        (pod(metadata={"annotations": {"likewise.dev/inject": "Disabled"}}), "OptedOut"),
        (pod(hostNetwork=True), "HostNetwork"),
        (pod(os={"name": "windows"}), "Windows"),
        (pod(nodeSelector={"kubernetes.io/os": "windows"}), "Windows"),
        (pod(affinity=AFFINITY), "Windows"),
        *(
            (pod(metadata={"annotations": {"likewise.dev/ports": text}}), "InvalidPorts")
            for text in ("9000", "9000,9000,9001", "80,81,82", "9000,9001,70000")
        ),
    ],
)
def test_every_skip_has_a_reason(given, reason):
    result = injected(given)
    assert (result.pod, result.patch, reasons(result)) == (given, [], [reason])


def test_reinvocation_changes_nothing_that_a_mesh_has_done():
    meshed = injected(pod()).pod
    sidecar = find(meshed)
    sidecar["livenessProbe"] = {"httpGet": {"path": "/app-health/likewise/livez", "port": 15020}}
    sidecar["image"] = "mirror.example/likewise-sidecar:2"
    meshed["spec"]["initContainers"] = [app(name="mesh-init"), sidecar, app(name="mesh-check")]
    meshed["spec"]["containers"].insert(0, app(name="mesh-proxy"))
    result = inject(copy.deepcopy(meshed), policy(), CONFIG)
    assert (result.pod, result.patch, result.notes) == (meshed, [], [])


def test_a_mesh_that_came_first_starts_first_and_is_not_touched():
    mesh = [app(name="istio-init"), app(name="istio-proxy", restartPolicy="Always")]
    result = injected(pod(initContainers=[*mesh, app(name="migrate"), app(name="linkerd-init")]))
    assert names(result) == ["istio-init", "istio-proxy", "likewise", "migrate", "linkerd-init"]
    assert result.pod["spec"]["initContainers"][:2] == mesh


def test_a_sidecar_from_a_manifest_is_brought_up_to_date_at_admission():
    written = inject(pod(), policy(), SidecarConfig(image="old:1"), manifest=True).pod
    assert inject(written, policy(), CONFIG).pod == inject(pod(), policy(), CONFIG).pod


def test_names_that_the_app_has_taken_stay_the_apps():
    before = pod(initContainers=[app(name="likewise")], volumes=[{"name": "likewise-token", "emptyDir": {}}])
    result = injected(before)
    assert not has_sidecar(before) and names(result) == ["likewise-2", "likewise"]
    assert [volume["name"] for volume in result.pod["spec"]["volumes"]] == [
        "likewise-token",
        "likewise-token-2",
    ]


@pytest.mark.parametrize(
    "container",
    [
        app(ports=[{"containerPort": 8787}]),
        app({"PORT": "8787"}),
        app(readinessProbe={"httpGet": {"port": 8787}}),
    ],
)
def test_the_sidecar_moves_off_a_port_of_the_apps(container):
    result = injected(pod(container))
    assert (flag(result, "--port"), flag(result, "--admin-port")) == ("8797", "8788")
    assert (first(result)["OPENAI_BASE_URL"], reasons(result)) == (
        ROUTE.replace("8787", "8797"),
        ["PortMoved"],
    )


def test_variables_follow_ports_that_are_chosen_later():
    written = inject(pod(), policy(), CONFIG, manifest=True).pod
    written["metadata"]["annotations"]["likewise.dev/ports"] = "9001, 9002, 9003"
    result = injected(written)
    assert (first(result), flag(result, "--grpc-port")) == (
        {"OPENAI_BASE_URL": ROUTE.replace("8787", "9001")},
        "9003",
    )


@pytest.mark.parametrize(
    ("given", "user"), [({}, None), ({"runAsUser": 1000680000}, None), ({"runAsUser": 0}, 65532)]
)
def test_the_pods_own_user_stands_unless_it_is_root(given, user):
    result = injected(pod(securityContext=given))
    assert find(result.pod)["securityContext"].get("runAsUser") == user
    assert result.pod["spec"]["securityContext"] == given


@pytest.mark.parametrize(("grace", "drain"), [(None, "25"), (600, "595"), (0, "1")])
def test_draining_fits_the_pods_grace_period(grace, drain):
    assert flag(injected(pod(terminationGracePeriodSeconds=grace)), "--drain-seconds") == drain


def test_pull_secrets_join_the_pods_own():
    config = SidecarConfig.model_validate({"imagePullSecrets": ["ours", "shared"]})
    result = inject(pod(imagePullSecrets=[{"name": "shared"}]), policy(), config)
    assert result.pod["spec"]["imagePullSecrets"] == [{"name": "shared"}, {"name": "ours"}]


def test_variables_that_double_each_other_cost_little():
    env = {"V0": "x", **{f"V{n + 1}": f"$(V{n})$(V{n})" for n in range(100)}}
    assert has_sidecar(injected(pod(app(env))).pod)


@pytest.mark.parametrize(
    ("operator", "values", "picked"),
    [("In", ["a"], "a"), ("NotIn", ["a"], "b-"), ("Exists", [], "ab"), ("DoesNotExist", [], "-")],
)
def test_selectors_mean_what_they_do_in_kubernetes(operator, values, picked):
    requirement = {"key": "app", "operator": operator, "values": values}
    selector = LabelSelector.model_validate({"matchExpressions": [requirement]})
    pods = {"a": {"app": "a"}, "b": {"app": "b"}, "-": {}}
    assert "".join(name for name, labels in pods.items() if selects(selector, labels)) == picked


def test_the_oldest_policy_that_selects_a_pod_wins_and_then_the_first_by_name():
    def made(name, year, label="bot"):
        metadata = {"name": name, "creationTimestamp": f"{year}-01-01T00:00:00Z"}
        spec = {"selector": {"matchLabels": {"app": label}}, "upstreams": [OPENAI]}
        return Policy.model_validate({"metadata": metadata, "spec": spec})

    policies = [made("a", 2027), made("c", 2026), made("b", 2026), made("d", 2025, "till")]
    assert winner({"app": "bot"}, policies).metadata.name == "b"
    assert winner({}, policies) is None


def test_every_reason_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "injection.md").read_text()
    assert [reason for reason in Reason if f"| `{reason}` |" not in page] == []
