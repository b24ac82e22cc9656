"""What the drill breaks: an installation on a real API server, and `likewise serve`."""

import errno
import os
import subprocess
from contextlib import contextmanager, suppress

import psutil

from benchmarks.faults.load import QUIET_TENANT, TENANTS, TTL_SECONDS
from likewise_operator.injection import SidecarConfig
from likewise_operator.injection.sizing import amount
from tests.operator.installation import Installation, Team
from tests.support.served import Caller, Served, eventually

DISK_BYTES = 2 << 30
KEY = "one-key-for-every-tenant"


def policy(upstream, lookup_timeout):
    origin = upstream.url.removesuffix("/v1")
    return {
        "upstreams": [
            {"name": "openai", "url": upstream.url, "env": ["OPENAI_BASE_URL"]},
            {"name": "anthropic", "api": "Anthropic", "url": origin, "env": ["ANTHROPIC_BASE_URL"]},
            {"name": "gemini", "api": "Gemini", "url": origin, "env": ["GOOGLE_GEMINI_BASE_URL"]},
        ],
        "tenant": {"from": "Header", "key": "x-tenant", "allowed": [*TENANTS, QUIET_TENANT]},
        "ttl": f"{TTL_SECONDS}s",
        "rules": [{"name": "lasting", "when": {"model": "lasting"}, "ttl": "1h"}],
        "lookupTimeout": lookup_timeout,
        # No two stamped answers agree, so audits would stop all hits by meaning.
        "match": {"auditRate": 0},
    }


class Skipped(Exception):
    pass


class Disk:
    """A small ext4 of its own at `path`. Where none can be mounted, `path` is a plain folder."""

    def __init__(self, path, stack):
        self._path, self._trouble = path, None
        path.mkdir(parents=True)
        image = path.with_suffix(".ext4")
        with image.open("wb") as file:
            file.truncate(DISK_BYTES)
        try:
            for command in (["mkfs.ext4", "-qm0", image], ["mount", "-oloop", image, path]):
                subprocess.run(command, check=True, capture_output=True, text=True)
            stack.callback(subprocess.run, ["umount", "--lazy", path])
        except (OSError, subprocess.CalledProcessError) as error:
            self._trouble = " ".join(str(getattr(error, "stderr", error)).split())

    @contextmanager
    def full(self):
        if self._trouble:
            raise Skipped(f"it needs root, to mount a small disk of its own ({self._trouble})")
        with (ballast := self._path / "ballast").open("wb") as file:

            def top_up():
                for step in (1 << 24, 1 << 18, 1 << 12):
                    try:
                        while True:
                            os.posix_fallocate(file.fileno(), os.fstat(file.fileno()).st_size, step)
                    except OSError as error:
                        assert error.errno == errno.ENOSPC, error

            try:
                top_up()
                yield top_up
            finally:
                ballast.unlink()


class ClusterRig:
    """Two operators, two sidecars, the embedder and the index. The drill restarts them, at once."""

    def __init__(self, folder, upstream, spec, stack):
        self.upstream, self.disk = upstream, Disk(folder / "index", stack)
        self.site = Installation(folder)
        stack.callback(self.site.close)
        self.site.start(through_line=False, sweepEvery="5s")
        self.team = Team(self.site, upstream.url)
        stack.callback(lambda: [each.kill() for each in self.team.sidecars])
        self.team.policy(**spec)
        self.team.wait_for("InForce")
        sidecars = [self.team.sidecar(name) for name in ("first", "second")]
        self.team.ready()
        self.apps = [Caller(each.app.url, KEY) for each in sidecars]
        self.grpc_ports = [each.grpc for each in sidecars]
        self.memory_limit = int(amount(SidecarConfig().resources["limits"]["memory"]))

    def parts(self, name):
        embedder, index = self.site.parts
        if name == "leader":
            return [eventually(self.site.leader)]
        known = {"embedder": [embedder], "index": [index], "operator": self.site.replicas}
        # The first sidecar carries the long stream.
        return {**known, "sidecar": self.team.sidecars[1:]}[name]

    def processes(self, name):
        started = [psutil.Process(each.process.pid) for each in self.parts(name)]
        return started[0].children() if name == "sidecar" else started

    @contextmanager
    def killed(self, name):
        # A sidecar restarts its own worker.
        parts = [] if name == "sidecar" else self.parts(name)
        for each in parts or self.processes(name):
            each.kill()
        yield
        for each in parts:
            each.start()

    @contextmanager
    def all_killed(self):
        ours = (*self.site.replicas, *self.site.parts, *self.team.sidecars)
        for each in (*(each.process for each in ours), *self.site.cluster._processes.values()):
            each.kill()
            each.wait()
        yield
        for each in (*ours, self.site.cluster):
            each.start()

    def is_ready(self):
        return all(each.is_ready() for each in (*self.site.replicas, *self.team.sidecars))


class MachineRig:
    """`likewise serve`, which restarts its own parts."""

    def __init__(self, folder, upstream, spec, stack):
        self.upstream, self.disk = upstream, Disk(folder / "data", stack)
        self.served = stack.enter_context(Served(folder, upstream.url, "--sweep-seconds=5", **spec))
        self.apps, self.grpc_ports = [Caller(self.served.url, KEY)], [self.served.grpc_port]
        self.is_ready = self.served.is_ready

    def processes(self, name):
        return [self.served.parts()[name]]

    @contextmanager
    def killed(self, name):
        self.served.parts()[name].kill()
        yield

    @contextmanager
    def all_killed(self):
        parts = self.served.parts().values()
        for each in (self.served.process, *parts):
            with suppress(psutil.NoSuchProcess):
                each.kill()
        self.served.process.wait()
        yield
        self.served.__enter__()
