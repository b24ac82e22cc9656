"""Times every interface of `likewise serve`, with default settings, on one core, for one caller.

make bench ARGS="[interfaces] [turns] [lookups] [invalidation] [commands]"
"""

import asyncio
import random
import subprocess
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import islice
from statistics import median, quantiles
from time import perf_counter

from benchmarks.interfaces import MISSES, interfaces
from benchmarks.rig.floor import BareModels, needs_verifier
from benchmarks.rig.inputs import APIS, EXACT_ONLY, Setting, Topic
from benchmarks.rig.load import connect, drive, reasons
from benchmarks.rig.stage import INSTALLED, ROOT, SERVER_CORE, Stage, model_work, on, run, spread
from likewise.models import DEFAULT_EMBEDDER, DEFAULT_VERIFIER
from likewise_client import AsyncClient
from tests.support.served import LIKEWISE

SAMPLES, BLOCK, REPEATS = 240, 20, 10
TURNS, INVALIDATIONS, UNRELATED, STARTS = 20, 20, 500, 5


def show(title: str, times: dict[str, Sequence[float]]) -> None:
    print(f"\n{title:50}{'samples':>9}{'median ms':>11}{'p99 ms':>9}")
    for name, each in times.items():
        p99 = f"{quantiles(each, n=100, method='inclusive')[-1] * 1000:9.2f}" if len(each) >= 100 else ""
        print(f"{name:50}{len(each):9}{median(each) * 1000:11.2f}{p99}")


async def turns(stage: Stage) -> None:
    """Each turn follows a history that nobody has sent before, so no stored answer could serve it."""
    inputs, chats, loop = stage.inputs, [], []
    for dialect in APIS:
        history = [inputs.prose(40) for _ in range(10)]
        for topic in islice(inputs.topics, TURNS):
            chats.append(inputs.request(topic.question, topic.number, Setting(history=history), dialect))
            history += [topic.question, inputs.prose(60)]
    messages, setting = [{"role": "user", "content": inputs.prose(40)}], Setting(tools=inputs.tools(10))
    for turn in range(TURNS):
        call = {"id": f"call_{turn}", "type": "function", "function": {"name": "tool_1", "arguments": "{}"}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": inputs.prose(60)})
        loop.append(inputs.request("", setting=setting, messages=messages))

    async def work_for(requests: Sequence[bytes]) -> tuple[float, list]:
        before, replies = sum(model_work(stage.cache).values()), await drive(stage.cache.port, requests)
        # Embedding behind the caller's back counts too.
        await asyncio.sleep(1)
        return sum(model_work(stage.cache).values()) - before, replies

    work, _ = await work_for([inputs.request(next(inputs.topics).question)])
    assert work, "the embedder's metrics do not count a question that can match"
    for name, requests in (("long chats, in every dialect", chats), ("an agent loop", loop)):
        calls = stage.count()
        work, replies = await work_for(requests)
        assert stage.count() - calls == len(requests), "a turn was not relayed"
        show(f"{len(requests)} turns: {dict(reasons(replies))}", {name: [each.last for each in replies]})
        stage.target(f"Texts given to the models by {name}", work, most=0)


async def lookups(stage: Stage) -> None:
    """The models' own time is `BareModels` on the cache's core. Any further call counts as the cache's."""
    inputs, times = stage.inputs, defaultdict(list)
    topics = list(islice(inputs.topics, stage.options.entries))
    with spread(stage.cache):
        await stage.fill(stage.cache, topics)
    models, others = BareModels(), Counter()

    async with connect(stage.cache.port) as caller:

        async def timed(name: str, text: str, topic: Topic, *wanted: str) -> float | None:
            reply = await caller.send(inputs.request(text, topic.number))
            if reply.reason in wanted:
                times[name].append(reply.last)
                return reply.last
            others[f"{reply.reason} for {name}"] += 1
            return None

        sample = list(islice(filter(needs_verifier, random.sample(topics, len(topics))), SAMPLES))
        proved, before = [], model_work(stage.cache)
        # In blocks, so that each copy of the models finds its weights in the processor's cache.
        for block in (sample[start : start + BLOCK] for start in range(0, SAMPLES, BLOCK)):
            with on(SERVER_CORE):
                alone = [models.job(topic)() for topic in block]
            for topic, own in zip(block, alone, strict=True):
                if took := await timed("verified hit", topic.reworded, topic, "similar"):
                    times["the models alone"].append(own)
                    times["the difference"].append(took - own)
                    proved.append(topic)
        assert len(proved) > SAMPLES / 2, "few rewordings hit"
        work = {
            model: (count - before.get(model, 0)) / SAMPLES
            for model, count in model_work(stage.cache).items()
        }

        exact, again = partial(timed, "exact hit"), partial(timed, "the same rewording again")
        repeats = [partial(exact, topic.question, topic, "exact") for topic in proved]
        repeats += [partial(again, topic.reworded, topic, "similar") for topic in proved]
        for repeat in random.sample(repeats * REPEATS, len(repeats) * REPEATS):
            await repeat()
        for topic in islice(inputs.topics, SAMPLES // 2):
            await timed("miss", topic.question, topic, *MISSES)
            await asyncio.sleep(0.01)

    show(f"{len(topics):,} entries in the context", times)
    print(f"Left out, for another outcome: {dict(others)}")
    print(f"A rewording took {work[DEFAULT_EMBEDDER]:.2f} texts and {work[DEFAULT_VERIFIER]:.2f} pairs")
    stage.target(
        "Verified hit above the models' own time, ms", median(times["the difference"]) * 1000, most=4
    )
    ratio = median(times["the same rewording again"]) / median(times["exact hit"])
    stage.target("The same rewording again / an exact hit, shuffled together", ratio, most=1.1)


async def invalidation(stage: Stage) -> None:
    """While the call runs, a caller asks for the entry every millisecond or so."""
    inputs, times = stage.inputs, defaultdict(list)
    async with (
        AsyncClient("benchmark", f"127.0.0.1:{stage.cache.grpc_port}") as client,
        connect(stage.cache.port) as caller,
    ):

        async def invalidate(name: str, **selector: object) -> None:
            text = next(inputs.topics).question
            await caller.send(inputs.request(text, headers=EXACT_ONLY | {"Likewise-Tags": "benchmark"}))
            await asyncio.sleep(0.02)
            probe = inputs.request(text, headers=EXACT_ONLY | {"Cache-Control": "no-store"})
            assert (await caller.send(probe)).reason == "exact"
            began, call = perf_counter(), asyncio.create_task(client.invalidate(**selector))
            call.add_done_callback(lambda _: times[f"{name}: the call"].append(perf_counter() - began))
            while True:
                confirmed, sent = call.done(), perf_counter()
                if (await caller.send(probe)).reason != "exact":
                    break
                assert not confirmed, "an answer was served after its invalidation"
                await asyncio.sleep(0.001)
            times[f"{name}: until obeyed"].append(sent - began)
            assert await call, "nothing was removed"

        entries = stage.cache.metric("likewise_entries_written_total")
        for _ in range(INVALIDATIONS):
            await invalidate("one tag", tags=["benchmark"])
        older, newer = (
            inputs.request(each.question, headers=EXACT_ONLY) for each in islice(inputs.topics, 2)
        )
        await caller.send(older)
        for number in range(UNRELATED):
            await client.invalidate(tags=[f"unrelated-{number}"])
        await caller.send(newer)
        for age, request in [("older", older), ("newer", newer)] * SAMPLES:
            reply = await caller.send(request)
            assert reply.reason == "exact"
            times[f"exact hit, {age} than {UNRELATED} others' invalidations"].append(reply.last)
        await invalidate("everything", all=True)
    show(f"Invalidation among {entries:,.0f} entries", times)


async def commands(stage: Stage) -> None:
    """From exec to exit, with bytecode."""
    request = stage.inputs.request(next(stage.inputs.topics).question)
    *_, hit = await drive(stage.cache.port, [request] * 2)
    entry, port = (
        hit.head.partition(b"Likewise-Entry: ")[2].split()[0].decode(),
        f"--grpc-port={stage.cache.grpc_port}",
    )
    example = ROOT / "examples/quickstart"
    arms = {"python alone": [sys.executable, "-c", ""]} | {
        arguments[0]: [LIKEWISE, *arguments]
        for arguments in (
            ["--help"],
            ["--version"],
            ["inject", example / "app.yaml", "--policy", example / "policy.yaml"],
            ["inspect", entry, port],
            ["report", port],
        )
    }

    def took(command: Sequence[object]) -> float:
        began = perf_counter()
        ended = subprocess.run(command, env=INSTALLED, capture_output=True, text=True)
        assert not ended.returncode, ended.stderr
        return perf_counter() - began

    show("Commands", {name: [took(command) for _ in range(STARTS + 1)][1:] for name, command in arms.items()})


if __name__ == "__main__":
    run(__doc__, interfaces, turns, lookups, invalidation, commands, entries=10_000)
