"""Times `likewise embedder` over gRPC on loopback, and sentence-transformers in process, in one run.

    python -m benchmarks.embedder TEXTS --peer PYTHON [--device cuda] [--model NAME] [--verifier NAME]

TEXTS is a JSON Lines file with a `text` field, such as Banking77. PYTHON has sentence-transformers. With
folders for the models, nothing needs the network. The exit status is 1 if a target is missed.
"""

import argparse
import asyncio
import json
import os
import random
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import grpc
import numpy as np
import uvloop

from likewise_embedder.cpu import usable_cores
from likewise_protos import embedder_pb2 as pb
from likewise_protos.channels import OPTIONS
from likewise_protos.embedder_pb2_grpc import EmbedderStub
from likewise_sidecar.embedder_client import EmbedderClient

Pair = tuple[str, str]

# gRPC delivers events late to the loop that asked for them, so every arm uses the same one.
LOOP = uvloop.new_event_loop()


class Caller:
    """A blocking client on a connection of its own. It checks that each reply answers all of its request."""

    def __init__(self, address: str) -> None:
        options = [("grpc.max_receive_message_length", -1), ("grpc.use_local_subchannel_pool", 1)]
        self.stub = EmbedderStub(grpc.insecure_channel(address, [*OPTIONS, *options]))

    def embed(self, texts: Sequence[str]) -> Any:
        reply = self.stub.Embed(pb.EmbedRequest(texts=texts))
        vectors = np.frombuffer(reply.vectors, "<f4").reshape(len(texts), -1)
        assert not reply.too_long and abs(vectors[-1] @ vectors[-1] - 1) < 1e-3
        return vectors

    def entail(self, pairs: Sequence[Pair]) -> Any:
        premises, hypotheses = zip(*pairs, strict=True)
        reply = self.stub.Entail(pb.EntailRequest(premises=premises, hypotheses=hypotheses))
        assert not reply.too_long and len(reply.probabilities) == len(pairs)
        return reply.probabilities


@contextmanager
def embedder(arguments: argparse.Namespace) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    options = [f"--{name}={getattr(arguments, name)}" for name in ("model", "verifier", "device")]
    command = [sys.executable, "-m", "likewise_cli", "embedder", f"--listen={address}", *options]
    with subprocess.Popen(command) as server:
        try:
            while True:
                try:
                    Caller(address).stub.Describe(pb.DescribeRequest())
                    break
                except grpc.RpcError:
                    if server.poll() is not None:
                        sys.exit("The embedder did not start.")
                    time.sleep(0.1)
            yield address
        finally:
            server.terminate()


def mixed_texts(caller: Caller, short: list[str], count: int, chance: random.Random) -> list[str]:
    """Joins 1, 1, 1, 2, 4 or 16 short texts, less any that would take it past the model's window."""
    parts = [chance.choices(short, k=chance.choice((1, 1, 1, 2, 4, 16))) for _ in range(count)]
    doubtful = parts
    while doubtful:
        some, doubtful = doubtful[:2048], doubtful[2048:]
        for index in caller.stub.Embed(pb.EmbedRequest(texts=map(" ".join, some))).too_long:
            some[index].pop()
            doubtful.append(some[index])
    return list(map(" ".join, parts))


def rate(address: str, method: str, items: list[Any], size: int, callers: int, seconds: float) -> float:
    """Items a second, from callers that each send their next batch as soon as the last is answered."""
    stream = cycle(items)
    batches = [list(islice(stream, size)) for _ in range(32)]
    lock, source = threading.Lock(), cycle(batches)

    def keep_calling(call: Callable[[Any], Any]) -> int:
        done = 0
        while time.perf_counter() - start < seconds:
            with lock:
                batch = next(source)
            done += len(call(batch))
        return done

    calls = [getattr(Caller(address), method) for _ in range(callers)]
    start = time.perf_counter()
    with ThreadPoolExecutor(callers) as threads:
        return sum(threads.map(keep_calling, calls)) / (time.perf_counter() - start)


def milliseconds(call: Callable[[Any], Any], requests: Iterable[Any]) -> list[float]:
    times = []
    for request in requests:
        start = time.perf_counter()
        call(request)
        times.append(1000 * (time.perf_counter() - start))
    return times


async def lookups(
    address: str, method: str, requests: list[Any], callers: int, seconds: float
) -> list[float]:
    """The milliseconds that each call took through the sidecar's own client."""
    client, source, times = EmbedderClient(address), cycle(requests), []
    call = getattr(client, method)

    async def keep_calling(until: float) -> None:
        while (start := time.perf_counter()) < until:
            assert await call(next(source))
            times.append(1000 * (time.perf_counter() - start))

    await call(next(source))
    await asyncio.gather(*(keep_calling(time.perf_counter() + seconds) for _ in range(callers)))
    await client.close()
    return times


def measure(address: str, job: dict[str, Any], seconds: float, chance: random.Random) -> dict[str, Any]:
    caller, gpu = Caller(address), job["device"] == "cuda"
    short, mixed, pairs = job["short"], job["mixed"], job["pairs"]
    size, callers, lone = (1024, 8, 1000) if gpu else (64, job["cores"], 100)
    both_ways = [pairs[start : start + 2] for start in range(0, len(pairs), 2)]
    found: dict[str, Any] = {}
    if gpu:
        shapes = [chance.sample(chance.choice((short, mixed)), chance.randint(1, 256)) for _ in range(500)]
        found["new shapes"] = np.percentile(milliseconds(caller.embed, shapes), 99)
    found |= {
        "vectors": np.concatenate(
            [
                caller.embed(job["checked_texts"][:-16]),
                *(caller.embed([t]) for t in job["checked_texts"][-16:]),
            ]
        ),
        "entailments": np.array(caller.entail(job["checked_pairs"])),
        "one text": np.median(LOOP.run_until_complete(lookups(address, "embed", short, 1, seconds))),
        "one pair": np.median(LOOP.run_until_complete(lookups(address, "entail", both_ways, 1, seconds))),
        "joined": len(LOOP.run_until_complete(lookups(address, "embed", short, 128, seconds))) / seconds,
        "unary": np.median(milliseconds(caller.embed, ([text] for text in short[:lone]))),
        "floor": np.median(milliseconds(caller.stub.Describe, [pb.DescribeRequest()] * lone)),
        "short": rate(address, "embed", short, size, callers, seconds),
        "mixed": rate(address, "embed", mixed, size, callers, seconds),
        "pairs": rate(address, "entail", pairs, size if gpu else 16, callers, seconds) / 2,
    }
    # The load comes from another process, so that it cannot hold up the timed caller.
    with ProcessPoolExecutor(1, get_context("spawn")) as other:
        other.submit(rate, address, "embed", short, 1, 1, 0).result()
        load = other.submit(rate, address, "embed", mixed, max(size, 128), callers, 1.5 * seconds)
        time.sleep(seconds / 4)
        times = LOOP.run_until_complete(lookups(address, "embed", short, 1, seconds))
        assert load.result()
    return found | {"under load": np.percentile(times, 99)}


def run_peer(python: str, job: dict[str, Any]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "job.json"), Path(folder, "found.json")
        asked.write_text(json.dumps(job))
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        script = Path(__file__).with_name("embedder_peer.py")
        subprocess.run([python, "-P", script, asked, answered], check=True, env=environment)
        return dict(json.loads(answered.read_text()))


def report(ours: dict[str, Any], peer: dict[str, Any], gpu: bool) -> bool:
    def row(label: str, key: str, unit: str, target: str = "", met: bool = True) -> bool:
        shown = "{:,.0f}" if unit.endswith("/s") else "{:.2f}" if unit else "{:.6f}"
        theirs, ratio = (shown.format(peer[key]), f"{gain(key):.1f}×") if key in peer else ("", "")
        verdict = target and f"{target}: {'met' if met else 'MISSED'}"
        print(
            f"| {label}{unit and ', '}{unit} | {shown.format(ours[key])} | {theirs} | {ratio} | {verdict} |"
        )
        return met

    def gain(key: str) -> float:
        return float(peer[key] / ours[key] if key.startswith("one") else ours[key] / peer[key])

    ours["cosine"] = (ours["vectors"] * np.array(peer["vectors"])).sum(axis=1).min()
    ours["drift"] = abs(ours["entailments"] - peer["entailments"]).max()
    factor, cosine = (5, 0.9999) if gpu else (2, 0.98)
    print(f"| | Likewise | sentence-transformers {peer['version']} | Gain | Target |\n|---|---|---|---|---|")
    met = [
        row("Short, batched", "short", "texts/s", f"≥ {factor}×", gain("short") >= factor),
        row("Mixed, batched", "mixed", "texts/s", f"≥ {factor}×", gain("mixed") >= factor),
    ]
    if gpu:
        met += [
            row("One text", "one text", "ms", "≤ 1", ours["one text"] <= 1),
            row("One pair", "one pair", "ms", "≤ 2", ours["one pair"] <= 2),
            row("Pairs, batched", "pairs", "pairs/s", "≥ 15,000", ours["pairs"] >= 15_000),
            row("New shapes, p99", "new shapes", "ms", "≤ 10", ours["new shapes"] <= 10),
        ]
    else:
        met.append(row("One text", "one text", "ms", "≥ 2×", gain("one text") >= 2))
        row("One pair", "one pair", "ms")
        row("Pairs, batched", "pairs", "pairs/s")
    row("One text, as a unary call", "unary", "ms")
    row("A unary call that runs no model", "floor", "ms")
    row("128 callers in one sidecar", "joined", "texts/s")
    row("One text beside full bulk load, p99", "under load", "ms")
    met.append(row("Lowest cosine to fp32", "cosine", "", f"≥ {cosine}", ours["cosine"] >= cosine))
    row("Largest change in a probability", "drift", "")
    return all(met)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("texts", type=Path)
    parser.add_argument("--peer", required=True)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--verifier", default="cross-encoder/nli-deberta-v3-xsmall")
    parser.add_argument("--seconds", type=float, default=3, help="how long each rate is measured")
    arguments = parser.parse_args()
    gpu, nonce = arguments.device == "cuda", secrets.token_hex(4)
    chance = random.Random(nonce)
    lines = arguments.texts.read_text(encoding="utf-8-sig").splitlines()
    short = chance.choices(
        [json.loads(line)["text"] for line in lines if line.strip()], k=16_384 if gpu else 768
    )
    count = len(short) // 4
    job = {name: getattr(arguments, name) for name in ("model", "verifier", "device")}
    with embedder(arguments) as address:
        mixed = mixed_texts(Caller(address), short, len(short) // 2 if gpu else count, chance)
        pairs = [
            pair for a, b in zip(short[:count:2], short[1:count:2], strict=True) for pair in ((a, b), (b, a))
        ]
        job |= {"short": short, "mixed": mixed, "pairs": pairs, "cores": usable_cores()}
        job |= {"checked_texts": mixed[:128] + short[:128], "checked_pairs": pairs[:96]}
        ours = measure(address, job, arguments.seconds, chance)
    peer = run_peer(arguments.peer, job)
    print(
        f"\n{arguments.model} and {arguments.verifier} on {arguments.device}, {job['cores']} cores ({nonce})"
    )
    sys.exit(0 if report(ours, peer, gpu) else 1)


if __name__ == "__main__":
    main()
