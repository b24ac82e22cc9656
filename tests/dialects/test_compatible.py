"""Servers and clients that speak Chat Completions in a way of their own."""

import gzip
import json
import zlib

import pytest

from likewise.compression import zstd
from likewise.plan import MAX_BODY_BYTES
from tests.dialects.bare import CHAT, read
from tests.support.provider import DONE, USAGE, chunk, completion, event, replying, streaming
from tests.support.served import chat, reason_of

QUESTION, ANSWER = "Define loam.", "Loam is a rich soil."
PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstd.compress}


def deltas(response):
    events = [json.loads(line[6:]) for line in response.text.splitlines() if line.startswith("data: {")]
    return [each["choices"][0]["delta"] for each in events if each["choices"]]


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_a_reader_that_takes_a_delta_for_reasoning_or_text_gets_both(caller, provider, field):
    provider.script.append(replying(completion(ANSWER, **{field: "A soil, then."})))
    caller.ask(QUESTION)
    hit, thought, said = caller.ask(QUESTION, stream=True), "", ""
    for delta in (each.choices[0].delta for each in hit.reply):
        if getattr(delta, field):
            thought += getattr(delta, field)
        else:
            said += delta.content
    assert (hit.reason, thought, said) == ("exact", "A soil, then.", ANSWER)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("ending", ["eos", "eos_token", "stop_sequence"])
def test_other_names_for_a_natural_end_are_stored(caller, provider, ending, stream):
    provider.script.append(
        streaming(chunk(content=ANSWER), chunk(ending), DONE)
        if stream
        else replying(completion(ANSWER, ending))
    )
    caller.ask(QUESTION, stream=stream)
    again = caller.ask(QUESTION, stream=stream)
    assert (again.reason, again.text) == ("exact", ANSWER)


def test_content_that_is_streamed_in_lists_is_stored_as_one(caller, provider):
    def thinking(text):
        return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}

    pieces = [
        "",
        [thinking("A soil,")],
        [thinking(" then.")],
        [{"type": "text", "text": ANSWER[:4]}],
        ANSWER[4:],
    ]
    ending = chunk("stop", content=""), event({"choices": [], "usage": USAGE}), DONE
    provider.script.append(streaming(*(chunk(content=each) for each in pieces), *ending))
    caller.post(json=chat(QUESTION, stream=True))
    whole, streamed = (caller.post(json=chat(QUESTION, stream=stream)) for stream in (False, True))
    thought = thinking("A soil, then.")
    assert whole.json()["choices"][0]["message"]["content"] == [thought, {"type": "text", "text": ANSWER}]
    assert [each["content"] for each in deltas(streamed) if "content" in each] == [[thought], ANSWER]


def test_a_hit_repeats_its_own_metadata_and_nothing_of_the_first_caller(caller, provider):
    provider.script.append(
        replying(completion() | {"metadata": {"ticket": "first"}, "prompt_cache_key": "first"})
    )
    caller.ask(QUESTION, metadata={"ticket": "first"}, prompt_cache_key="first")
    assert caller.ask(QUESTION, metadata={"ticket": "second"}).reply.metadata == {"ticket": "second"}
    for stream in (False, True):
        hit = caller.post(json=chat(QUESTION, stream=stream))
        assert reason_of(hit) == "exact" and "first" not in hit.text


def test_metadata_is_not_stored_nor_repeated_from_an_entry_that_holds_it():
    reply = completion() | {"metadata": {"ticket": "first"}}
    assert b"first" not in CHAT.pack(reply)
    assert json.loads(CHAT.replay(json.dumps(reply).encode(), read(CHAT), "n"))["metadata"] == {}


@pytest.mark.parametrize("encoding", PACKERS)
def test_a_compressed_request_goes_upstream_as_it_came_and_is_cached(caller, provider, encoding):
    body = PACKERS[encoding](json.dumps(chat(QUESTION)).encode())
    _, again = (caller.post(content=body, headers={"Content-Encoding": encoding}) for _ in range(2))
    assert (reason_of(again), caller.ask(QUESTION).reason) == ("exact", "exact")
    assert [(call.body, call.headers["Content-Encoding"]) for call in provider.calls] == [(body, encoding)]


@pytest.mark.parametrize("encoding", PACKERS)
def test_one_that_is_cut_off_goes_on_or_inflates_too_far_is_relayed(caller, provider, encoding):
    whole, large = (
        PACKERS[encoding](json.dumps(chat(QUESTION)).encode() + b" " * size) for size in (0, MAX_BODY_BYTES)
    )
    bodies = [whole[:-2], whole + whole, b"{}", large]
    reasons = [
        reason_of(caller.post(content=body, headers={"Content-Encoding": encoding})) for body in bodies
    ]
    assert reasons == ["malformed"] * 3 + ["too-large"]
    assert [call.body for call in provider.calls] == bodies
