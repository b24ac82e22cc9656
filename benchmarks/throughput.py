"""Exact hits a second with default telemetry, and with OTEL_SDK_DISABLED=true. The target: at most 20% less.

python -m benchmarks.throughput
"""

import asyncio
import json
import os
import re
import statistics
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

import uvloop

from tests.support.provider import Provider
from tests.support.served import Caller, Served, chat

ARMS = {"default": {}, "disabled": {"OTEL_SDK_DISABLED": "true"}}
CONNECTIONS, ROUNDS, SECONDS = 32, 9, 1
QUESTION = "How do I rename a report?"


async def hits(port: int, key: str) -> int:
    body = json.dumps(chat(QUESTION))
    request = (
        f"POST /openai/chat/completions HTTP/1.1\r\nHost: cache\r\nAuthorization: Bearer {key}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    ).encode()
    end = time.perf_counter() + SECONDS

    async def connection() -> int:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        count = 0
        while time.perf_counter() < end:
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"Content-Length: (\d+)", head)
            assert length and b"hit; detail=exact" in head, "not an exact hit"
            await reader.readexactly(int(length[1]))
            count += 1
        writer.close()
        return count

    return sum(await asyncio.gather(*(connection() for _ in range(CONNECTIONS))))


def measure(served: Served, key: str) -> tuple[float, float]:
    """Hits a second, and the sidecar's CPU microseconds for each. A scrape is part of every round."""
    sidecar = served.parts()["sidecar"]
    began, used = time.perf_counter(), sum(sidecar.cpu_times()[:2])
    count = uvloop.run(hits(served.port, key))
    served.samples()
    return count / (time.perf_counter() - began), (sum(sidecar.cpu_times()[:2]) - used) / count * 1e6


def main() -> None:
    provider, key = Provider(), uuid.uuid4().hex
    plain = {name: value for name, value in os.environ.items() if not name.startswith("OTEL_")}
    with ExitStack() as stack:
        caches = {}
        for name, env in ARMS.items():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            caches[name] = stack.enter_context(Served(folder, provider.url, env=plain | env))
            assert not Caller(caches[name].url, key).ask(QUESTION).hit
        rounds = [{name: measure(cache, key) for name, cache in caches.items()} for _ in range(ROUNDS)]
        assert caches["default"].metric("likewise_requests_total", reason="exact"), "telemetry was off"
        assert not caches["disabled"].samples(), "telemetry was on"
        print(f"{'':10}{'hits/s':>9}{'CPU µs/hit':>12}{'resident MiB':>14}")
        for name, cache in caches.items():
            rate, cost = map(statistics.median, zip(*(each[name] for each in rounds), strict=True))
            print(
                f"{name:10}{rate:9.0f}{cost:12.1f}{cache.parts()['sidecar'].memory_info().rss / 2**20:14.0f}"
            )
    ratios = [each["default"][0] / each["disabled"][0] for each in rounds]
    ratio = statistics.median(ratios)
    print(f"default / disabled: {ratio:.2f} (rounds from {min(ratios):.2f} to {max(ratios):.2f})")
    sys.exit(ratio < 0.8)


if __name__ == "__main__":
    main()
