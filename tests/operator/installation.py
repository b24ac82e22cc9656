"""Likewise on a real API server: the chart's CRDs, RBAC and webhook, with each part as a process.

There are no nodes, so this file does the kubelet's and the Service's jobs.
"""

import asyncio
import itertools
import os
import ssl
import subprocess
import threading
from base64 import b64decode
from contextlib import suppress
from functools import partial
from pathlib import Path

import aiohttp
import grpc
import httpx
import yaml
from aiohttp import web
from prometheus_client.parser import text_string_to_metric_families

from likewise.invalidation import Log
from likewise_cli.tour import free_ports
from likewise_protos import control_pb2, control_pb2_grpc
from likewise_protos.channels import OPTIONS
from likewise_store.store import Store
from tests.support.cluster import Cluster
from tests.support.served import LIKEWISE, Caller, eventually

CHART = Path(__file__).parents[2] / "charts" / "likewise"
GROUP = "/apis/likewise.dev/v1alpha1"
WEBHOOK = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/likewise"
KINDS = {"CustomResourceDefinition", "ServiceAccount", "MutatingWebhookConfiguration"}
HTTP = httpx.Client(trust_env=False)


def answers(url):
    try:
        return HTTP.get(url).is_success
    except httpx.TransportError:
        return False


def metric(port, name):
    families = text_string_to_metric_families(HTTP.get(f"http://127.0.0.1:{port}/metrics").text)
    return sum(sample.value for family in families for sample in family.samples if sample.name == name)


class Network:
    """Services, and lines to the API server that can fail."""

    def __init__(self):
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def service(self, ports):
        """Spreads connections over those of `ports()` that listen."""
        turns = itertools.count()

        async def pipe(reader, writer):
            with suppress(OSError):
                while data := await reader.read(65536):
                    writer.write(data)
            writer.close()

        async def connect(reader, writer):
            listed, turn = ports(), next(turns)
            for step in range(len(listed)):
                with suppress(OSError):
                    far = await asyncio.open_connection("127.0.0.1", listed[(turn + step) % len(listed)])
                    await asyncio.gather(pipe(reader, far[1]), pipe(far[0], writer))
                    return
            writer.close()

        return self.run(asyncio.start_server(connect, "127.0.0.1", 0)).sockets[0].getsockname()[1]


class Line:
    """One replica's way to the API server. It can be cut, or swallow what the watches say."""

    def __init__(self, cluster):
        self.is_cut = self.mutes_watches = False
        self._cluster = cluster

    async def open(self):
        tls = ssl.create_default_context(cafile=self._cluster.ca_file)
        self._session = aiohttp.ClientSession(self._cluster.url, connector=aiohttp.TCPConnector(ssl=tls))
        self._runner = web.ServerRunner(
            web.Server(self._relay, handler_cancellation=True), shutdown_timeout=0.1
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    async def close(self):
        await self._runner.cleanup()
        await self._session.close()

    async def _relay(self, request):
        if self.is_cut:
            return web.Response(status=400)  # Which kopf does not retry.
        kept = ("Authorization", "Accept", "Content-Type")
        headers = {name: request.headers[name] for name in kept if name in request.headers}
        body = await request.read() or None
        async with self._session.request(request.method, request.rel_url, headers=headers, data=body) as far:
            near = web.StreamResponse(status=far.status, headers={"Content-Type": far.content_type})
            with suppress(aiohttp.ClientError):
                await near.prepare(request)
                async for data in far.content.iter_any():
                    if self.is_cut:
                        break
                    if not (request.query.get("watch") and self.mutes_watches):
                        await near.write(data)
            return near


class Process:
    def __init__(self, log_file, *arguments, **env):
        self._log_file, self._arguments, self._env = log_file, arguments, env
        self.start()

    def start(self):
        with self._log_file.open("a") as log:
            command = [LIKEWISE, *map(str, self._arguments)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | self._env)

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return self._log_file.read_text()


class Replica(Process):
    def __init__(self, site, name, settings, *, through_line):
        self.name = name
        self.https, self.stream, self.admin = free_ports(3)
        ports = {"host": "127.0.0.1", "https": self.https, "stream": self.stream, "admin": self.admin}
        (config := site.folder / f"{name}.yaml").write_text(yaml.safe_dump({**settings, "ports": ports}))
        kubeconfig = site.cluster.kubeconfig_for("likewise", "likewise-operator").read_text()
        self.line = Line(site.cluster)
        site.network.run(self.line.open())
        if through_line:
            kubeconfig = kubeconfig.replace(site.cluster.url, self.line.url)
        (login := site.folder / f"{name}.conf").write_text(kubeconfig)
        log = site.folder / f"{name}.log"
        super().__init__(log, "operator", "--config", config, KUBECONFIG=str(login), POD_NAME=name)

    def is_ready(self):
        assert self.process.poll() is None, self.log
        return answers(f"http://127.0.0.1:{self.admin}/readyz")

    def metric(self, name):
        return metric(self.admin, f"likewise_operator_{name}")


class Sidecar(Process):
    """Started with the arguments and the CA that the webhook wrote into its pod."""

    def __init__(self, site, pod, replica):
        self.name, namespace = pod["metadata"]["name"], pod["metadata"]["namespace"]
        (container,) = (each for each in pod["spec"]["initContainers"] if each["name"] == "likewise")
        token_file = site.folder / f"{namespace}.{self.name}.token"
        token_file.write_text(site.token(pod))
        port, self.admin, self.grpc = free_ports(3)
        here = [f"--port={port}", f"--admin-port={self.admin}", f"--grpc-port={self.grpc}"]
        here += [f"--token-file={token_file}", "--admin-host=127.0.0.1", "--drain-seconds=0"]
        here += [f"--control=127.0.0.1:{replica.stream}"] if replica else []
        (ca,) = (each["value"] for each in container["env"] if each["name"] == "LIKEWISE_CA")
        super().__init__(token_file.with_suffix(".log"), *container["args"], *here, LIKEWISE_CA=ca)
        self.app = Caller(f"http://127.0.0.1:{port}/openai", "test-key")

    def is_ready(self):
        assert self.process.poll() is None, self.log
        return answers(f"http://127.0.0.1:{self.admin}/readyz")

    def metric(self, name):
        return metric(self.admin, name)

    def ask(self, prompt, **headers):
        return self.app.ask(
            prompt, headers={name.replace("_", "-"): value for name, value in headers.items()}
        )


class Stream:
    """What a sidecar sees of the stream."""

    def __init__(self, site, token, reports=(), replica=0):
        credentials = grpc.ssl_channel_credentials(site.ca_bundle())
        self._channel = grpc.secure_channel(
            f"127.0.0.1:{site.replicas[replica].stream}", credentials, OPTIONS
        )
        self._stub = control_pb2_grpc.ControlStub(self._channel)
        self._metadata = [("authorization", f"Bearer {token}")]
        self.updates = self._stub.Watch(
            iter(reports), metadata=self._metadata, timeout=90, wait_for_ready=True
        )

    def until(self, wanted=lambda snapshot: True):
        return next(
            each.snapshot for each in self.updates if each.HasField("snapshot") and wanted(each.snapshot)
        )

    def invalidate(self, *groups):
        request = control_pb2.InvalidateRequest(selector=[{"marks": marks} for marks in groups])
        return self._stub.Invalidate(request, metadata=self._metadata, timeout=30)

    def record(self, request):
        return self._stub.Record(request, metadata=self._metadata, timeout=60)


class Installation:
    def __init__(self, folder):
        self.folder, self.cluster, self.network = folder, Cluster(), Network()
        self.http = self.cluster.http
        self.replicas, self.parts = [], []

    def start(self, *, replicas=2, through_line=True, **settings):
        self.cluster.start()
        self.http.post("/api/v1/namespaces", json={"metadata": {"name": "likewise"}}).raise_for_status()
        self.https = self.network.service(lambda: [each.https for each in self.replicas])
        stream = self.network.service(lambda: [each.stream for each in self.replicas])
        rendered = self.cluster.helm("template", "likewise", CHART, "--namespace=likewise").stdout
        documents = [each for each in yaml.load_all(rendered, yaml.CSafeLoader) if each]
        self.manifests = [each for each in documents if each["kind"] in KINDS or "Role" in each["kind"]]
        (self.webhook,) = (each for each in self.manifests if each["kind"] == "MutatingWebhookConfiguration")
        self.webhook["webhooks"][0]["clientConfig"] = {"url": f"https://127.0.0.1:{self.https}/inject"}
        self.cluster.apply(*self.manifests)
        eventually(lambda: self.http.get(f"{GROUP}/cacheinvalidations").is_success)

        embedder, index = (f"127.0.0.1:{port}" for port in free_ports(2))
        (chart,) = (
            each["data"]["config.yaml"] for each in documents if "config.yaml" in each.get("data", ())
        )
        settings = yaml.safe_load(chart) | {"embedder": {"address": embedder}, "drain": "1ms", **settings}
        settings["qdrant"] |= {"url": f"https://{index}", "replicas": 1, "shards": 1}
        settings["sidecar"]["control"] = f"127.0.0.1:{stream}"
        self.index_url = settings["qdrant"]["url"]
        for number in range(replicas):
            self.replicas.append(Replica(self, f"operator-{number}", settings, through_line=through_line))
        self.wait_for_replicas()
        credentials = {name: value.decode() for name, value in self.secret("credentials").items()}
        self.api_key = credentials["qdrant-api-key"]
        self._start("embedder", "embedder", embedder, LIKEWISE_EMBEDDER_TOKEN=credentials["embedder-token"])
        data = f"--data-dir={self.folder / 'index'}"
        self._start("index", "qdrant", index, data, LIKEWISE_QDRANT_API_KEY=self.api_key)
        eventually(self.ca_bundle)

    def _start(self, command, part, address, *arguments, **env):
        for name, content in self.secret(f"{part}-tls").items():
            (self.folder / f"{part}.{name}").write_bytes(content)
        tls = [f"--tls-cert={self.folder / part}.tls.crt", f"--tls-key={self.folder / part}.tls.key"]
        log = self.folder / f"{part}.log"
        self.parts.append(Process(log, command, f"--listen={address}", *tls, *arguments, **env))

    def close(self):
        for each in (*self.replicas, *self.parts):
            each.kill()
        for each in self.replicas:
            self.network.run(each.line.close())
        self.cluster.close()

    def wait_for_replicas(self):
        eventually(lambda: all(each.is_ready() for each in self.replicas), 90)

    def leader(self):
        return next((each for each in self.replicas if each.is_ready() and each.metric("leader")), None)

    def secret(self, suffix):
        found = self.http.get(f"/api/v1/namespaces/likewise/secrets/likewise-{suffix}").json()
        return {name: b64decode(value) for name, value in found.get("data", {}).items()}

    def ca_bundle(self):
        return b64decode(self.http.get(WEBHOOK).json()["webhooks"][0]["clientConfig"].get("caBundle", ""))

    def token(self, pod, audience="likewise.dev"):
        bound = {"apiVersion": "v1", "kind": "Pod", "name": pod["metadata"]["name"]}
        return self.cluster.token(pod["metadata"]["namespace"], audiences=[audience], boundObjectRef=bound)

    def patch(self, path, change):
        headers = {"content-type": "application/merge-patch+json"}
        return self.http.patch(path, json=change, headers=headers).raise_for_status().json()

    def index(self, call, key=None):
        async def work():
            ca = (self.folder / "qdrant.ca.crt").read_bytes()
            store = Store.connect(self.index_url, api_key=lambda: key or self.api_key, ca=ca)
            try:
                return await call(store)
            finally:
                await store.close()

        return self.network.run(work())


class Team:
    """One namespace, and what its owners do there."""

    def __init__(self, site, upstream):
        self.site, self.upstream, self.namespace = site, upstream, site.cluster.namespace()
        self.core = f"/api/v1/namespaces/{self.namespace}"
        self.policies = f"{GROUP}/namespaces/{self.namespace}/semanticcachepolicies"
        self.invalidations = f"{GROUP}/namespaces/{self.namespace}/cacheinvalidations"
        self.sidecars = []

    def close(self):
        for each in self.sidecars:
            each.kill()
        self.site.http.delete(self.policies).raise_for_status()

    def create(self, path, name, **fields):
        body = {**fields, "metadata": {"name": name, **fields.get("metadata", {})}}
        response = self.site.http.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def policy(self, name="support", **spec):
        upstreams = [{"name": "openai", "url": self.upstream, "env": ["OPENAI_BASE_URL"]}]
        spec = {
            "selector": {"matchLabels": {"app": "bot"}},
            "upstreams": upstreams,
            "lookupTimeout": "10s",
            "match": {"auditRate": 0},
        } | spec
        self.create(
            self.policies, name, apiVersion="likewise.dev/v1alpha1", kind="SemanticCachePolicy", spec=spec
        )

    def edit(self, name="support", **spec):
        return self.site.patch(f"{self.policies}/{name}", {"spec": spec})["metadata"]["generation"]

    def invalidate(self, name, **spec):
        kind = {"apiVersion": "likewise.dev/v1alpha1", "kind": "CacheInvalidation"}
        self.create(self.invalidations, name, **kind, spec={"policy": "support", **spec})

    def sender(self):
        """Posts CloudEvents as a ServiceAccount that may create invalidations in this namespace."""
        site, within = self.site, f"--namespace={self.namespace}"
        site.cluster.kubectl(
            "create", "role", "sender", "--verb=create", "--resource=cacheinvalidations", within
        )
        account = f"--serviceaccount={self.namespace}:default"
        site.cluster.kubectl("create", "rolebinding", "sender", "--role=sender", account, within)
        token = site.cluster.token(self.namespace, audiences=["likewise.dev"])
        tls = ssl.create_default_context(cadata=site.ca_bundle().decode())

        def post(headers, body=b"", *, to=self, token=token, port=site.https):
            url = f"https://127.0.0.1:{port}/events/{to.namespace}"
            headers = {"authorization": f"Bearer {token}", **headers}
            return httpx.post(url, headers=headers, content=body, verify=tls, trust_env=False, timeout=30)

        return post

    def status(self, name="support"):
        return self.site.http.get(f"{self.policies}/{name}").json().get("status", {})

    def condition(self, kind, name="support"):
        return next((each for each in self.status(name).get("conditions", ()) if each["type"] == kind), {})

    def wait_for(self, reason, name="support", *, kind="Ready", seconds=120):
        eventually(lambda: self.condition(kind, name).get("reason") == reason, seconds)
        return self.condition(kind, name)

    def pod(self, name, query="", **labels):
        spec = {"containers": [{"name": "app", "image": "app"}]}
        return self.create(
            f"{self.core}/pods{query}", name, metadata={"labels": {"app": "bot", **labels}}, spec=spec
        )

    def sidecar(self, name, replica=None, **labels):
        """Through the Service, unless a replica is given."""
        self.sidecars.append(Sidecar(self.site, self.pod(name, **labels), replica))
        return self.sidecars[-1]

    def ready(self):
        self.wait_for("InForce")
        eventually(lambda: all(each.is_ready() for each in self.sidecars), 60)

    def collections(self):
        return [name for name in self.site.index(Store.collections) if f"_{self.namespace}_" in name]

    def stored(self):
        return sum(
            self.site.index(partial(Store.count, collection=each, now=0)) for each in self.collections()
        )

    def log(self, name="support"):
        return Log.decode(self.status(name)["log"])

    def warm(self, sidecar, prompt, **headers):
        """Asks until the answer is served from the cache, and returns it."""
        return eventually(lambda: (answer := sidecar.ask(prompt, **headers)).hit and answer)
