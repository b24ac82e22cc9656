"""`likewise inject`. With UPDATE_GOLDEN=1 the golden files are written anew."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from likewise.errors import ConfigError
from likewise_operator.injection.manifests import inject_all
from tests.injection.pods import CONFIG, pod, policy

GOLDEN = Path(__file__).with_name("golden")
CASES = sorted(path.name.partition(".")[0] for path in GOLDEN.glob("*.input.yaml"))
WITHOUT_EXTRA = (
    "import sys; sys.modules.update(kopf=None, kubernetes=None, cryptography=None);"
    "from likewise_cli.main import main; main()"
)
ALIASES = "kind: Pod\nm0: &m0 hunter2\n" + "".join(f"m{n + 1}: &m{n + 1} [*m{n}, *m{n}]\n" for n in range(40))


def run(*arguments, given=b"", policy_file=GOLDEN / "policy.yaml"):
    command = [sys.executable, "-c", WITHOUT_EXTRA, "inject", "--policy", policy_file, *arguments]
    done = subprocess.run(command, input=given, capture_output=True)
    return done.returncode, done.stdout.decode(), done.stderr.decode()


@pytest.mark.parametrize("case", CASES)
def test_manifests_come_out_as_the_golden_files_and_stay_so(case, command):
    output, report = GOLDEN / f"{case}.output.yaml", GOLDEN / f"{case}.report.txt"
    result = run(GOLDEN / f"{case}.input.yaml")
    if os.environ.get("UPDATE_GOLDEN"):
        output.write_text(result[1])
        report.write_text(result[2])
    assert result == (0, output.read_text(), report.read_text())
    assert command("inject", "--policy", GOLDEN / "policy.yaml", output).stdout == output.read_text()


def test_an_emoji_that_json_has_escaped_comes_out_whole():
    given = yaml.safe_load((GOLDEN / "corporate.input.yaml").read_text())
    given["metadata"]["annotations"] = {"greeting": "Hi 😀"}
    status, output, _ = run("-", given=json.dumps(given).encode())
    assert (status, yaml.safe_load(output)["metadata"]["annotations"]["greeting"]) == (0, "Hi 😀")


def test_a_file_saved_on_windows_gives_the_same_from_standard_input():
    saved = (GOLDEN / "deployment.input.yaml").read_text().replace("\n", "\r\n").encode("utf-8-sig")
    assert run("-", given=saved)[1] == (GOLDEN / "deployment.output.yaml").read_text()


def test_the_flags_reach_the_sidecar_but_a_private_key_does_not(tmp_path):
    (ca := tmp_path / "ca.pem").write_text("-----BEGIN CERTIFICATE-----\nAAAA\n")
    arguments = [GOLDEN / "corporate.input.yaml", "--image=mine:1", "--control=there:1", "--ca-file", ca]
    output = run(*arguments)[1]
    assert all(text in output for text in ("image: mine:1", "- there:1", "AAAA"))
    ca.write_text(ca.read_text() + "-----BEGIN PRIVATE KEY-----\n")
    assert run(*arguments)[:2] == (2, "")


def test_a_policy_needs_a_selector(tmp_path):
    (path := tmp_path / "policy.yaml").write_text("upstreams: [{name: a, url: 'http://a'}]")
    code, _, error = run("-", policy_file=path)
    assert code == 2 and "spec.selector" in error


@pytest.mark.parametrize(
    ("metadata", "accepted"),
    [
        *((f"{{name: {name}}}", True) for name in ("default", "help.desk-2", "007")),
        *((each, False) for each in ("", "{namespace: shop}", "{name: }", "{name: ''}")),
        *(
            (f'{{name: "{name}"}}', False)
            for name in ("Help", "a_b", "a b", "-a", "a..b", "$(X)", "bót", r"a\n")
        ),
    ],
)
def test_a_policy_needs_a_name_that_a_cluster_would_take(tmp_path, command, metadata, accepted):
    spec = "{selector: {}, upstreams: [{name: a, url: 'http://a'}]}"
    (path := tmp_path / "policy.yaml").write_text(f"metadata: {metadata}\nspec: {spec}", "utf-8")
    done = command("inject", "--policy", path, GOLDEN / "deployment.input.yaml")
    outcome = done.returncode, bool(done.stdout), "metadata.name" in done.stderr
    assert outcome == ((0, True, False) if accepted else (2, False, True))


@pytest.mark.parametrize(
    "kind",
    [
        "apps/v1 StatefulSet",
        "apps/v1 DaemonSet",
        "apps/v1 ReplicaSet",
        "batch/v1 Job",
        "v1 ReplicationController",
    ],
)
def test_each_kind_of_workload_is_injected_also_in_a_list(kind):
    version, kind = kind.split()
    workload = {"apiVersion": version, "kind": kind, "spec": {"template": {"spec": pod()["spec"]}}}
    foreign = {**workload, "apiVersion": "other.example/v1"}
    output, _ = inject_all(
        "--- " + json.dumps({"kind": "List", "items": [workload, foreign]}), policy(), CONFIG
    )
    changed, same = yaml.safe_load(output)["items"]
    assert changed["spec"]["template"]["spec"]["initContainers"][0]["name"] == "likewise"
    assert same == foreign


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind: A\n---\nkind: Secret\ndata: {a: hunter2: b}", "line 4 is not valid YAML"),
        ("kind: A\n---\nhunter2", "line 3 has no `kind`"),
        ("apiVersion: v1\nkind: Pod\nspec: {containers: [hunter2]}", "line 1 is not a valid workload"),
        (json.dumps(pod(resources={"limits": {"memory": "hunter2"}})), "line 1 is not a valid workload"),
        pytest.param("kind: A\na: " + "[" * 10**5, "is not valid YAML", id="deep"),
        ("kind: A\ndata:\n\ta: hunter2", "line 3 is not valid YAML.*indent with spaces"),
        ("kind: A\ndata:\xa0hunter2\nb: c", "no-break spaces"),
        pytest.param(ALIASES, "aliases repeat this", id="aliases"),
    ],
)
def test_a_fault_is_named_by_its_line_and_not_quoted(text, message):
    with pytest.raises(ConfigError, match=message) as caught:
        inject_all(text, policy(), CONFIG)
    assert "hunter2" not in str(caught.value)
