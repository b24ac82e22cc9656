"""What a real API server makes of injected pods."""

import json

import pytest

from likewise_operator.injection import inject
from likewise_operator.injection.container import find
from tests.injection.pods import CONFIG, KEYS, OPENAI, app, pod, policy
from tests.injection.test_command import CASES, GOLDEN
from tests.support.cluster import shared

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
