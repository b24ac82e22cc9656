"""Likewise beside LiteLLM's proxy, GPTCache and a bare handler, taking turns in rounds.

python -m benchmarks.peers [exact] [bypass] [verified] [--rounds 5]

The first run installs each peer into an environment of its own in ~/.cache/likewise-benchmarks,
which takes several GB where PyTorch comes with CUDA.
"""

import subprocess
import sys
import venv
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import cycle, islice, product
from operator import call
from pathlib import Path
from statistics import median
from time import perf_counter

import msgspec
import yaml

from benchmarks.rig.floor import BareModels
from benchmarks.rig.inputs import FRESH, Setting, Topic
from benchmarks.rig.load import drive, reasons
from benchmarks.rig.stage import (
    BOTH_CORES,
    INSTALLED,
    KEPT,
    ROOT,
    SERVER_CORE,
    Burst,
    Server,
    Stage,
    model_work,
    on,
    run,
)
from likewise.models import DEFAULT_EMBEDDER, DEFAULT_VERIFIER
from likewise_embedder.card import read_card

CALLERS, QUESTIONS, BYPASSES = 64, 64, 100
LOOKUPS, CONCURRENCIES = 96, (2, 4, 8)
Rounds = Sequence[Mapping[object, Burst]]


def environment(peer: str) -> Path:
    scripts, pins = KEPT / peer / "bin", Path(__file__).with_name(f"{peer}.txt")
    if not (scripts / "pip").exists():
        print(f"Installing {peer} into {scripts.parent}")
        venv.create(scripts.parent, with_pip=True, symlinks=True)
    subprocess.run([scripts / "pip", "install", "-qq", "--requirement", pins], check=True)
    return scripts


def confined(stage: Stage, **settings: str) -> dict[str, str]:
    """No keys, no pip to call, and the stand-in as the proxy for every host but this one."""
    kept = {
        name: INSTALLED[name]
        for name in ("HOME", "XDG_CACHE_HOME", "LIKEWISE_CACHE_DIR")
        if name in INSTALLED
    }
    proxies = {"HTTP_PROXY": stage.upstream, "HTTPS_PROXY": stage.upstream, "NO_PROXY": "127.0.0.1"}
    return (
        kept
        | proxies
        | {"PATH": str(stage.folder()), "HF_HUB_OFFLINE": "1", "OPENBLAS_NUM_THREADS": "1", **settings}
    )


@cache
def litellm(stage: Stage) -> Server:
    model = {"model": "openai/stand-in", "api_base": stage.upstream, "api_key": "unused"}
    config = {
        "model_list": [{"model_name": "stand-in", "litellm_params": model}],
        "litellm_settings": {
            "cache": True,
            "cache_params": {"type": "local", "ttl": 3600},
        },
        "general_settings": {"disable_spend_logs": True, "master_key": stage.inputs.key},
    }
    (file := stage.folder() / "config.yaml").write_text(yaml.safe_dump(config))
    local = (
        "MODEL_COST_MAP",
        "ANTHROPIC_BETA_HEADERS",
        "BLOG_POSTS",
        "POLICY_TEMPLATES",
        "AUTOROUTER_PRESETS",
    )
    env = confined(stage, LITELLM_MODE="PRODUCTION", LITELLM_LOG="ERROR", AIOHTTP_TRUST_ENV="True")
    env |= {f"LITELLM_LOCAL_{name}": "True" for name in local}
    command = [environment("litellm") / "litellm", f"--config={file}", "--host=127.0.0.1", "--port"]
    return stage.start(command, SERVER_CORE, env)


def for_litellm(requests: Sequence[bytes]) -> list[bytes]:
    return [request.replace(b"/openai", b"/v1", 1) for request in requests]


def show(rounds: Rounds, unit: str, figure: Callable[[Burst], float]) -> None:
    print(f"\n{'':36}{unit:>16}{'lowest':>10}{'highest':>10}{'CPU µs each':>13}{'cores busy':>12}")
    for name in rounds[0]:
        bursts = [each[name] for each in rounds]
        figures, cpu = list(map(figure, bursts)), sum(each.cpu_seconds for each in bursts)
        print(
            f"{name:36}{median(figures):16.2f}{min(figures):10.2f}{max(figures):10.2f}"
            f"{cpu / sum(len(each.replies) for each in bursts) * 1e6:13.0f}"
            f"{median(each.busy for each in bursts):12.2f}"
        )


async def exact(stage: Stage) -> None:
    """The same few requests, byte for byte, and respaced so that no recent one has the same bytes."""
    inputs = stage.inputs
    # Each in a context of its own, so that none is answered as a rewording of another.
    asked = [
        (topic.question, 1, Setting(f"You are a support assistant at desk {topic.number}."))
        for topic in islice(inputs.topics, QUESTIONS)
    ]
    repeated = [inputs.request(*each) for each in asked]
    # White space costs no arm anything, as a field of metadata would.
    respaced = [
        inputs.request(*each, model=msgspec.Raw('"stand-in"' + "".join(spacing)))
        for spacing in product(" \t", repeat=7)
        for each in asked
    ]
    bare = stage.start([sys.executable, "-m", "benchmarks.peers.bare"], SERVER_CORE)
    servers, arms = {"Likewise": stage.cache, "LiteLLM": litellm(stage), "bare handler": bare}, {}
    for name, server in servers.items():
        addressed = for_litellm if name == "LiteLLM" else list
        first = await stage.burst(server, addressed(repeated))
        assert first.upstream_calls == (server is not bare) * QUESTIONS, f"{name}: {reasons(first.replies)}"
        for kind, requests in (("repeated", repeated), ("respaced", respaced)):
            arms[f"{name}, {kind}"] = server, cycle(addressed(requests))
    rounds = [
        {name: await stage.burst(*arm, CALLERS, seconds=2) for name, arm in arms.items()}
        for _ in range(stage.options.rounds + 1)
    ][1:]
    for name, burst in (pair for each in rounds for pair in each.items()):
        assert set(reasons(burst.replies)) == {"exact" if name.startswith("Likewise") else ""}, name
        assert burst.upstream_calls == 0, f"{name} did not always hit"
    show(rounds, "exact hits/s", lambda burst: burst.rate)
    # A peer that waits for the load would flatter the ratio by the clock, so the lower of the two counts.
    for kind, (peer, least) in product(("repeated", "respaced"), (("LiteLLM", 75), ("bare handler", 1 / 3))):
        pairs = [(each[f"Likewise, {kind}"], each[f"{peer}, {kind}"]) for each in rounds]
        by_clock = median(ours.rate / theirs.rate for ours, theirs in pairs)
        by_cpu = median(ours.rate / ours.busy / (theirs.rate / theirs.busy) for ours, theirs in pairs)
        name = f"Exact hits, {kind}, over {peer} (clock {by_clock:.2f}, CPU {by_cpu:.2f})"
        stage.target(name, min(by_clock, by_cpu), least=least)


async def bypass(stage: Stage) -> None:
    """Likewise bypasses these questions by itself, after screening them. LiteLLM is told to."""
    rounds = []
    for _ in range(stage.options.rounds + 1):
        requests = [
            stage.inputs.request(topic.urgent, cache={"no-cache": True, "no-store": True})
            for topic in islice(stage.inputs.topics, BYPASSES)
        ]
        rounds.append(
            {
                "stand-in alone": await stage.burst(stage.standin, requests),
                "Likewise": await stage.burst(stage.cache, requests),
                "LiteLLM": await stage.burst(litellm(stage), for_litellm(requests)),
            }
        )
        for name, burst in rounds[-1].items():
            assert reasons(burst.replies) == {"time-sensitive" if name == "Likewise" else "": BYPASSES}, (
                reasons(burst.replies)
            )
            assert burst.upstream_calls == BYPASSES, f"{name} did not always bypass"

    def took(burst: Burst) -> float:
        return median(reply.last for reply in burst.replies) * 1000

    show(rounds[1:], "bypassed, ms", took)
    times = [list(map(took, each.values())) for each in rounds[1:]]
    ratio = median((ours - alone) / (theirs - alone) for alone, ours, theirs in times)
    stage.target("Time added to a bypassed request, Likewise / LiteLLM", ratio, most=1 / 20)


def gptcache(stage: Stage, peer: str, runner: str) -> Server:
    env = confined(stage, PYTHONPATH=f"{ROOT}/core:{ROOT}/embedder", ORT_DISABLE_TELEMETRY="1")
    folders = read_card(DEFAULT_EMBEDDER, "embedder").folder, read_card(DEFAULT_VERIFIER, "verifier").folder
    models = (DEFAULT_EMBEDDER, DEFAULT_VERIFIER) if runner == "graphs" else folders
    command = [environment(peer) / "python", "-m", "benchmarks.peers.gptcache_server", runner, *models]
    return stage.start([*command, stage.folder(), stage.upstream], BOTH_CORES, env)


def verified_rate(burst: Burst) -> float:
    """Only lookups that came to the verifier's verdict count, but the time of all does."""
    found = reasons(burst.replies)
    return (found["similar"] + found["audit"] + found["not-entailed"]) / burst.seconds


def ceiling(models: BareModels, topics: Sequence[Topic]) -> float:
    jobs, began = list(map(models.job, topics)), perf_counter()
    with on(BOTH_CORES), ThreadPoolExecutor(len(BOTH_CORES)) as threads:
        return len(list(threads.map(call, jobs))) / (perf_counter() - began)


async def verified(stage: Stage) -> None:
    """All have both cores, the same entries and the same rewordings, each of which is asked once."""
    inputs, ours, models = stage.inputs, stage.likewise(BOTH_CORES), BareModels()
    peers = {
        "GPTCache on our graphs": gptcache(stage, "gptcache", "graphs"),
        "GPTCache on PyTorch": gptcache(stage, "gptcache-torch", "pytorch"),
    }
    rounds, ceilings = [{} for _ in range(stage.options.rounds + 1)], []
    topics = list(islice(inputs.topics, len(rounds) * len(CONCURRENCIES) * LOOKUPS))
    await stage.fill(ours, topics)
    for peer in peers.values():
        await drive(peer.port, (inputs.request(t.question, t.number, headers=FRESH) for t in topics))

    servers, waiting = {"Likewise": ours, **peers}, iter(topics)
    pairs = model_work(ours).get(DEFAULT_VERIFIER, 0)
    for each in rounds:
        for callers in CONCURRENCIES:
            asked = list(islice(waiting, LOOKUPS))
            requests = [inputs.request(topic.reworded, topic.number) for topic in asked]
            for name, server in servers.items():
                burst = each[f"{name}, {callers} callers"] = await stage.burst(server, requests, callers)
                assert burst.upstream_calls == LOOKUPS - reasons(burst.replies)["similar"], name
        ceilings.append(ceiling(models, asked))
    pairs = (model_work(ours)[DEFAULT_VERIFIER] - pairs) / len(topics)

    show(rounds := rounds[1:], "verified/s", verified_rate)
    print(f"{'our graphs alone':36}{median(ceilings[1:]):16.2f}")
    print(f"Among {len(topics):,} entries, Likewise verified {pairs:.2f} pairs a lookup, and GPTCache 2.")
    rates, best = {arm: median(verified_rate(each[arm]) for each in rounds) for arm in rounds[0]}, {}
    for name in servers:
        best[name], arm = max((rate, arm) for arm, rate in rates.items() if arm.startswith(name))
        found = reasons(reply for each in rounds for reply in each[arm].replies)
        print(f"{arm}: {dict(found)}")
        assert found["similar"] > found.total() / 2, f"{name} seldom hit"
    for peer in peers:
        stage.target(
            f"Verified lookups, Likewise / {peer}, each at its best", best["Likewise"] / best[peer], least=2
        )


if __name__ == "__main__":
    run(__doc__, exact, bypass, verified, rounds=5)
