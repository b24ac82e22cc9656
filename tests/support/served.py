"""A real `likewise serve`, driven as its users drive it."""

import json
import subprocess
import sys
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import grpc
import httpx
import openai
import psutil
import yaml
from prometheus_client.parser import text_string_to_metric_families

from likewise_cli.tour import free_ports
from likewise_protos.cache_pb2 import ReportRequest
from likewise_protos.cache_pb2_grpc import CacheStub

LIKEWISE = str(Path(sys.executable).with_name("likewise"))
LEDGER = ("likewise_tokens_", "likewise_usage_")


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.02)
    return result


def likewise(*arguments, **options):
    return subprocess.run(
        [LIKEWISE, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options
    )


def reason_of(response):
    return response.headers["cache-status"].rpartition("detail=")[2]


@dataclass
class Answer:
    reason: str
    text: str
    headers: dict
    reply: object
    """The SDK's completion, or its chunks."""

    @property
    def hit(self):
        return "; hit" in self.headers["cache-status"]


class Caller:
    """The official client, by default with a key that no other test has, and so with entries of its own."""

    def __init__(self, url, key=None):
        self.url = url
        self.key = key or f"test-key-{uuid.uuid4().hex}"
        self.sdk = openai.OpenAI(base_url=url, api_key=self.key, max_retries=0, timeout=60)

    def ask(self, prompt, *, system=None, headers=None, model="stand-in", **options):
        messages = prompt if isinstance(prompt, list) else [{"role": "user", "content": prompt}]
        messages = [{"role": "system", "content": system}, *messages] if system else messages
        raw = self.sdk.chat.completions.with_raw_response.create(
            model=model, messages=messages, extra_headers=headers, **options
        )
        if options.get("stream"):
            reply = list(raw.parse())
            text = "".join(each.choices[0].delta.content or "" for each in reply if each.choices)
        else:
            reply = raw.parse()
            text = reply.choices[0].message.content
        return Answer(reason_of(raw), text, raw.headers, reply)

    def post(self, *, path="/chat/completions", headers=None, **options):
        headers = {"authorization": f"Bearer {self.key}", **(headers or {})}
        return httpx.post(self.url + path, headers=headers, timeout=60, **options)


def chat(prompt, **fields):
    return {"model": "stand-in", "messages": [{"role": "user", "content": prompt}], **fields}


class Served:
    def __init__(self, folder, upstream, *arguments, env=None, **spec):
        self.folder, self.upstream, self.arguments, self.env = folder, upstream, arguments, env
        self.port, self.admin_port, self.grpc_port = free_ports(3)
        self.url = f"http://127.0.0.1:{self.port}/openai"
        self.policy_file, self.log_file = folder / "policy.yaml", folder / "serve.log"
        self._admin = httpx.Client(base_url=f"http://127.0.0.1:{self.admin_port}")
        self._spec = None
        self._write(spec)

    def __enter__(self):
        ports = [f"--port={self.port}", f"--admin-port={self.admin_port}", f"--grpc-port={self.grpc_port}"]
        files = [f"--policy={self.policy_file}", f"--data-dir={self.folder / 'data'}"]
        with self.log_file.open("a") as log:
            command = [LIKEWISE, "serve", *ports, *files, *self.arguments]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self.env)
        try:
            eventually(self.is_ready, 280)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(60)

    def is_ready(self):
        assert self.process.poll() is None, self.log
        try:
            return self._admin.get("/readyz").is_success
        except httpx.TransportError:
            return False

    @property
    def log(self):
        return self.log_file.read_text()

    def errors(self, part):
        lines = (
            json.loads(line)
            for line in self.log.splitlines(keepends=True)
            if line.startswith('{"time"') and line.endswith("}\n")
        )
        return [line for line in lines if (line["level"], line["part"]) == ("ERROR", part)]

    def _write(self, spec):
        # Tests of what is served must not hang on how busy the machine is; the deadline has tests of its own.
        spec = {"upstreams": [{"name": "openai", "url": self.upstream}], "lookupTimeout": "10s", **spec}
        # Nor on chance: audits are off unless a test asks for them.
        spec["match"] = {"auditRate": 0, **spec.get("match", {})}
        changed, self._spec = spec != self._spec, spec
        manifest = {"apiVersion": "likewise.dev/v1alpha1", "kind": "SemanticCachePolicy", "spec": spec}
        self.policy_file.write_text(yaml.safe_dump({**manifest, "metadata": {"name": "support"}}))
        return changed

    def apply(self, **spec):
        generation = self.metric("likewise_policy_generation")
        if self._write(spec):
            eventually(lambda: self.metric("likewise_policy_generation") > generation and self.is_ready())

    def samples(self, path="/metrics"):
        families = text_string_to_metric_families(self._admin.get(path).raise_for_status().text)
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        samples = [each for each in self.samples() if each.name == name]
        # The ledger has no series for what has not happened yet.
        assert samples or name.startswith(LEDGER), f"{name} is not exported"
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def report(self):
        with grpc.insecure_channel(f"127.0.0.1:{self.grpc_port}") as channel:
            return json.loads(CacheStub(channel).Report(ReportRequest()).json)

    def run(self, *arguments):
        return likewise(*arguments, f"--grpc-port={self.grpc_port}")

    def parts(self):
        return {
            child.cmdline()[4]: child
            for child in psutil.Process(self.process.pid).children()
            if child.cmdline()
        }

    def address(self, part):
        command = self.parts()[part].cmdline()
        return command[command.index("--listen") + 1]
