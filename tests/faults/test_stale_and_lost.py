"""Refreshes, refusals, floods of invalidations and clocks that jump, on two sidecars."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import openai
import pytest

from likewise.invalidation import KEPT_BYTES, Log
from likewise_protos import control_pb2_grpc
from tests.faults import flood
from tests.faults.flood import CACHED, QUESTION, REWORDED
from tests.support.provider import completion, replying
from tests.support.served import Caller, chat, eventually

FRESH = {"Cache-Control": "no-cache"}


@pytest.fixture
def callers(pair):
    first = Caller(pair.urls[0])
    return first, Caller(pair.urls[1], first.key)


def cached(caller, question=QUESTION, **options):
    try:
        return caller.ask(question, headers=CACHED, **options)
    except openai.APIStatusError:
        return None


def warm(callers, *questions, **options):
    """The answer to the first question, once every caller gets it for all of them."""
    text = callers[0].ask(questions[0], **options).text
    eventually(lambda: all(cached(each, asked, **options) for each in callers for asked in questions))
    return text


def texts(callers, *questions, **options):
    return {
        (found := cached(each, asked, **options)) and found.text for each in callers for asked in questions
    }


@pytest.mark.timeout(900)
def test_100_000_invalidations_cost_no_entry_that_they_do_not_name(pair, callers, provider):
    def forget():
        pair.served.apply(maxEntries=999)
        pair.hear(1)

    pair.apis[0].invalidate(all=True)
    (control,) = (each for each in pair.served.parts()["sidecar"].cmdline() if each.startswith("--control="))
    with grpc.insecure_channel(control.removeprefix("--control=")) as channel:
        stub = control_pb2_grpc.ControlStub(channel)
        flood.check(
            callers,
            provider,
            key=flood.key_of(stub.Watch(iter([flood.WRITES_NOTHING]))),
            records=[stub.Record],
            invalidate=pair.apis[0].invalidate,
            stored=lambda: sum(pair.on_index(lambda store, name: store.count(name, now=0))),
            forget=forget,
        )
    log_file = pair.served.folder / "data" / "invalidations.json"
    eventually(lambda: Log.decode(log_file.read_bytes()).size <= 2 * KEPT_BYTES)


@pytest.mark.parametrize("refreshed", [QUESTION, REWORDED])
def test_a_refresh_replaces_the_answer_on_every_replica_for_every_wording_and_no_other(callers, refreshed):
    warm(callers, QUESTION, REWORDED)
    other = warm(callers, "How do I return a parcel?")
    for caller in callers:
        fresh = caller.ask(refreshed, headers=FRESH).text
        assert texts([caller], QUESTION, REWORDED) <= {fresh, None}
        eventually(lambda: texts(callers, QUESTION, REWORDED) == {fresh})  # noqa: B023
    assert texts(callers, "How do I return a parcel?") == {other}


def test_an_answer_that_is_too_old_for_one_caller_is_replaced_for_all(callers):
    warm(callers, QUESTION)
    time.sleep(1.1)
    fresh = callers[0].ask(QUESTION, headers={"Cache-Control": "max-age=1"}).text
    eventually(lambda: texts(callers, QUESTION) == {fresh})


def test_a_refresh_that_fails_or_may_not_store_leaves_the_answer(pair, callers, provider):
    old = warm(callers, QUESTION)
    provider.script.append(replying({"error": {}}, 500))
    callers[0].post(json=chat(QUESTION), headers=FRESH)
    callers[0].ask(QUESTION, headers={"Cache-Control": "no-cache, no-store"})
    pair.hear(0, 1)
    assert texts(callers, QUESTION) == {old}


def test_a_refresh_while_the_embedder_is_away_reaches_the_other_wording_later(pair, callers):
    old, embedder = warm(callers, QUESTION), pair.served.parts()["embedder"]
    pair.served.apply(lookupTimeout="2s")
    embedder.suspend()
    try:
        callers[0].ask(REWORDED, headers=FRESH)
    finally:
        embedder.resume()
    eventually(lambda: old not in texts(callers, QUESTION))


def test_a_slow_call_does_not_overwrite_the_answer_of_a_later_one(pair, callers, provider):
    gate = threading.Event()
    provider.script.append(replying(completion("Ask the help desk, which sends a link."), after=gate))
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(callers[1].ask, QUESTION)
        eventually(lambda: provider.calls)
        try:
            written = pair.served.metric("likewise_entries_written_total")
            later = callers[0].ask(QUESTION)
            eventually(lambda: pair.served.metric("likewise_entries_written_total") > written)
        finally:
            gate.set()
        slow.result()
    pair.hear(1)
    entry = cached(callers[0]).headers["likewise-entry"]
    (held,) = filter(None, pair.on_index(lambda store, name: store.get(name, entry, 0)))
    assert later.text in held.reply.decode()


def test_a_refused_credential_loses_what_only_the_other_replicas_memory_holds(pair, callers, provider):
    warm(callers, QUESTION)
    pair.evict(cached(callers[1]).headers["likewise-entry"])
    provider.script.append(replying({"error": {}}, 401))
    callers[0].post(json=chat("Define loam."))
    eventually(lambda: not cached(callers[1]))


def test_a_403_costs_only_the_entries_of_its_model(pair, callers, provider):
    allowed, _ = (warm(callers, QUESTION, model=model) for model in ("small", "large"))
    for body in (chat("Define loam.", model="large"), ["no request of any model"]):
        provider.script.append(replying({"error": {}}, 403))
        callers[0].post(json=body)
    callers[0].ask("Define peat.", model="small")
    pair.hear(0, 1)
    assert [texts(callers, QUESTION, model=model) for model in ("small", "large")] == [{allowed}, {None}]


def test_a_clock_set_back_neither_prolongs_an_entry_nor_loses_one(pair, callers):
    pair.served.apply(rules=[{"name": "brief", "when": {"model": "brief"}, "ttl": "1s"}])
    pair.hear(1)
    old = warm(callers, QUESTION)
    callers[0].ask(QUESTION, model="brief")
    for clock in pair.clocks:
        clock.set(-3600)
    time.sleep(1.1)
    assert texts(callers, QUESTION, model="brief") == {None}
    pair.restart()
    for caller in callers:
        assert (cached(caller).text, int(cached(caller).headers["age"]) >= 1) == (old, True)
        assert caller.post(
            json=chat(QUESTION), headers={"Cache-Control": "max-age=1, only-if-cached"}
        ).is_error
    fresh = callers[1].ask(QUESTION, headers=FRESH).text
    eventually(lambda: texts(callers, QUESTION) == {fresh})
