"""The faults. Each returns once it is mended, perhaps with a remark, and asserts what the load cannot see."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import anthropic
import openai
import psutil
from google import genai

from benchmarks.faults import pressure
from benchmarks.faults.checker import TOPICS
from benchmarks.faults.load import QUIET_TENANT, RESUME_SECONDS, TENANTS
from benchmarks.faults.rigs import KEY, ClusterRig, MachineRig
from benchmarks.faults.upstream import FILLER
from likewise.snapshot import STALE_SECONDS
from likewise_cli.supervisor import HUNG_SECONDS
from likewise_store.store import Store
from tests.support.served import chat, eventually

OUTAGE_SECONDS = 15
"""Longer than the TTL, and than a sidecar trusts a silent control plane."""
KEPT_ENTRIES = 60
LONG_PAUSES = [10] * 28 + [330]
HEADERS = {"x-tenant": QUIET_TENANT}


def nothing(rig, load):
    time.sleep(OUTAGE_SECONDS)
    assert load.invalidations and load.reasons["exact"], "the load made no invalidation, or got no hit"


def kill(part, rig, load):
    with rig.killed(part):
        time.sleep(OUTAGE_SECONDS if isinstance(rig, ClusterRig) else 0)


def freeze(part, rig, load, seconds=OUTAGE_SECONDS):
    if part == "leader":
        # The other replica confirms invalidations, of which a sidecar on this one cannot hear.
        load.grace = STALE_SECONDS
    processes = rig.processes(part)
    for each in processes:
        each.suspend()
    time.sleep(seconds)
    for each in processes:
        each.resume()


def hang(part, rig, load):
    (process,) = rig.processes(part)
    process.suspend()
    began = time.monotonic()
    eventually(lambda: not process.is_running(), 2 * HUNG_SECONDS)
    return f"replaced after {time.monotonic() - began:.0f} s"


def restart(part, rig, load):
    for each in rig.parts(part):
        assert each.stop() == 0, "it did not end cleanly"
        each.start()
        if part == "operator":
            rig.site.wait_for_replicas()


def fill_disk(rig, load):
    (index,) = rig.processes("index")
    with rig.disk.full() as top_up:
        for _ in range(OUTAGE_SECONDS):
            time.sleep(1)
            top_up()
        assert load.invalidate(0, TENANTS[0], None), "an invalidation was refused"
        time.sleep(3)
        assert index.is_running() and index.status() != psutil.STATUS_ZOMBIE, "the index died"


def drop_collections(rig, load):
    for name in rig.team.collections():
        rig.site.index(partial(Store.drop, collection=name))


def slow_upstream(rig, load):
    rig.upstream.delay = 5
    time.sleep(OUTAGE_SECONDS)
    rig.upstream.delay = 0


def kill_sidecar(rig, load):
    """Each SDK, with its default retries, calls at the worst moment."""
    sidecar, load.retries = len(rig.apps) - 1, openai.DEFAULT_MAX_RETRIES
    url = rig.apps[sidecar].url.removesuffix("/openai")
    gpt = openai.OpenAI(base_url=f"{url}/openai", api_key=KEY, default_headers=HEADERS)
    claude = anthropic.Anthropic(base_url=f"{url}/anthropic", api_key=KEY, default_headers=HEADERS)
    gemini = genai.Client(api_key=KEY, http_options={"base_url": f"{url}/gemini", "headers": HEADERS})
    calls = {
        "OpenAI": partial(gpt.chat.completions.create, **chat("Define loam.")),
        "Anthropic": partial(claude.messages.create, **chat("Define loam."), max_tokens=9),
        "Gemini": partial(gemini.models.generate_content, model="stand-in", contents="Define loam."),
    }
    for call in calls.values():
        call()
    (process,) = rig.processes("sidecar")
    with ThreadPoolExecutor() as pool:
        with rig.killed("sidecar"):
            killed_at = time.time()
            eventually(lambda: _has_ended(process))
        tries = {name: pool.submit(call) for name, call in calls.items()}
        eventually(lambda: _relays(rig.apps[sidecar]))
        back = time.time() - killed_at
    time.sleep(2)
    cut = [each for each in load.failures if each.had_begun and each.began < killed_at]
    load.failures = [each for each in load.failures if each not in cut]
    failed = ", ".join(name for name, attempt in tries.items() if attempt.exception())
    remark = f"relaying after {back:.2f} s; streams cut: {len(cut)}; SDKs that gave up: {failed or 'none'}"
    assert not failed, remark
    return remark


def _has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    return True


def _relays(app):
    with suppress(openai.APIConnectionError):
        return app.ask("Define loam.", headers=HEADERS)


def kill_everything(rig, load):
    user, (stored, reworded) = uuid.uuid4().hex, TOPICS["password"]

    def ask(sidecar, question, tag="kept", **headers):
        headers = {**HEADERS, "likewise-tags": tag, **headers}
        return rig.apps[sidecar].ask(question, model="lasting", user=user, headers=headers)

    questions = [stored, *(f"What grows in bed {number}?" for number in range(1, KEPT_ENTRIES))]
    kept = {question: ask(0, question).text for question in questions}
    dead = ask(0, "Define loam.", "doomed").text
    time.sleep(3)  # Entries are written behind the caller's back.
    assert load.invalidate(0, QUIET_TENANT, "doomed"), "an invalidation was refused"
    killed_at = time.time()
    with rig.all_killed():
        time.sleep(1)
    eventually(lambda: all(map(_relays, rig.apps)), RESUME_SECONDS)
    back_at = time.time()
    eventually(rig.is_ready, 3 * RESUME_SECONDS)
    ready = time.time() - killed_at - 1
    unheard = [each for each in load.failures if each.ended > killed_at and each.began < back_at]
    load.failures = [each for each in load.failures if each not in unheard]

    def found(question, seconds=RESUME_SECONDS):
        """A lookup that runs late is tried again, and no try stores anything."""
        tries = (ask(-1, question, **{"cache-control": "no-store"}) for _ in iter(int, 1))
        return eventually(
            lambda: not (answer := next(tries)).reason.endswith("-down") and answer, seconds
        ).text

    whole = sum(found(question) == text for question, text in kept.items())
    remark = (
        f"ready in {ready:.0f} s; {whole} of {len(kept)} entries whole; {len(unheard)} calls met no sidecar"
    )
    assert whole == len(kept), remark
    assert found(reworded) == kept[stored], "a stored entry lost its vector"
    assert found("Define loam.") != dead, "an invalidated entry came back"
    return remark


def hold_stream(rig):
    began = time.monotonic()
    stream = (
        rig.apps[0]
        .sdk.with_options(timeout=openai.DEFAULT_TIMEOUT)
        .chat.completions.create(
            **chat(f"Tell tale {uuid.uuid4().int % 1000}.", stream=True),
            extra_headers={**HEADERS, "x-pauses": str(LONG_PAUSES)},
        )
    )
    choices = [each.choices[0] for each in stream]
    text = "".join(each.delta.content or "" for each in choices)
    assert text.count(FILLER) == len(LONG_PAUSES) and choices[-1].finish_reason == "stop", "it was cut short"
    return f"whole after {time.monotonic() - began:.0f} s, of which {max(LONG_PAUSES)} s in silence"


FAULTS = {
    "none": (ClusterRig, nothing),
    **{
        f"{part}-{harm.__name__}": (ClusterRig, partial(harm, part))
        for part in ("embedder", "index", "operator")
        for harm in (kill, freeze, restart)
    },
    "leader-kill": (ClusterRig, partial(kill, "leader")),
    "leader-freeze": (ClusterRig, partial(freeze, "leader")),
    "disk-full": (ClusterRig, fill_disk),
    "collection-drop": (ClusterRig, drop_collections),
    "slow-upstream": (ClusterRig, slow_upstream),
    "slow-client": (ClusterRig, pressure.slow_clients),
    "memory": (ClusterRig, pressure.crowd_memory),
    "sidecar-kill": (ClusterRig, kill_sidecar),
    "serve-embedder-kill": (MachineRig, partial(kill, "embedder")),
    "serve-index-freeze": (MachineRig, partial(hang, "index")),
    "serve-disk-full": (MachineRig, fill_disk),
    "serve-sidecar-kill": (MachineRig, kill_sidecar),
    "serve-all-kill": (MachineRig, kill_everything),
    "all-kill": (ClusterRig, kill_everything),
}
