"""A great many invalidations, none of which may cost an entry that it does not name."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx

from likewise import keys
from likewise_protos import control_pb2
from likewise_sidecar.outbox import BATCH
from tests.support.provider import completion, replying
from tests.support.served import eventually

COUNT = 100_000
QUESTION, REWORDED = "How do I change my password?", "What's the way to change my password?"
WRITES_NOTHING = control_pb2.Report(heard=2**62)
CACHED = {"Cache-Control": "only-if-cached"}


def key_of(updates):
    """Ends the stream after a heartbeat, by when its report has arrived."""
    key = next(each for each in updates if each.HasField("snapshot")).snapshot.key
    next(each for each in updates if not each.WhichOneof("content"))
    updates.cancel()
    return key


def of_others(first, last):
    """Tags and end users in turn."""
    return [{"tags": [f"page-{n}"]} if n % 2 else {"end_user": f"user-{n}"} for n in range(first, last)]


def request(key, selectors):
    """As a sidecar sends them together."""
    marks = (
        keys.selector(key, tags=each.get("tags", ()), end_users=[each.get("end_user", "")])
        for each in selectors
    )
    return control_pb2.RecordRequest(invalidations=[{"selector": [{"marks": group}]} for (group,) in marks])


def check(callers, provider, *, key, records, invalidate, stored, forget):
    """`records` and `invalidate` reach the control plane and an app's API. `forget` empties all memory."""

    http = httpx.Client(trust_env=False, timeout=None, limits=httpx.Limits(max_keepalive_connections=0))

    def ask(caller, user, tag, question=QUESTION, **headers):
        body = {"model": "stand-in", "user": user, "messages": [{"role": "user", "content": question}]}
        response = http.post(
            f"{caller.url}/chat/completions",
            json=body,
            headers={"Authorization": caller.key, "Likewise-Tags": tag, **headers},
        )
        return response.json()["choices"][0]["message"]["content"] if response.is_success else None

    def served(askers):
        return [{asker: ask(caller, *asker, **CACHED) for asker in askers} for caller in callers]

    spared = [(f"kept-{n}", f"kept-{n % 7}") for n in range(50)]
    named = [("user-0", "kept-0"), ("kept-51", "page-50001"), ("user-99998", "kept-1")]
    answers = {asker: ask(callers[0], *asker) for asker in spared + named}
    eventually(lambda: stored() == len(answers), 90)
    assert served(answers) == [answers] * len(callers)

    late, gate, calls = [("kept-50", "kept-0"), ("user-2", "kept-0")], threading.Event(), len(provider.calls)
    provider.script.extend([replying(completion("Open Settings, and choose Security."), after=gate)] * 2)
    with ThreadPoolExecutor(2) as waiting, ThreadPoolExecutor(20) as apps, ThreadPoolExecutor(8) as pool:
        # The provider holds these until their records have retired.
        in_flight = [waiting.submit(ask, callers[-1], *asker) for asker in late]
        try:
            eventually(lambda: len(provider.calls) == calls + 2)
            list(apps.map(lambda each: invalidate(**each), of_others(0, 700)))

            def send(first):
                records[first // BATCH % len(records)](
                    request(key, of_others(first, min(first + BATCH, COUNT)))
                )

            list(pool.map(send, range(700, COUNT, BATCH)))
        finally:
            gate.set()
        answers[late[0]] = in_flight[0].result()
    answers |= dict.fromkeys([*named, late[1]])
    eventually(lambda: stored() == len(spared) + 1)
    eventually(lambda: served(named) == [dict.fromkeys(named)] * len(callers))
    assert served(answers) == [answers] * len(callers)
    forget()
    assert served(answers) == [answers] * len(callers)
    assert ask(callers[0], *spared[0], REWORDED, **CACHED) == answers[spared[0]]
