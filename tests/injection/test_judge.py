"""The judge's key and trust, as injection hands them to the sidecar."""

from likewise.policy import Policy
from likewise_operator.injection import inject
from likewise_operator.injection.container import find
from tests.injection.pods import CONFIG, app, first, pod, variables

JUDGE = {"url": "https://judge.example/v1", "model": "m", "apiKeySecret": {"name": "judge", "key": "key"}}
SPEC = {"selector": {}, "upstreams": [{"name": "openai", "url": "http://llm:8000/v1"}], "judge": JUDGE}
POLICY = Policy.model_validate({"spec": SPEC})


def test_only_the_sidecar_gets_the_key_and_it_starts_without_the_secret():
    result = inject(pod(), POLICY, CONFIG)
    assert variables(find(result.pod), judge={"key": "k"})["LIKEWISE_JUDGE_API_KEY"] == "k"
    assert "LIKEWISE_JUDGE_API_KEY" not in variables(find(result.pod))
    assert "LIKEWISE_JUDGE_API_KEY" not in first(result, judge={"key": "k"})


def test_the_judge_is_trusted_by_the_apps_ca_even_if_no_upstream_has_tls():
    bot = app({"SSL_CERT_FILE": "/ca/ca.pem"}, volumeMounts=[{"name": "ca", "mountPath": "/ca"}])
    result = inject(pod(bot, volumes=[{"name": "ca", "configMap": {"name": "ca"}}]), POLICY, CONFIG)
    assert "SSL_CERT_FILE" in variables(find(result.pod))
