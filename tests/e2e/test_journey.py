"""From an empty cluster to the first hit and back. Each test is a step, and builds on the ones before."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.e2e.harness import (
    CRDS,
    SHOP,
    SYSTEM,
    Bot,
    Reply,
    apply,
    bots,
    describe_everything,
    eventually,
    example,
    get,
    helm,
    kubectl,
    run,
)

pytestmark = [pytest.mark.e2e, pytest.mark.timeout(900)]

QUESTION = "How do I reset my password?"
REWORDED = "How can I reset my password?"
ASKS_WHILE_STOPPING = f"""
import signal, time
from bot import ask
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
print("started", flush=True)
signal.sigwait([signal.SIGTERM])
time.sleep(3)
print(ask("north", "{QUESTION}"))
"""
KILLS_THE_WORKER = f"""
import json, os, pathlib, signal, time
from bot import ask
def is_worker(process):
    return b"--listen" + b"-fd" in (process / "cmdline").read_bytes()
for _ in range(5):
    (worker,) = filter(is_worker, pathlib.Path("/proc").glob("[0-9]*"))
    os.kill(int(worker.name), signal.SIGKILL)
    killed = time.monotonic()
    while worker.exists():
        time.sleep(0.001)
    replies = [json.loads(ask("north", "{QUESTION}"))["cache"]]
    waited = time.monotonic() - killed
    while time.monotonic() < killed + 10:
        replies.append(json.loads(ask("north", "{QUESTION}"))["cache"])
        time.sleep(0.1)
    print(json.dumps(dict(waited=round(waited, 2), calls=len(replies), last=replies[-1])))
"""
GETS_THE_STATUS = """
import http.client, sys
connection = http.client.HTTPConnection(sys.argv[1], 8788)
connection.request("GET", sys.argv[2])
print(connection.getresponse().status)
"""


@pytest.fixture(scope="module", autouse=True)
def _empty_cluster():
    if kubectl("get", "crd", *CRDS, "--ignore-not-found"):
        pytest.exit("This cluster has Likewise's CRDs. The test would remove them, so use another.", 1)
    for namespace in (SYSTEM, SHOP):
        kubectl("create", "namespace", namespace)
        kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
    yield
    run("helm", "uninstall", "likewise", "--namespace", SYSTEM, "--ignore-not-found")
    kubectl("delete", "crd", *CRDS, "--ignore-not-found")
    kubectl("delete", "namespace", SYSTEM, SHOP, "--timeout=5m")


@pytest.fixture(autouse=True)
def _evidence(request):
    yield
    if request.session.testsfailed:
        describe_everything()


def policy_status():
    return get("semanticcachepolicy", "bot").get("status", {})


def stored(bot, witness, question, tenant="north"):
    """Asks, and waits until another replica can be served the answer, which is written in the background."""
    eventually(lambda: bot.ask(question, tenant).reason == "exact")
    time.sleep(1)
    reply = witness.ask(question, tenant)
    assert (reply.reason, reply.answer) == ("exact", bot.ask(question, tenant).answer)
    return reply.answer


def task(name, *command):
    """The bot's pod template, running something else."""
    template = example("app.yaml")[0]["spec"]["template"]
    template["metadata"]["labels"]["task"] = name
    (container,) = template["spec"]["containers"]
    container["command"] = list(command)
    del container["readinessProbe"]
    return template


def finished(name, template):
    """Runs the template once as a Job, and gives its pod and what the app printed."""
    template["spec"]["restartPolicy"] = "Never"
    spec = {"backoffLimit": 0, "template": template}
    apply({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec})
    eventually(lambda: get("job", name)["status"].keys() & {"succeeded", "failed"}, 180)
    (pod,) = get("pods", f"--selector=job-name={name}")["items"]
    printed = kubectl("logs", f"job/{name}", "--container=bot")
    assert pod["status"]["phase"] == "Succeeded", printed
    return pod, printed


def test_the_install_gets_ready_unaided_in_a_restricted_namespace():
    helm("install")
    pods = get("pods", namespace=SYSTEM)["items"]
    assert {pod["metadata"]["labels"]["likewise.dev/component"] for pod in pods} >= {"operator", "embedder"}
    assert not any(each["restartCount"] for pod in pods for each in pod["status"]["containerStatuses"])


def test_a_policy_applied_with_the_app_gives_both_replicas_a_sidecar():
    handbook, policy = example("policy.yaml")
    # Neither a random audit nor a busy node may turn a hit into a miss.
    policy["spec"] |= {"match": {"auditRate": 0}, "lookupTimeout": "5s"}
    policy["spec"]["invalidateOn"][0]["settle"] = "5s"
    apply(handbook, policy, *example("app.yaml"))
    kubectl("rollout", "status", "deployment/llm", "--timeout=3m")
    kubectl("wait", "semanticcachepolicy/bot", "--for=condition=Ready", "--timeout=2m")
    for bot in bots():
        bot.await_cache()
    eventually(lambda: policy_status().get("sidecars") == {"connected": 2, "current": 2})


def test_a_rewording_is_a_hit_on_the_other_replica():
    one, other = bots()
    first = one.ask(QUESTION)
    assert "fwd=miss" in first.cache
    time.sleep(1)
    second = other.ask(REWORDED)
    assert (second.reason, second.answer) == ("similar", first.answer)


def test_tenants_are_kept_apart():
    one, other = bots()
    north = stored(one, other, QUESTION)
    south = one.ask(QUESTION, "south")
    assert "fwd=miss" in south.cache and south.answer != north
    assert stored(one, other, QUESTION, "south") == south.answer
    assert other.ask(QUESTION).answer == north
    assert other.ask(QUESTION, "east").reason == "tenant-unknown"


def test_an_edit_of_the_config_map_invalidates_on_both_replicas():
    one, other = bots()
    old = stored(one, other, QUESTION)
    kubectl("patch", "configmap/handbook", "--patch", '{"data": {"passwords": "Call the help desk."}}')
    eventually(lambda: one.ask(QUESTION).answer != old, 10)
    time.sleep(1)
    assert old not in {bot.ask(question).answer for bot in (one, other) for question in (QUESTION, REWORDED)}
    assert stored(one, other, QUESTION) != old


def test_a_job_that_calls_at_once_is_answered_and_finishes():
    _, printed = finished("once", task("job", "python", "bot.py", "north", QUESTION))
    assert Reply(**json.loads(printed)).cache.startswith("likewise")


def test_a_guaranteed_pod_stays_one_and_calls_its_sidecar_over_tls():
    template = task("tls", "python", "bot.py", "north", QUESTION)
    template["metadata"]["annotations"] = {"likewise.dev/tls": "true"}
    template["spec"]["containers"][0]["resources"] = {"limits": {"cpu": "500m", "memory": "256Mi"}}
    # Another user than the sidecar's, who must still be able to read what it trusts.
    template["spec"]["containers"][0]["securityContext"]["runAsUser"] = 1000
    pod, printed = finished("tls", template)
    assert pod["status"]["qosClass"] == "Guaranteed"
    assert pod["spec"]["containers"][0]["env"][0]["value"] == "https://127.0.0.1:8787/openai"
    assert Reply(**json.loads(printed)).cache.startswith("likewise")


def test_five_kills_of_the_worker_in_a_minute_fail_no_new_call():
    template = task("kills", "python", "-c", KILLS_THE_WORKER)
    template["spec"]["shareProcessNamespace"] = True
    pod, printed = finished("kills", template)
    print(printed)
    assert ["; hit" in json.loads(line)["last"] for line in printed.splitlines()] == [True] * 5
    assert [each["restartCount"] for each in pod["status"]["initContainerStatuses"]] == [0]


def test_a_rollout_under_a_quota_completes_with_a_sidecar_in_every_pod():
    kubectl("create", "quota", "cores", "--hard=limits.cpu=4")
    eventually(lambda: get("quota", "cores")["status"].get("used"))
    template = task("fleet", "python", "bot.py")
    (container,) = template["spec"]["containers"]
    container["resources"]["limits"] = {"cpu": "500m"}
    container["readinessProbe"] = {"tcpSocket": {"port": 8000}, "periodSeconds": 2}
    spec = {"replicas": 4, "selector": {"matchLabels": template["metadata"]["labels"]}, "template": template}
    apply({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "fleet"}, "spec": spec})
    kubectl("rollout", "status", "deployment/fleet", "--timeout=3m")
    kubectl("rollout", "restart", "deployment/fleet")
    kubectl("rollout", "status", "deployment/fleet", "--timeout=4m")
    pods = [each["metadata"] for each in get("pods", "--selector=task=fleet")["items"]]
    fleet = [Bot(each["name"]) for each in pods if "deletionTimestamp" not in each]
    assert len(fleet) == 4
    for bot in fleet:
        bot.await_cache()
        assert "; hit" in bot.ask(QUESTION).cache
    kubectl("delete", "deployment/fleet", "quota/cores", "--cascade=foreground")


def test_another_namespace_reads_a_sidecars_metrics_only_with_that_pods_token():
    one, other = (get("pod", bot.pod) for bot in bots())

    def status(path):
        command = ("python", "-c", GETS_THE_STATUS, one["status"]["podIP"], path)
        return int(kubectl("exec", "deployment/likewise-operator", "--", *command, namespace=SYSTEM))

    tokens = [pod["metadata"]["annotations"]["likewise.dev/metrics-token"] for pod in (one, other)]
    assert [status("/metrics"), *(status(f"/metrics?token={each}") for each in tokens)] == [403, 200, 403]


def test_an_app_is_still_answered_three_seconds_after_sigterm():
    template = task("lingerer", "python", "-c", ASKS_WHILE_STOPPING)
    spec = {"selector": {"matchLabels": template["metadata"]["labels"]}, "template": template}
    apply({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "lingerer"}, "spec": spec})
    kubectl("rollout", "status", "deployment/lingerer", "--timeout=2m")
    follow = ["kubectl", "--namespace", SHOP, "logs", "deployment/lingerer", "--container=bot", "--follow"]
    with subprocess.Popen(follow, stdout=subprocess.PIPE, text=True) as log:
        assert log.stdout.readline() == "started\n"
        kubectl("delete", "deployment/lingerer")
        assert Reply(**json.loads(log.stdout.read())).cache.startswith("likewise")


def test_the_sidecars_image_holds_no_model_runtime_and_no_kopf():
    listing = "import pkgutil; print(*(module.name for module in pkgutil.iter_modules()))"
    pod = bots()[0].pod
    modules = set(kubectl("exec", pod, "--container=likewise", "--", "python", "-c", listing).split())
    assert "aiohttp" in modules
    assert not modules & {"onnxruntime", "onnx", "tokenizers", "qdrant_edge", "kopf", "kubernetes"}


def test_an_upgrade_fails_no_request_and_keeps_the_entries():
    one, other = bots()
    answer = stored(one, other, QUESTION)
    changes = "--set=sidecar.resources.limits.memory=600Mi,embedder.podLabels.upgraded=once"
    with ThreadPoolExecutor() as pool:
        upgrade = pool.submit(helm, "upgrade", changes)
        while not upgrade.done():
            reply = other.ask(QUESTION)
            assert reply.answer == answer, reply.cache
            time.sleep(0.5)
        upgrade.result()
    # A replica that is stopping would still inject the old sidecar.
    operators = ("pods", "--selector=likewise.dev/component=operator")
    eventually(lambda: len(get(*operators, namespace=SYSTEM)["items"]) == 2)

    kubectl("rollout", "restart", "deployment/bot")
    for bot in bots():
        (sidecar,) = get("pod", bot.pod)["spec"]["initContainers"]
        assert sidecar["resources"]["limits"]["memory"] == "600Mi"
        bot.await_cache()
        reply = bot.ask(REWORDED)
        assert (reply.reason, reply.answer) == ("similar", answer)


def test_an_uninstall_leaves_the_policy_and_a_working_app_and_nothing_else():
    before = bots()
    run("helm", "uninstall", "likewise", "--namespace", SYSTEM, "--wait", "--timeout=2m")
    kinds = "all,secrets,leases,pvc,networkpolicies,pdb,roles,rolebindings"

    def all_gone():
        left = kubectl("get", kinds, "--output=name", namespace=SYSTEM)
        assert not left, left
        return True

    eventually(all_gone, 120)
    assert not kubectl("get", "mutatingwebhookconfiguration", "likewise", "--ignore-not-found")
    assert get("semanticcachepolicy", "bot")["spec"]["upstreams"]
    for bot in before:
        eventually(lambda bot=bot: bot.ask(QUESTION).reason == "no-policy", 20)
    assert bots() == before

    kubectl("rollout", "restart", "deployment/bot")
    assert [bot.ask(QUESTION).cache for bot in bots()] == [None, None]
