"""The sidecar's start, its memory and its pace, with default settings.

python -m benchmarks.sidecar [start] [prompts] [streams] [distinct] [--requests 1000000]
"""

import asyncio
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from itertools import cycle, islice, pairwise, product
from pathlib import Path
from statistics import median
from time import perf_counter

import psutil

from benchmarks.rig.inputs import EXACT_ONLY, Setting
from benchmarks.rig.load import connect, drive, reasons
from benchmarks.rig.stage import INSTALLED, SERVER_CORE, Stage, cpu_seconds, on, run, spread
from likewise_cli.tour import free_ports
from likewise_sidecar.memory import MEMORY_BYTES
from tests.support.served import LIKEWISE, Served

STARTS, STREAMS, CALLERS = 7, 500, 8
MEGABYTES, PROMPTS, PACE = (0.125, 0.25, 0.5, 1, 2, 4, 8, 40), 5, 0.02
"""The last two are past the limit on a body, and only relayed."""
ABROAD = (
    "怎么修改密码？",
    "Làm sao để đổi mật khẩu?",
    "¿Cómo cambio mi contraseña?",
    "How do I chnage my pasword?",
)


class Resident:
    """The sidecar's resident memory, in MB of a million bytes."""

    def __init__(self, cache: Served) -> None:
        self.process = cache.parts()["sidecar"]
        self._folder = Path(f"/proc/{self.process.pid}")

    def now(self) -> float:
        return self.process.memory_info().rss / 1e6

    def peak(self) -> float:
        """The kernel's high-water mark since the last call."""
        kibibytes = int((self._folder / "status").read_text().partition("VmHWM:")[2].split()[0])
        (self._folder / "clear_refs").write_text("5")
        return kibibytes * 1024 / 1e6


async def start(stage: Stage) -> None:
    """A second `likewise sidecar` on the running control plane. The first start only leaves bytecode."""
    wiring = [
        each
        for each in stage.cache.parts()["sidecar"].cmdline()
        if each.startswith(("--upstream", "--control"))
    ]
    inputs, times = stage.inputs, []
    for _ in range(STARTS + 1):
        port, admin_port, grpc_port = free_ports(3)
        ports = [f"--port={port}", f"--admin-port={admin_port}", f"--grpc-port={grpc_port}"]
        request, calls, replies = inputs.request(next(inputs.topics).question), stage.count(), []
        with on(SERVER_CORE):
            began = perf_counter()
            process = psutil.Popen(
                [LIKEWISE, "sidecar", *wiring, *ports], env=INSTALLED, stderr=subprocess.DEVNULL
            )
        try:
            while not replies:
                assert process.poll() is None, "the sidecar could not start"
                await asyncio.sleep(0.002)
                with suppress(ConnectionRefusedError):
                    replies = await drive(port, [request])
            relayed, cpu = perf_counter() - began, cpu_seconds([process, *process.children()])
            assert replies[0].reason and stage.count() == calls + 1, "the request was not relayed"
            # What is loaded later must not hold up the callers who come meanwhile.
            while perf_counter() - began < relayed + 3:
                replies += await drive(port, [inputs.request(next(inputs.topics).urgent)])
                await asyncio.sleep(0.02)
            times.append((relayed, cpu, max(reply.last for reply in replies[1:])))
        finally:
            process.kill()
            process.wait()
    relayed, cpu, slowest = map(median, zip(*times[1:], strict=True))
    print(f"\nStart: {cpu:.2f} s of CPU; in the next 3 s the slowest request took {slowest * 1000:.0f} ms")
    stage.target("From exec to the first relayed reply, s", relayed, most=0.5)


async def warm(stage: Stage) -> None:
    """Makes the sidecar load all that it loads only on first use."""
    inputs, topics = stage.inputs, list(islice(stage.inputs.topics, 20))
    texts = [(each.question, each.number) for each in topics] + [
        (each.reworded, each.number) for each in topics
    ]
    texts += [(f"{lead}{text}", 0) for text in ABROAD for lead in ("", "Hi! ")]
    found = reasons(await drive(stage.cache.port, [inputs.request(*text) for text in texts]))
    assert found["similar"], found
    stage.cache.samples()
    stage.cache.report()


async def prompts(stage: Stage) -> None:
    """Misses of growing size, while other callers' streams get an event every `PACE` seconds."""
    await warm(stage)
    inputs, resident, rows = stage.inputs, Resident(stage.cache), {}
    paragraphs = [inputs.prose(200) for _ in range(200)]

    def prompt(shape: str, megabytes: float) -> bytes:
        text = list(islice(cycle(paragraphs), int(megabytes * 1e6 / median(map(len, paragraphs)) / 2) * 2))
        topic = next(inputs.topics)
        system = f"You are a support assistant at desk {topic.number}."
        if shape == "history":
            return inputs.request(topic.question, setting=Setting(system, history=text))
        return inputs.request("\n\n".join([*text, topic.question]), setting=Setting(system))

    async with AsyncExitStack() as stack:
        others = [await stack.enter_async_context(connect(stage.cache.port)) for _ in range(CALLERS)]
        for other in others:
            paced = {"X-Pace": str(PACE), **EXACT_ONLY}
            request = inputs.request(
                next(inputs.topics).question, 1, Setting(words=20_000), "Chat", True, paced
            )
            stack.callback(other.send(request).cancel)
        await asyncio.sleep(1)

        async def measure(request: bytes) -> tuple[str, float, float, float]:
            await asyncio.sleep(2 * PACE)
            seen = {other: len(other.arrivals) - 1 for other in others}
            burst = await stage.burst(stage.cache, [request])
            await asyncio.sleep(3 * PACE)
            arrivals = [[*other.arrivals[since:], perf_counter()] for other, since in seen.items()]
            gap = max(later - earlier for each in arrivals for earlier, later in pairwise(each))
            return burst.replies[0].reason, burst.replies[0].last, burst.cpu_seconds, gap - PACE

        base, _ = resident.now(), resident.peak()
        print(f"\n{'prompt':18}{'ms':>9}{'CPU ms':>9}{'peak MB added':>15}{'streams held, ms':>18}  reason")
        # By size, since memory that was freed stays with the process and would hide a smaller peak.
        for size, shape in product((0, *MEGABYTES), ("message", "history")):
            found, *seconds = zip(*[await measure(prompt(shape, size)) for _ in range(PROMPTS)], strict=True)
            took, cpu, held = (median(each) * 1000 for each in seconds)
            peak = resident.peak() - base
            rows[shape, size] = took, peak, held
            print(f"{shape:8}{size:6} MB {took:9.1f}{cpu:9.0f}{peak:15.1f}{held:18.1f} ", *set(found))
    for shape in ("message", "history"):
        for small, large in ((0.25, 1), (1, 4)):
            growth = rows[shape, large][0] / rows[shape, small][0]
            stage.target(f"Time for a {shape} of {large} MB / of {small} MB", growth, most=4 * 1.25)
        stage.target(f"Other streams held by a {shape} of 1 MB, ms", rows[shape, 1][2], most=PACE * 1000)
    one, four = (max(rows["message", size][1], rows["history", size][1], size) for size in (1, 4))
    stage.target("Peak memory for 4 MB / for 1 MB", four / one, most=4 * 1.25)
    stage.drop_cache()


def distinct_requests(stage: Stage, bypassed: bool) -> Iterator[bytes]:
    """One in a hundred is embedded and searched for in a shared context: a new question, or the last one
    reworded. The rest have their own question, system prompt, credential and end user. They are looked up,
    relayed and stored as exact only, unless every other one is to be `bypassed`."""
    inputs, series = stage.inputs, next(stage.inputs.topics).number
    for number, topic in enumerate(cycle(list(islice(inputs.topics, 9973)))):
        mark = f"{series}x{number:x}"
        topic = replace(topic, task=f"{topic.task} for team {mark}")
        if number % 200 == 0:
            yield inputs.request((stored := topic).question, topic.number)
        elif number % 100 == 0:
            yield inputs.request(stored.reworded, stored.number)
        else:
            text = topic.urgent if bypassed and number % 2 else topic.question
            headers = {"Authorization": f"Bearer {inputs.key}{mark}", **EXACT_ONLY}
            setting = Setting(f"You are a support assistant at desk {mark}.")
            yield inputs.request(text, topic.number, setting, headers=headers, user=mark)


async def send_distinct(stage: Stage, requests: Iterator[bytes], count: int) -> Counter[str]:
    """Memory does not depend on the cores, so here the cache has both, to be done sooner."""
    found, calls = Counter(), stage.count()
    with spread(stage.cache):
        while batch := min(5000, count - found.total()):
            found += reasons(await drive(stage.cache.port, islice(requests, batch), CALLERS))
    assert stage.count() - calls == count - found["similar"], found
    return found


async def streams(stage: Stage) -> None:
    await warm(stage)
    inputs, resident = stage.inputs, Resident(stage.cache)
    idle = resident.now()
    # Each of these entries is charged over 2,000 bytes.
    found = await send_distinct(stage, distinct_requests(stage, bypassed=False), MEMORY_BYTES // 2000)
    assert found["exact-only"] > 0.95 * found.total(), found
    await asyncio.sleep(2)
    full, _ = resident.now(), resident.peak()
    async with AsyncExitStack() as stack:
        replies = []
        for topic in islice(inputs.topics, STREAMS):
            connection = await stack.enter_async_context(connect(stage.cache.port))
            setting = Setting(history=[inputs.prose(200) for _ in range(4)], words=300)
            request = inputs.request(topic.question, topic.number, setting, "Chat", True, {"X-Pace": "0.1"})
            replies.append(connection.send(request))
            await asyncio.sleep(0.02)
        assert not any(reply.done() for reply in replies), "the streams were not all open at once"
        found = reasons(await asyncio.gather(*replies))
    assert not found["overloaded"], found
    print(
        f"\nResident: {idle:.0f} MB before, {full:.0f} MB with its memory tier full. Streams: {dict(found)}"
    )
    stage.target(
        f"Peak resident with {STREAMS} open streams, all being recorded, MB", resident.peak(), most=160
    )


async def distinct(stage: Stage) -> None:
    """Bounded tables may still fill in the first half. Nothing may grow in the second."""
    await warm(stage)
    resident, requests, sizes, found = (
        Resident(stage.cache),
        distinct_requests(stage, bypassed=True),
        [],
        Counter(),
    )
    print(f"\n{'distinct requests':>18}{'resident MB':>13}{'a second':>10}")
    for _ in range(10):
        began, count = perf_counter(), stage.options.requests // 10
        found += await send_distinct(stage, requests, count)
        sizes.append(resident.now())
        print(f"{found.total():18,}{sizes[-1]:13.1f}{count / (perf_counter() - began):10.0f}")
    print(dict(found), f"and {stage.cache.metric('likewise_entries_dropped_total'):.0f} entries not written")
    assert found["similar"] and found["exact-only"] and found["time-sensitive"], "an arm did not run"
    stage.target("Resident at the end / halfway", sizes[-1] / sizes[4], most=1.02)


if __name__ == "__main__":
    run(__doc__, start, prompts, streams, distinct, requests=50_000)
