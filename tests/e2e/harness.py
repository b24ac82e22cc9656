"""The cluster that KUBECONFIG names, driven as a user would: with kubectl and helm."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode

import yaml

ROOT = Path(__file__).parents[2]
SYSTEM, SHOP = "likewise-e2e", "likewise-e2e-shop"
CRDS = ("semanticcachepolicies.likewise.dev", "cacheinvalidations.likewise.dev")


def run(*command, stdin=None):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, f"{' '.join(map(str, command))}\n{done.stderr}"
    return done.stdout


def kubectl(*arguments, namespace=SHOP, stdin=None):
    return run("kubectl", "--namespace", namespace, *arguments, stdin=stdin)


def get(*arguments, namespace=SHOP):
    return json.loads(kubectl("get", *arguments, "--output=json", namespace=namespace))


def apply(*objects):
    kubectl("apply", "--filename=-", stdin=yaml.safe_dump_all(objects))


def helm(verb, *arguments):
    files = filter(None, [ROOT / "tests/e2e/values.yaml", os.environ.get("E2E_VALUES")])
    run(
        *("helm", verb, "likewise", ROOT / "charts/likewise", "--namespace", SYSTEM),
        *(f"--values={file}" for file in files),
        f"--set-string=image.registry={os.environ['E2E_REGISTRY']},image.tag={os.environ['E2E_TAG']}",
        *("--wait", "--timeout=10m", *arguments),
    )


def example(name):
    """The objects of a file of the quick start, with this run's image."""
    text = (ROOT / "examples/quickstart" / name).read_text()
    objects = list(yaml.safe_load_all(text))
    for each in objects:
        if each["kind"] == "Deployment":
            image = f"{os.environ['E2E_REGISTRY']}/likewise-example:{os.environ['E2E_TAG']}"
            each["spec"]["template"]["spec"]["containers"][0]["image"] = image
    return objects


def eventually(check, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = check()
            assert result, f"still {result!r} after {seconds} s"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.5)


@dataclass
class Reply:
    answer: str
    cache: str | None

    @property
    def reason(self):
        return self.cache and self.cache.partition("detail=")[2].partition(";")[0]


@dataclass
class Bot:
    pod: str

    def fetch(self, port, path):
        return kubectl("get", "--raw", f"/api/v1/namespaces/{SHOP}/pods/{self.pod}:{port}/proxy{path}")

    def ask(self, question, tenant="north"):
        query = urlencode({"tenant": tenant, "question": question})
        return Reply(**json.loads(self.fetch(8000, f"/?{query}")))

    def await_cache(self):
        eventually(lambda: self.fetch(8788, "/readyz"), 120)


def bots():
    kubectl("rollout", "status", "deployment/bot", "--timeout=3m")
    pods = get("pods", "--selector=app=bot,!task")["items"]
    return [Bot(pod["metadata"]["name"]) for pod in pods if "deletionTimestamp" not in pod["metadata"]]


def describe_everything():
    """What someone would look at first, for a failed test's report."""
    for namespace in (SYSTEM, SHOP):
        for arguments in (
            ("get", "pods,events"),
            ("logs", "--selector=!none", "--all-containers", "--prefix", "--ignore-errors", "--tail=25"),
        ):
            subprocess.run(["kubectl", "--namespace", namespace, *arguments])
