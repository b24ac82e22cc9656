"""What the annotation for TLS gives an app."""

import pytest

from likewise_operator.injection import inject
from likewise_operator.injection.container import find
from tests.injection.pods import CONFIG, OPENAI, app, first, flag, injected, pod, policy, reasons, variables

TLS = {"annotations": {"likewise.dev/tls": "true"}}
PRIVATE = app({"SSL_CERT_FILE": "/ca/ca.pem"}, volumeMounts=[{"name": "ca", "mountPath": "/ca"}])


def test_only_containers_that_call_the_sidecar_get_https_and_its_certificate():
    helper = app(name="helper")
    result = injected(pod(app({"OPENAI_BASE_URL": OPENAI["url"]}), helper, metadata=TLS), OPENAI)
    folder, (caller, other) = flag(result, "--tls-dir"), result.pod["spec"]["containers"]
    assert first(result) == {
        "OPENAI_BASE_URL": "https://127.0.0.1:8787/openai",
        "SSL_CERT_FILE": f"{folder}/bundle.pem",
        "REQUESTS_CA_BUNDLE": f"{folder}/bundle.pem",
        "NODE_EXTRA_CA_CERTS": f"{folder}/ca.pem",
    }
    assert caller["volumeMounts"] == [{**find(result.pod)["volumeMounts"][-1], "readOnly": True}]
    assert other == helper


def test_an_app_that_trusts_only_a_private_ca_keeps_it_and_gains_no_public_one():
    result = injected(pod(PRIVATE, metadata=TLS), {**OPENAI, "url": "http://llm", "env": ["OPENAI_BASE_URL"]})
    assert first(result)["SSL_CERT_FILE"] == f"{flag(result, '--tls-dir')}/ca.pem"
    mounts = {each["mountPath"]: each["name"] for each in find(result.pod)["volumeMounts"]}
    assert mounts[variables(find(result.pod))["SSL_CERT_FILE"]] == "ca"


def test_a_manifest_that_loses_the_annotation_loses_all_that_came_with_it():
    for container in (app(), PRIVATE):
        written = inject(pod(container, metadata=TLS), policy(), CONFIG, manifest=True).pod
        del written["metadata"]["annotations"]["likewise.dev/tls"]
        assert injected(written).pod == injected(pod(container)).pod


@pytest.mark.parametrize("name", ["NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"])
@pytest.mark.parametrize("other", ["/ca/other.pem", "/etc/in-the-image.pem"])
def test_an_app_whose_ca_variables_name_different_files_is_left_alone(name, other):
    def result(path, metadata):
        container = app({"SSL_CERT_FILE": "/ca/ca.pem", name: path}, volumeMounts=PRIVATE["volumeMounts"])
        return inject(pod(container, metadata=metadata), policy(), CONFIG)

    skipped = result(other, TLS)
    assert reasons(skipped) == ["CaOutOfReach"]
    assert not find(skipped.pod)
    assert first(skipped) == {"SSL_CERT_FILE": "/ca/ca.pem", name: other}
    assert find(result("/ca/ca.pem", TLS).pod)
    assert find(result(other, None).pod)
