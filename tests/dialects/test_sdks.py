"""Every API through its official SDK, before a real `likewise serve`."""

import contextlib
import gzip
import json

import anthropic
import openai
import pytest
from google import genai

from tests.dialects.apis import APIS, TEXT, Talk
from tests.support.provider import replying, streaming

QUESTION, REWORDED = "How do I change my password?", "What's the way to change my password?"
FAILURES = (openai.APIError, anthropic.APIError, genai.errors.APIError)
pytestmark = pytest.mark.parametrize("api", APIS)


@pytest.fixture
def talk(api, route, key, provider):
    return Talk(api(route(), key), provider)


@pytest.mark.parametrize("streams", [(False, True), (True, False)], ids=["json-first", "stream-first"])
@pytest.mark.parametrize("kind", ["text", "signed"])
def test_one_entry_serves_json_and_streams_as_the_provider_did(talk, provider, kind, streams):
    miss = talk.ask(QUESTION, stream=streams[0], kind=kind)
    hits = [talk.ask(QUESTION, stream=stream) for stream in streams]
    assert (miss.text, miss.reason, len(provider.calls)) == (TEXT, "no-candidate", 1)
    assert [(hit.reason, hit.said) for hit in hits] == [("exact", miss.said)] * 2
    assert len({each.id for each in (miss, *hits)}) == 3


def test_a_rewording_hits_and_a_trap_does_not(talk, provider):
    miss = talk.ask("How do I lock the greenhouse vent?")
    hit = talk.ask("What's the way to lock the greenhouse vent?", stream=True)
    assert (hit.reason, hit.said) == ("similar", miss.said)
    talk.ask("How do I unlock the greenhouse vent?")
    assert len(provider.calls) == 2


def test_signed_reasoning_is_not_served_to_another_wording(talk):
    talk.ask(QUESTION, kind="signed")
    assert talk.ask(REWORDED).reason == "no-candidate"


@pytest.mark.parametrize("fault", ["cut short", "error, then a good ending"])
def test_a_stream_that_does_not_end_well_is_not_stored(talk, provider, fault):
    *opening, ending = talk.api.answer("text")[1]
    pieces = opening if fault == "cut short" else [*opening, talk.api.error, ending]
    with contextlib.suppress(RuntimeError, *FAILURES):
        talk.ask(QUESTION, stream=True, pieces=pieces)
    assert (talk.ask(QUESTION).reason, len(provider.calls)) == ("no-candidate", 2)


def test_an_error_passes_once_with_its_rate_limit_headers(talk, provider):
    provider.script.append(
        replying({"error": {"code": 429, "message": "Slow down."}}, 429, {"Retry-After": "7"})
    )
    with pytest.raises(FAILURES, match="Slow down") as failure:
        talk.api.ask([talk.api.user(QUESTION)], False, False)
    assert (failure.value.response.headers["retry-after"], len(provider.calls)) == ("7", 1)
    assert talk.ask(QUESTION).reason == "no-candidate"


@pytest.mark.parametrize("stream", [False, True])
def test_a_compressed_reply_is_read_by_both_the_caller_and_the_cache(talk, provider, stream):
    reply, pieces = talk.api.answer("text")
    body = gzip.compress(b"".join(pieces) if stream else json.dumps(reply).encode())
    provider.script.append((streaming if stream else replying)(body, headers={"Content-Encoding": "gzip"}))
    miss = talk.api.ask([talk.api.user(QUESTION)], stream, False)
    hit = talk.ask(QUESTION)
    assert (miss.text, hit.reason, hit.said) == (TEXT, "exact", miss.said)


def test_a_tool_call_is_not_stored_by_default(talk):
    assert [talk.ask(QUESTION, kind="tool", tools=True).reason for _ in range(2)] == ["no-candidate"] * 2
