"""Starts what a benchmark needs, each on its core, and holds its figures against their targets."""

import argparse
import asyncio
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NoReturn

import httpx
import psutil
import uvloop
import yaml

from benchmarks.rig.inputs import APIS, FRESH, Inputs, Topic
from benchmarks.rig.load import Reply, drive, reasons
from likewise.policy import Match
from likewise_cli.tour import free_ports
from tests.support.served import Served, eventually

ROOT = Path(__file__).parents[2]
KEPT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "likewise-benchmarks"
_CORES = sorted(os.sched_getaffinity(0))
LOAD_CORE, SERVER_CORE, BOTH_CORES = {_CORES[0]}, {_CORES[-1]}, {_CORES[0], _CORES[-1]}

INSTALLED = {
    name: value for name, value in os.environ.items() if not name.startswith(("OTEL_", "PYTHONDONTWRITE"))
} | {"PYTHONPYCACHEPREFIX": str(KEPT / "bytecode")}
"""An installed wheel and the images have bytecode. Here a first start leaves it, outside the checkout."""


@contextmanager
def on(cores: Collection[int]) -> Iterator[None]:
    """Moves this thread for a while. Processes and threads that it starts meanwhile stay there."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def family(pid: int) -> list[psutil.Process]:
    return [parent := psutil.Process(pid), *parent.children(recursive=True)]


@contextmanager
def spread(served: Served) -> Iterator[None]:
    """Gives a cache that has one core both, for work that is not timed."""

    def move(cores: Collection[int]) -> None:
        for thread in (thread for process in family(served.process.pid) for thread in process.threads()):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread.id, cores)

    move(BOTH_CORES)
    try:
        yield
    finally:
        move(SERVER_CORE)


@contextmanager
def without_candidates(served: Served) -> Iterator[None]:
    """Meanwhile no entry is near enough to be verified, or to be replaced by `no-cache`."""
    spec = yaml.safe_load(served.policy_file.read_text())["spec"]
    served.apply(**{**spec, "match": {**spec["match"], "minSimilarity": 1}})
    try:
        yield
    finally:
        served.apply(**spec)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass(frozen=True)
class Server:
    port: int
    process: subprocess.Popen[bytes]


@dataclass(frozen=True)
class Burst:
    replies: list[Reply]
    seconds: float
    cpu_seconds: float
    """Of the server, with its children."""
    upstream_calls: int

    @property
    def rate(self) -> float:
        return len(self.replies) / self.seconds

    @property
    def busy(self) -> float:
        return self.cpu_seconds / self.seconds


class Stage(ExitStack):
    """The load and the stand-in share one core, and what is measured has the other."""

    def __enter__(self) -> "Stage":
        assert len(BOTH_CORES) == 2, "the benchmarks need two cores"
        self.inputs, self.missed = Inputs(), []
        self.enter_context(on(LOAD_CORE))
        self.standin = self.start([sys.executable, "-m", "benchmarks.rig.standin"], LOAD_CORE)
        self.upstream = f"http://127.0.0.1:{self.standin.port}"
        self._counts = self.enter_context(httpx.Client(base_url=self.upstream, trust_env=False))
        print(f"nonce {self.inputs.nonce}")
        return self

    def folder(self) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory(prefix="likewise-benchmark-")))

    def start(
        self, command: Sequence[object], cores: Collection[int], env: dict[str, str] = INSTALLED
    ) -> Server:
        """The command gets a free port as its last argument, and must listen there."""
        [port], log = free_ports(1), self.folder() / "log"
        with on(cores), log.open("w") as file:
            process = subprocess.Popen(
                list(map(str, [*command, port])), env=env, cwd=ROOT, stdout=file, stderr=file
            )
        self.callback(process.wait)
        self.callback(process.kill)
        eventually(lambda: process.poll() is not None or is_listening(port), 280)
        assert process.poll() is None, log.read_text()
        return Server(port, process)

    def likewise(self, cores: Collection[int] = SERVER_CORE, env: dict[str, str] = INSTALLED) -> Served:
        """`likewise serve` with default settings, which `Served` would otherwise ease for tests."""
        upstreams = [{"name": api.lower(), "api": api, "url": self.upstream} for api in set(APIS.values())]
        defaults = {"lookupTimeout": None, "match": {"auditRate": Match().audit_rate}}
        with on(cores):
            served = Served(self.folder(), None, "--device=cpu", env=env, upstreams=upstreams, **defaults)
            return self.enter_context(served)

    @cached_property
    def cache(self) -> Served:
        """The one that a benchmark's parts share, on one core."""
        return self.likewise()

    def drop_cache(self) -> None:
        """So that what one part did to its memory is not put down to the next."""
        self.__dict__.pop("cache").__exit__()

    def count(self, what: str = "calls") -> int:
        return self._counts.get(f"/{what}").json()

    async def burst(self, server: Server | Served, *load: object, **options: float) -> Burst:
        """Takes the arguments of `drive`."""
        processes, calls = family(server.process.pid), self.count()
        used, began = cpu_seconds(processes), time.perf_counter()
        replies = await drive(server.port, *load, **options)
        took = time.perf_counter() - began
        return Burst(replies, took, cpu_seconds(processes) - used, self.count() - calls)

    async def fill(self, served: Served, topics: Sequence[Topic]) -> None:
        """Stores each question with its vector, in one context."""
        requests = (self.inputs.request(each.question, each.number, headers=FRESH) for each in topics)
        written = served.metric("likewise_entries_written_total")
        with without_candidates(served):
            while batch := list(islice(requests, 500)):
                assert reasons(await drive(served.port, batch, 4)) == {"no-cache": len(batch)}
                written += len(batch)
                while served.metric("likewise_entries_written_total") < written:
                    assert not served.metric("likewise_entries_dropped_total"), "entries were dropped"
                    await asyncio.sleep(0.2)

    def target(
        self, name: str, figure: float, *, least: float | None = None, most: float | None = None
    ) -> None:
        met = figure >= least if most is None else figure <= most
        wanted = f"≥ {least:.3g}" if most is None else f"≤ {most:.3g}"
        print(f"{name:72}{figure:9.3f}  {wanted:9}{'met' if met else 'MISSED'}")
        if not met:
            self.missed.append(name)


def cpu_seconds(processes: Sequence[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def model_work(served: Served) -> dict[str, float]:
    """The texts or pairs that each model has run so far."""
    work: dict[str, float] = {}
    for sample in served.samples("/metrics/embedder"):
        if sample.name == "likewise_embedder_batch_size_sum":
            work[sample.labels["model"]] = work.get(sample.labels["model"], 0) + sample.value
    return work


def run(about: str, *parts: Callable[[Stage], Awaitable[None]], **counts: int) -> NoReturn:
    """Runs the parts that the command line names, or all. Each of `counts` is an option and its default."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=", ".join(named))
    for name, default in counts.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default: {default}")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(named):
        parser.error(f"no such part: {', '.join(unknown)}")
    with Stage() as stage:
        stage.options = options
        for name in options.parts or named:
            uvloop.run(named[name](stage))
        assert not stage.count("strays"), "a peer tried to reach another host"
    sys.exit(f"Missed: {'; '.join(stage.missed)}" if stage.missed else 0)
