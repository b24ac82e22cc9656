"""The sidecar leaves the pod the way the app did, and learns nothing else of the app's."""

import pytest

from likewise_operator.injection.container import find
from tests.injection.pods import KEYS, NAMED, ROUTE, app, first, injected, pod, reasons, secret, variables

PROXY = "http://proxy.corp.example:3128"


def of_sidecar(result, **objects):
    found = variables(find(result.pod), **objects)
    del found["LIKEWISE_CA"]
    return found


@pytest.mark.parametrize("name", ["NO_PROXY", "no_proxy"])
@pytest.mark.parametrize("source", ["value", "valueFrom", "envFrom"])
def test_the_app_skips_its_proxy_for_loopback_and_keeps_its_own_exemptions(name, source):
    own = {"value": {name: ".corp"}, "valueFrom": {name: secret(name)}, "envFrom": {}}[source]
    container = app({"HTTP_PROXY": PROXY, **own}, envFrom=[KEYS] * (source == "envFrom"))
    result = injected(pod(container), NAMED)
    found = first(result, keys={name: ".corp"})
    for case in ("NO_PROXY", "no_proxy"):
        assert {".corp", "127.0.0.1"} <= set(found[case].split(","))
    assert ".corp" in of_sidecar(result, keys={name: ".corp"})[name].split(",")


def test_an_exemption_of_everything_stays_one():
    found = first(injected(pod(app({"HTTP_PROXY": PROXY, "NO_PROXY": "*"}, envFrom=[KEYS])), NAMED))
    assert (found["NO_PROXY"], "no_proxy" in found) == ("*", False)


def test_the_sidecar_gets_the_proxy_with_its_password_and_no_other_secret():
    env = {"OPENAI_API_KEY": secret("key"), "PASS": secret("pass"), "HTTPS_PROXY": "http://me:$(PASS)@proxy"}
    found = of_sidecar(injected(pod(app(env))), keys={"key": "sk-1", "pass": "p4"})
    assert found["HTTPS_PROXY"] == "http://me:p4@proxy" and "sk-1" not in found.values()


@pytest.mark.parametrize("holder", ["settings", "keys"])
def test_the_sidecar_finds_a_proxy_in_any_env_from_source_and_reads_nothing_else_there(holder):
    result = injected(pod(app(envFrom=[{"configMapRef": {"name": "settings"}}, KEYS])), NAMED)
    assert of_sidecar(result, **{holder: {"https_proxy": PROXY, "KEY": "sk-1"}}) == {"https_proxy": PROXY}


def test_a_proxy_for_all_schemes_reaches_the_sidecar_under_the_names_that_it_reads():
    found = of_sidecar(injected(pod(app({"ALL_PROXY": PROXY}))))
    assert found["HTTPS_PROXY"] == found["HTTP_PROXY"] == PROXY


def test_a_helpers_proxy_never_gets_the_apps_prompts():
    helper = app({"HTTPS_PROXY": PROXY}, name="git-sync")
    result = injected(pod(helper, app({"OPENAI_API_KEY": "sk-1"})))
    assert (of_sidecar(result), reasons(result)) == ({}, ["OtherEgress"])
    assert result.pod["spec"]["containers"][0] == helper
    assert variables(result.pod["spec"]["containers"][1])["OPENAI_BASE_URL"] == ROUTE


@pytest.mark.parametrize("name", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"])
def test_the_sidecar_mounts_the_private_ca_and_not_the_key_beside_it(name):
    mounts = [
        {"name": "all", "mountPath": "/etc"},
        {"name": "tls", "mountPath": "/etc/tls/", "subPath": "bot"},
    ]
    result = injected(pod(app({name: "/etc/tls/ca.crt"}, volumeMounts=mounts)))
    path = of_sidecar(result)["SSL_CERT_FILE"]
    assert find(result.pod)["volumeMounts"][1:] == [
        {"name": "tls", "subPath": "bot/ca.crt", "mountPath": path, "readOnly": True}
    ]


def test_the_sidecar_waits_for_the_init_container_that_builds_the_trust_store():
    builder = app(name="build", volumeMounts=[{"name": "trust", "mountPath": "/out"}])
    reader = app(volumeMounts=[{"name": "trust", "mountPath": "/etc/ssl/certs"}])
    result = injected(pod(reader, initContainers=[builder], volumes=[{"name": "trust", "emptyDir": {}}]))
    assert result.pod["spec"]["initContainers"] == [builder, find(result.pod)]
    assert of_sidecar(result) == {"SSL_CERT_FILE": "/etc/ssl/certs/ca-certificates.crt"}
    assert reasons(result) == ["StartsEarlier"]


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        ({"SSL_CERT_FILE": "/in/the/image.pem"}, "CaOutOfReach"),
        ({"ALL_PROXY": "socks5://proxy"}, "SocksProxy"),
    ],
)
def test_a_pod_is_left_alone_when_the_sidecar_could_not_follow_it_out(env, reason):
    result = injected(pod(app(env)))
    assert (result.patch, reasons(result)) == ([], [reason])
