import gzip

from hypothesis import given
from hypothesis import strategies as st

from likewise.dialects.chat import Chat
from likewise.recorder import MAX_REPLY_BYTES, Recorder
from tests.support.provider import DONE, chunk

CHAT = Chat()
ASKED = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xyz"), inner, max_size=3),
    max_leaves=6,
)
calls = st.fixed_dictionaries(
    {
        "id": st.text(min_size=1),
        "type": st.just("function"),
        "function": st.fixed_dictionaries({"name": st.text(), "arguments": st.text()}),
    }
)
messages = st.fixed_dictionaries(
    {"role": st.just("assistant"), "content": st.text()},
    optional={"reasoning_content": st.text(), "tool_calls": st.lists(calls, max_size=3), "x_own": values},
)


def record(pieces, content_type="text/event-stream", encoding=""):
    recorder = Recorder(CHAT, content_type, encoding)
    return next(filter(None, map(recorder.feed, [*filter(None, pieces), b""])), None)


@given(
    st.lists(messages, min_size=1, max_size=3), values, st.sampled_from([b"\n", b"\r\n", b"\r"]), st.data()
)
def test_folding_a_replay_gives_the_reply_back_however_it_is_split(messages, unknown, newline, data):
    choices = [
        {"index": i, "message": m, "finish_reason": "stop", "logprobs": None} for i, m in enumerate(messages)
    ]
    reply = {
        "id": "chatcmpl-n",
        "object": "chat.completion",
        "choices": choices,
        "usage": {"a": 1},
        "x": unknown,
    }
    call = CHAT.read("", {**ASKED, "stream": True, "stream_options": {"include_usage": True}})
    stream = CHAT.replay(CHAT.pack(reply), call, "n").replace(b"\n", newline)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stream)), max_size=12)))
    assert record(stream[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)) == reply


def test_calls_that_a_server_numbers_alike_are_not_run_together():
    whole = [{"id": name, "type": "function", "function": {"name": name, "arguments": "{}"}} for name in "ab"]
    pieces = [chunk(role="assistant", tool_calls=[{"index": 0, **call}]) for call in whole]
    message = record([*pieces, chunk("tool_calls"), DONE])["choices"][0]["message"]
    assert (message["role"], message["tool_calls"]) == ("assistant", whole)


def test_a_small_reply_that_inflates_past_the_limit_is_dropped():
    body = b'{"choices": "' + b"a" * MAX_REPLY_BYTES + b'"}'
    assert record([gzip.compress(body)], "application/json", "gzip") is None
    assert record([gzip.compress(b'{"choices": []}')], "application/json", "gzip") == {"choices": []}


def test_only_search_models_count_as_reaching_outside():
    models = ("gpt-5-search-api", "sonar-pro", "o3-deep-research", "NousResearch/Hermes-3", "research-gpt4o")
    assert [CHAT.read("", {**ASKED, "model": each}).outside_state for each in models] == [True] * 3 + [
        False
    ] * 2


def test_a_tool_name_that_is_repeated_in_every_delta_is_kept_once():
    pieces = [
        chunk(tool_calls=[{"index": 0, "function": {"name": "get", "arguments": each}}]) for each in "{}"
    ]
    (call,) = record([*pieces, chunk("tool_calls"), DONE])["choices"][0]["message"]["tool_calls"]
    assert call["function"] == {"name": "get", "arguments": "{}"}
