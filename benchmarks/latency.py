"""Times an exact hit, a verified hit and a miss through `likewise serve`, with audits off.

make bench
"""

import http.client
import itertools
import json
import random
import statistics
import tempfile
import time
import uuid
from collections import defaultdict
from pathlib import Path

from tests.support.provider import Provider
from tests.support.served import Served

EXACT_ROUNDS = 5000
ACTIONS = ("rename", "export", "archive", "share", "print", "duplicate", "restore", "schedule")
THINGS = ("report", "playlist", "invoice", "workspace", "calendar", "dashboard", "recipe", "contact list")
PLACES = ("", " from my phone", " in the desktop app")


class Client:
    """One kept-alive connection, so that the figures are the cache's and not an SDK's."""

    def __init__(self, port: int, path: str, nonce: str) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port)
        self._path = f"{path}/chat/completions"
        self._headers = {"Authorization": f"Bearer {nonce}", "Content-Type": "application/json"}

    def ask(self, question: str, **fields: object) -> tuple[str, float]:
        """The reason, and the seconds until the first byte of the body."""
        body = json.dumps(
            {"model": "stand-in", "messages": [{"role": "user", "content": question}], **fields}
        )
        began = time.perf_counter()
        self._connection.request("POST", self._path, body.encode(), self._headers)
        response = self._connection.getresponse()
        self.body = response.read(1)
        took = time.perf_counter() - began
        self.body += response.read()
        assert response.status == 200
        return response.getheader("Cache-Status", "direct").rpartition("detail=")[2], took


def measure(served: Served, provider: Provider) -> dict[str, list[float]]:
    nonce = uuid.uuid4().hex
    cache, direct = Client(served.port, "/openai", nonce), Client(provider.port, "/v1", nonce)
    topics = [
        f"{action} a {thing}{place}" for action, thing, place in itertools.product(ACTIONS, THINGS, PLACES)
    ]
    random.shuffle(topics)
    times: dict[str, list[float]] = defaultdict(list)

    def arm(name: str, client: Client, question: str, *wanted: str, **fields: object) -> None:
        reason, took = client.ask(question, **fields)
        if reason in wanted:
            times[name].append(took)

    misses = ("no-candidate", "guard", "not-entailed")
    for topic in topics:
        arm("stand-in alone", direct, f"How do I {topic}?", "direct")
        arm("miss", cache, f"How do I {topic}?", *misses)
    for topic in topics:
        arm("verified hit", cache, f"What is the way to {topic}?", "similar")
        arm("the same rewording again", cache, f"What is the way to {topic}?", "similar")
    for topic in itertools.islice(itertools.cycle(topics), EXACT_ROUNDS):
        arm("exact hit", cache, f"How do I {topic}?", "exact")
        arm("exact hit, streamed", cache, f"How do I {topic}?", "exact", stream=True)
    for topic in topics:
        question = f"Can I {topic} right now?"
        arm("bypassed", cache, question, "time-sensitive")
        arm("first streamed byte, stand-in alone", direct, question, "direct", stream=True)
        arm("first streamed byte, bypassed", cache, question, "time-sensitive", stream=True)
    assert len(times) == 9 and all(len(each) >= len(topics) / 2 for each in times.values()), (
        "an arm did not run"
    )
    return times


def main() -> None:
    provider = Provider()
    with (
        tempfile.TemporaryDirectory() as folder,
        Served(Path(folder), provider.url, lookupTimeout=None) as served,
    ):
        times = measure(served, provider)
    print(f"{'':38}{'requests':>9}{'median ms':>11}{'p99 ms':>9}")
    for name, each in times.items():
        p99 = statistics.quantiles(each, n=100, method="inclusive")[-1]
        print(f"{name:38}{len(each):9}{statistics.median(each) * 1000:11.2f}{p99 * 1000:9.2f}")


if __name__ == "__main__":
    main()
