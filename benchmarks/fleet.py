"""Times a policy edit on its way to many simulated sidecars, through a real API server and one operator.

python -m benchmarks.fleet [--sidecars 1000] [--edits 20]

Each sidecar has its own pod, token and TLS connection, and reports as a real one does. A time runs from
just before the edit is sent to the API server until the sidecar has it.
"""

import argparse
import asyncio
import contextlib
import resource
import statistics
import tempfile
import time
import uuid
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import psutil
import uvloop

from likewise_protos import control_pb2, control_pb2_grpc
from likewise_sidecar.link import REPORT_SECONDS
from tests.operator.installation import Installation, Team

IDLE_SECONDS = 10


class Simulated:
    def __init__(self, address: str, ca: bytes, token: str) -> None:
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        self._channel = grpc.aio.secure_channel(address, grpc.ssl_channel_credentials(ca), options)
        self._metadata = [("authorization", f"Bearer {token}")]
        self._updated = asyncio.Event()
        self.snapshot = control_pb2.Snapshot()
        self.received_at = self.heard_at = self.longest_silence = 0.0

    async def run(self) -> None:
        async with self._channel:
            stub = control_pb2_grpc.ControlStub(self._channel)
            async for update in stub.Watch(self._reports(), metadata=self._metadata, wait_for_ready=True):
                now = time.perf_counter()
                self.longest_silence = max(self.longest_silence, now - (self.heard_at or now))
                self.heard_at = now
                if update.snapshot.generation > self.snapshot.generation:
                    self.snapshot, self.received_at = update.snapshot, now
                    self._updated.set()

    async def _reports(self) -> AsyncIterator[control_pb2.Report]:
        while True:
            self._updated.clear()
            yield control_pb2.Report(generation=self.snapshot.generation, outcomes={"exact": 1})
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(REPORT_SECONDS):
                    await self._updated.wait()


async def measure(site: Installation, team: Team, tokens: list[str], edits: int) -> None:
    (replica,), ca = site.replicas, site.ca_bundle()
    operator = psutil.Process(replica.process.pid)
    fleet = [Simulated(f"127.0.0.1:{replica.stream}", ca, token) for token in tokens]
    began = time.perf_counter()
    streams = [asyncio.create_task(each.run()) for each in fleet]

    async def reached(generation: int) -> None:
        async with asyncio.timeout(120):
            while any(each.snapshot.generation < generation for each in fleet):
                ended = [each.exception() for each in streams if each.done()]
                assert not ended, f"{ended[0]}\nThe operator ({replica.process.poll()}):\n{replica.log}"
                await asyncio.sleep(0.1)

    await reached(1)
    print(f"{len(fleet)} sidecars connected at once in {time.perf_counter() - began:.1f} s")
    assert sum(each.laddr.port == replica.stream for each in operator.net_connections()) > len(fleet)
    operator.cpu_percent()
    await asyncio.sleep(IDLE_SECONDS)
    print(f"between edits: {operator.cpu_percent():.0f}% of a core, {operator.memory_info().rss >> 20} MiB")

    times, writes, worst = [], [], 0.0
    for _ in range(edits):
        nonce, began = uuid.uuid4().hex, time.perf_counter()
        generation = await asyncio.to_thread(team.edit, bypass={"patterns": [nonce]})
        writes.append(time.perf_counter() - began)
        await reached(generation)
        assert all(nonce in each.snapshot.spec for each in fleet)
        times += (took := [each.received_at - began for each in fleet])
        worst = max(worst, statistics.quantiles(took, n=100)[98])
        await asyncio.sleep(1.3)
    await asyncio.sleep(2)
    assert team.status()["sidecars"] == {"connected": len(fleet), "current": len(fleet)}
    cuts = statistics.quantiles(times, n=100)
    print(f"{edits} edits: median {cuts[49] * 1000:.0f} ms, 99% {cuts[98] * 1000:.0f} ms")
    print(f"99% in the slowest edit: {worst * 1000:.0f} ms; within a second: {worst < 1}")
    print(f"the API server's write alone: median {statistics.median(writes) * 1000:.0f} ms")
    print(f"longest silence on a stream: {max(each.longest_silence for each in fleet):.1f} s")
    for each in streams:
        each.cancel()
    await asyncio.wait(streams)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--sidecars", type=int, default=1000)
    parser.add_argument("--edits", type=int, default=20)
    options = parser.parse_args()
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(Installation(Path(folder))) as site:
        site.start(replicas=1, through_line=False)
        team = Team(site, "http://provider.invalid/v1")
        team.policy()
        team.ready()
        began = time.perf_counter()
        with ThreadPoolExecutor(8) as pool:
            tokens = list(pool.map(lambda n: site.token(team.pod(f"bot-{n}")), range(options.sidecars)))
        print(f"pods injected and given tokens in {time.perf_counter() - began:.1f} s")
        uvloop.run(measure(site, team, tokens, options.edits))


if __name__ == "__main__":
    main()
