"""The chart's alerts, dashboard and PodMonitors."""

import json
import re
import subprocess

import pytest
import yaml
from pydantic.alias_generators import to_snake

from likewise.manifest import validate
from likewise.policy import Policy
from likewise_operator.config import Config
from likewise_operator.injection import container
from likewise_operator.injection.ports import Ports
from tests.chart.rendering import of_kind, pods, render
from tests.support.monitoring import FILES, alerts, promtool, queries

ALL_ON = ",".join(f"monitoring.{each}.enabled=true" for each in ("podMonitor", "alerts", "dashboard"))
LOOKUP = '{lane="lookup"}'
HEALTHY = {
    "pools_stopped": "0x30",
    'distinct_prompts{reason="similar"}': "900x30",
    'distinct_answers{reason="similar"}': "200x30",
    'distinct_prompts{reason="learned"}': "0x30",
    'distinct_answers{reason="learned"}': "0x30",
    'breaker_open{dependency="index"}': "0x30",
    'dependency_failures_total{dependency="index"}': "0+1x30",
    "policy_generation": "3x30",
    "operator_stale_sidecars": "0x30",
    f"embedder_refusals_total{LOOKUP}": "0x30",
    f"embedder_batch_duration_seconds_sum{LOOKUP}": "0+60x30",
    f"embedder_workers{LOOKUP}": "2x30",
}
SITUATIONS = {
    "all is well": ({}, None),
    "a pool has stopped": ({"pools_stopped": "1x30"}, "WrongHitsOverBudget"),
    "one answer for all": ({'distinct_answers{reason="similar"}': "1x30"}, "AnswerDiversityCollapsed"),
    "a healthy classifier": (
        {'distinct_prompts{reason="learned"}': "50000x30", 'distinct_answers{reason="learned"}': "3x30"},
        None,
    ),
    "no similar hits": (
        {f'distinct_{each}{{reason="similar"}}': "0x30" for each in ("prompts", "answers")},
        None,
    ),
    "the index is down": ({'breaker_open{dependency="index"}': "1x30"}, "BreakerOpen"),
    "idle since an outage": (
        {'breaker_open{dependency="index"}': "1x30", 'dependency_failures_total{dependency="index"}': "5x30"},
        None,
    ),
    "cut off": ({"policy_generation": "0x30"}, "SidecarsStale"),
    "just started": ({"policy_generation": "_x17 0x13"}, None),
    "an old generation": ({"operator_stale_sidecars": "2x30"}, "SidecarsStale"),
    "a full queue": ({f"embedder_refusals_total{LOOKUP}": "0+5x30"}, "EmbedderSaturated"),
    "no idle worker": ({f"embedder_batch_duration_seconds_sum{LOOKUP}": "0+115x30"}, "EmbedderSaturated"),
    "much bulk work": ({'embedder_refusals_total{lane="bulk"}': "0+5x30"}, None),
}


def run_promtool(folder, document, *command, then=()):
    (file := folder / "input.yaml").write_text(yaml.safe_dump(document))
    done = subprocess.run([promtool(), *command, file, *then], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize(("changes", "alert"), SITUATIONS.values(), ids=SITUATIONS)
def test_just_the_right_alert_fires(changes, alert, tmp_path):
    series = [{"series": f"likewise_{name}", "values": each} for name, each in (HEALTHY | changes).items()]
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "20m",
        "exp_samples": [{"labels": f'{{alertname="Likewise{alert}"}}', "value": 1}] if alert else [],
    }
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [firing]}
    run_promtool(tmp_path, {"rule_files": [str(FILES / "alerts.yaml")], "tests": [test]}, "test", "rules")


def test_every_query_is_valid(tmp_path):
    rules = [{"record": f"q{n}", "expr": re.sub(r"\$__\w+", "5m", each)} for n, each in enumerate(queries())]
    run_promtool(tmp_path, {"groups": [{"name": "all", "rules": rules}]}, "check", "rules")


def test_monitoring_is_off_until_it_is_asked_for():
    assert not [each for each in render() if "monitoring" in each["metadata"].get("labels", {}).values()]
    objects = render(ALL_ON + ",monitoring.alerts.labels.release=prometheus")
    (rule,) = of_kind(objects, "PrometheusRule")
    assert rule["spec"]["groups"][0]["rules"] == alerts()
    assert rule["metadata"]["labels"]["release"] == "prometheus"
    (board,) = (each for each in objects if each["metadata"].get("labels", {}).get("grafana_dashboard"))
    assert json.loads(board["data"]["likewise.json"])["panels"]


def sidecar(objects):
    (text,) = filter(None, (each["data"].get("config.yaml") for each in of_kind(objects, "ConfigMap")))
    config = Config.model_validate(yaml.safe_load(text)).sidecar
    policy = validate(Policy, {"spec": {"upstreams": [{"name": "llm", "url": "http://llm"}]}})
    return container.build("likewise", {}, policy, config, Ports(1, 2, 3), container.Egress(), "token")


def test_prometheus_finds_all_three_services_and_is_let_in():
    objects = render(ALL_ON + ",networkPolicy.scrapers[0].podSelector.matchLabels.app=prometheus")
    services, sidecars = (each["spec"] for each in of_kind(objects, "PodMonitor"))
    assert sidecars["podMetricsEndpoints"][0]["port"] == sidecar(objects)["ports"][0]["name"]
    fences = {each["metadata"]["name"]: each["spec"]["ingress"] for each in of_kind(objects, "NetworkPolicy")}
    for part in ("operator", "embedder"):
        pod = pods(objects)[part]
        assert services["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
        ports = {each["name"]: each["containerPort"] for each in pod["spec"]["containers"][0]["ports"]}
        assert {
            "ports": [{"port": ports[services["podMetricsEndpoints"][0]["port"]], "protocol": "TCP"}],
            "from": [{"podSelector": {"matchLabels": {"app": "prometheus"}}}],
        } in fences[f"likewise-{part}"]


def test_prometheus_shows_each_sidecar_its_pods_token_and_stores_it_in_no_label(tmp_path):
    (endpoint,) = of_kind(render(ALL_ON), "PodMonitor")[1]["spec"]["podMetricsEndpoints"]
    rules = [{to_snake(key): value for key, value in rule.items()} for rule in endpoint["relabelings"]]
    discovered = {"__meta_kubernetes_pod_annotation_" + re.sub(r"\W", "_", container.METRICS_TOKEN): "0a1b"}
    targets = [{"targets": ["127.0.0.1:8788"], "labels": discovered}]
    config = {"scrape_configs": [{"job_name": "a", "static_configs": targets, "relabel_configs": rules}]}
    (found,) = json.loads(
        run_promtool(tmp_path, config, "check", "service-discovery", "--timeout=1s", then="a")
    )
    assert [name for name, value in found["labels"].items() if value == "0a1b" and "__meta" not in name] == [
        "__param_token"
    ]


def test_one_value_reaches_all_three_services_and_a_missing_secret_stops_no_app():
    name, secret = "OTEL_EXPORTER_OTLP_HEADERS", {"name": "collector", "key": "headers"}
    path = "telemetry.env[0].valueFrom.secretKeyRef"
    objects = render(f"telemetry.env[0].name={name},{path}.name=collector,{path}.key=headers")
    for part in ("operator", "embedder"):
        env = pods(objects)[part]["spec"]["containers"][0]["env"]
        assert {"name": name, "valueFrom": {"secretKeyRef": secret}} in env
    optional = {"name": name, "valueFrom": {"secretKeyRef": {**secret, "optional": True}}}
    assert optional in sidecar(objects)["env"]
