"""Times exact hits before and after a flood of invalidations of other tags and end users.

python -m benchmarks.invalidations [--count 100000] [--cluster]

Each invalidation is one call of the sidecar's gRPC API. A second sidecar, whose policy has none, is timed in
turn with the first, so that the machine's own changes of speed cancel out.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.rig.load import drive, post, reasons
from likewise_client import AsyncClient
from tests.faults.flood import QUESTION, of_others
from tests.operator.installation import Installation, Team
from tests.support.provider import Provider
from tests.support.served import Served, chat

CALLERS, ROUNDS = 64, 40
REQUESTS = [
    post("/openai/chat/completions", chat(QUESTION, user=f"kept-{n}"), {"Likewise-Tags": "kept"})
    for n in range(50)
]


def on_one_machine(stack: ExitStack, folder: Path, upstream: str) -> tuple[list[int], int]:
    """The ports of two proxies, and that of the first one's API."""
    folders = [Path(tempfile.mkdtemp(dir=folder)) for _ in range(2)]
    caches = [stack.enter_context(Served(each, upstream)) for each in folders]
    return [each.port for each in caches], caches[0].grpc_port


def in_a_cluster(stack: ExitStack, folder: Path, upstream: str) -> tuple[list[int], int]:
    stack.callback((site := Installation(folder)).close)
    site.start(through_line=False)
    sidecars = []
    for team in (Team(site, upstream), Team(site, upstream)):
        stack.callback(team.close)
        team.policy()
        sidecars.append(team.sidecar("bot"))
        team.ready()
    return [urlsplit(each.app.url).port for each in sidecars], sidecars[0].grpc


async def relative_time(ports: Sequence[int]) -> float:
    """Of the first sidecar's exact hits to the second's."""
    ratios = []
    for _ in range(ROUNDS):
        bursts = [await drive(port, REQUESTS * 4) for port in ports]
        assert all(reasons(each).keys() == {"exact"} for each in bursts), "an entry was lost"
        flooded, quiet = (statistics.median(reply.last for reply in each) for each in bursts)
        ratios.append(flooded / quiet)
    return statistics.median(ratios)


async def measure(ports: Sequence[int], grpc_port: int, count: int) -> None:
    for port in ports:
        await drive(port, REQUESTS * 2)
    before = await relative_time(ports)
    waiting, began = iter(of_others(0, count)), time.perf_counter()
    async with AsyncClient("", f"127.0.0.1:{grpc_port}") as client:

        async def call() -> None:
            for selector in waiting:
                assert not await client.invalidate(**selector)

        await asyncio.gather(*(call() for _ in range(CALLERS)))
    print(f"{count:,} invalidations, {count / (time.perf_counter() - began):,.0f} a second")
    ratio = await relative_time(ports) / before
    print(f"All {len(REQUESTS)} other entries hit. An exact hit takes {ratio:.2f} times as long as before")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--cluster", action="store_true")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="likewise-")))
        stack.callback((provider := Provider()).close)
        start = in_a_cluster if options.cluster else on_one_machine
        asyncio.run(measure(*start(stack, folder, provider.url), options.count))


if __name__ == "__main__":
    main()
