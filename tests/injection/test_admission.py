"""What a real API server makes of injected pods."""

import json

import pytest

from likewise_operator.injection import SidecarConfig, inject
from likewise_operator.injection.container import find
from likewise_operator.injection.sizing import UNKNOWN, Allowance, amount
from tests.injection.pods import CONFIG, KEYS, OPENAI, app, pod, policy
from tests.injection.test_command import CASES, GOLDEN
from tests.support.cluster import shared
from tests.support.served import eventually

HARDENED = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "runAsNonRoot": True,
    "seccompProfile": {"type": "RuntimeDefault"},
}


def admit(given, namespace):
    return shared().http.post(
        f"/api/v1/namespaces/{namespace}/pods?dryRun=All&fieldValidation=Strict", json=given
    )


@pytest.mark.parametrize("identity", [{}, {"runAsUser": 1000680000, "fsGroup": 1000680000}])
def test_a_restricted_namespace_admits_the_sidecar(identity):
    namespace = shared().namespace({"pod-security.kubernetes.io/enforce": "restricted"})
    container = app(securityContext=HARDENED, envFrom=[{"configMapRef": {"name": "settings"}}, KEYS])
    named = policy({**OPENAI, "env": ["OPENAI_BASE_URL"]})
    result = inject(pod(container, securityContext=identity), named, CONFIG)
    admit(result.pod, namespace).raise_for_status()
    del find(result.pod)["securityContext"]
    assert "violates PodSecurity" in admit(result.pod, namespace).text


def test_an_admitted_pod_needs_no_second_patch_and_its_sidecar_lacks_the_apps_api_token():
    admitted = admit(inject(pod(), policy(), CONFIG).pod, shared().namespace()).raise_for_status().json()
    assert inject(admitted, policy(), CONFIG).patch == []
    assert admitted["spec"]["containers"][0]["volumeMounts"][0]["name"].startswith("kube-api-access")
    assert [mount["name"] for mount in find(admitted)["volumeMounts"]] == ["likewise-token"]


@pytest.mark.parametrize("metadata", [{}, {"annotations": {"team.example.com/tier": "gold"}}])
def test_the_patch_is_valid_and_keeps_keys_with_a_slash(metadata):
    before = pod(metadata=metadata, initContainers=[app(name="migrate")])
    result = inject(before, policy(), CONFIG)
    flags = ["--local", "-f-", "--type=json", "-ojson", "-p", json.dumps(result.patch)]
    patched = json.loads(shared().kubectl("patch", *flags, input=json.dumps(before)).stdout)
    assert patched == result.pod
    assert metadata.get("annotations", {}).items() <= patched["metadata"]["annotations"].items()
    assert inject(patched, policy(), CONFIG).patch == []


@pytest.mark.parametrize("case", [case for case in CASES if case != "skipped"])
def test_the_golden_manifests_pass_server_side_apply(case):
    flags = ["--server-side", "--dry-run=server", "--warnings-as-errors", "-n", shared().namespace()]
    assert (
        "serverside-applied" in shared().kubectl("apply", *flags, "-f", GOLDEN / f"{case}.output.yaml").stdout
    )


SMALL = {"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"cpu": "200m", "memory": "128Mi"}}


@pytest.mark.parametrize(
    ("kind", "spec", "fits"),
    [
        ("LimitRange", {"limits": [{"type": "Container", "max": {"cpu": "500m", "memory": "0.25Gi"}}]}, True),
        ("LimitRange", {"limits": [{"type": "Container", "min": {"cpu": "100m"}}]}, True),
        ("LimitRange", {"limits": [{"type": "Container", "maxLimitRequestRatio": {"cpu": "3"}}]}, True),
        ("LimitRange", {"limits": [{"type": "Pod", "max": {"cpu": "1"}}]}, True),
        ("LimitRange", {"limits": [{"type": "Container", "max": {"memory": "128Mi"}}]}, False),
        ("ResourceQuota", {"hard": {"limits.cpu": "1", "memory": "100Mi"}}, True),
        ("ResourceQuota", {"hard": {"limits.memory": "200M"}}, False),
        (None, {"requests": SMALL["requests"], "limits": {"cpu": "1", "memory": "256Mi"}}, True),
    ],
)
def test_the_sidecar_never_gets_a_pod_refused_for_its_resources(kind, spec, fits):
    namespace, given = (
        shared().namespace(),
        pod(app(resources=SMALL), **({} if kind else {"resources": spec})),
    )
    allowance = Allowance()
    if kind:
        path, body = (
            f"/api/v1/namespaces/{namespace}/{kind.lower()}s",
            {"metadata": {"name": "a"}, "spec": spec},
        )
        made = shared().http.post(path, json=body).raise_for_status().json()
        allowance = Allowance([made], []) if kind == "LimitRange" else Allowance([], [made])
    if kind == "ResourceQuota":
        made["status"] = {"hard": spec["hard"], "used": dict.fromkeys(spec["hard"], "0")}
        shared().http.put(f"{path}/a/status", json=made).raise_for_status()
    full_size = inject(pod(app(resources=SMALL)), policy(), CONFIG).pod
    full_size["spec"] |= {} if kind else {"resources": spec}
    eventually(lambda: admit(full_size, namespace).is_client_error)

    result = inject(given, policy(), CONFIG, allowance)
    assert (response := admit(result.pod, namespace)).is_success, response.text
    assert (find(result.pod) is not None, "NoRoom" in [note.reason for note in result.notes]) == (
        fits,
        not fits,
    )


WHOLE = {"limits": {"cpu": "500m", "memory": "512Mi"}}
HALF = {**WHOLE, "requests": {"cpu": "250m", "memory": "256Mi"}}
NO_CPU_LIMIT = SidecarConfig(resources={"requests": {"cpu": "50m"}, "limits": {"memory": "512Mi"}})


@pytest.mark.parametrize("config", [CONFIG, NO_CPU_LIMIT, SidecarConfig(resources={})])
@pytest.mark.parametrize(
    ("given", "qos"),
    [
        (pod(), "BestEffort"),
        (pod(app(resources={"requests": {"cpu": "0", "ephemeral-storage": "1Gi"}})), "BestEffort"),
        (pod(app(resources=HALF)), "Burstable"),
        (pod(app(resources=WHOLE), initContainers=[app(name="migrate")]), "Burstable"),
        (pod(app(resources=WHOLE)), "Guaranteed"),
        (pod(app(resources={**WHOLE, "requests": {"cpu": "0.5"}})), "Guaranteed"),
        (pod(app(resources={"limits": {"cpu": "1234m", "memory": "0.7Gi"}})), "Guaranteed"),
        (pod(resources=WHOLE), "Guaranteed"),
    ],
)
def test_a_pod_keeps_its_qos_class(given, qos, config):
    namespace, result = shared().namespace(), inject(given, policy(), config)
    assert find(result.pod)
    for each in (given, result.pod):
        assert admit(each, namespace).raise_for_status().json()["status"]["qosClass"] == qos


BY_PRIORITY = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "NotIn", "values": ["batch"]}]}


@pytest.mark.parametrize(
    ("quota", "resources", "config"),
    [
        ({"hard": {"limits.cpu": "4"}}, HALF, CONFIG),
        ({"hard": {"limits.cpu": "3"}}, HALF, NO_CPU_LIMIT),
        ({"hard": {"limits.memory": "4Gi"}}, HALF, CONFIG),
        ({"hard": {"cpu": "3", "requests.memory": "4Gi"}}, WHOLE, CONFIG),
        ({"hard": {"limits.cpu": "3"}, "scopes": ["NotTerminating"]}, HALF, CONFIG),
        ({"hard": {"limits.cpu": "3"}, "scopeSelector": BY_PRIORITY}, HALF, CONFIG),
    ],
)
def test_four_replicas_and_one_more_for_a_rollout_fit_a_quota_with_their_sidecars(quota, resources, config):
    http, path = shared().http, f"/api/v1/namespaces/{shared().namespace()}"
    made = http.post(f"{path}/resourcequotas", json={"metadata": {"name": "a"}, "spec": quota}).json()
    made["status"] = {"hard": quota["hard"], "used": dict.fromkeys(quota["hard"], "0")}
    http.put(f"{path}/resourcequotas/a/status", json=made).raise_for_status()
    huge = pod(app(resources={"limits": {"cpu": "9", "memory": "9Gi"}}))
    eventually(lambda: "exceeded quota" in http.post(f"{path}/pods?dryRun=All", json=huge).text)
    for number in range(5):
        given = pod(app(resources=resources), metadata={"name": f"bot-{number}"})
        result = inject(given, policy(), config, Allowance([], [http.get(f"{path}/resourcequotas/a").json()]))
        assert find(result.pod), result.notes
        assert (response := http.post(f"{path}/pods", json=result.pod)).is_success, response.text


@pytest.mark.parametrize(
    ("allowance", "cores", "limit"),
    [
        (UNKNOWN, "500m", "100m"),
        (UNKNOWN, "8", "800m"),
        (UNKNOWN, "64", "2"),
        (Allowance([], [{"spec": {"hard": {"requests.cpu": "4"}}}]), "500m", "2"),
        (Allowance([], [{"spec": {"hard": {"limits.cpu": "0"}, "scopes": ["Terminating"]}}]), "500m", "2"),
    ],
)
def test_the_sidecar_grows_with_the_app_and_is_small_only_where_its_limit_may_count(allowance, cores, limit):
    given = pod(app(resources={"requests": {"cpu": "100m"}, "limits": {"cpu": cores}}))
    sidecar = find(inject(given, policy(), CONFIG, allowance).pod)
    assert amount(sidecar["resources"]["limits"]["cpu"]) == amount(limit)
