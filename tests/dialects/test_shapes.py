"""What each dialect makes of requests and replies, with no server."""

import json

import pytest
from anthropic.types import RawMessageStreamEvent
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

from likewise.dialects import dialect_for
from likewise.dialects.base import MALFORMED, Usage
from likewise.dialects.sse import EventReader
from likewise.policy import Api
from likewise.recorder import Recorder
from tests.dialects.apis import user
from tests.dialects.bare import ANTHROPIC, ASKED, CHAT, GEMINI, RESPONSES, read, reply_of

_OPENAI = "stream stream_options metadata user safety_identifier service_tier prompt_cache_key "
_OPENAI += "prompt_cache_retention prompt_cache_options"
HARMLESS = {
    CHAT: [*_OPENAI.split(), "store"],
    RESPONSES: _OPENAI.split(),
    ANTHROPIC: ["stream", "metadata", "service_tier", "cache_control"],
    GEMINI: ["labels", "serviceTier", "service_tier", "store", "cacheControl", "cache_control"],
}
SETTINGS = [
    "model",
    "temperature",
    "seed",
    "thinking",
    "reasoning",
    "tool_choice",
    "toolConfig",
    "instructions",
]


def named(value):
    return type(value).__name__


def shaped(kind=None, **fields):
    """An object that may hold a field that no dialect knows."""
    fields = {n: v if isinstance(v, st.SearchStrategy) else st.just(v) for n, v in fields.items()}
    return st.fixed_dictionaries(
        {"type": st.just(kind), **fields} if kind else fields, optional={"x": values}
    )


def some(strategy, least=0):
    return st.lists(strategy, min_size=least, max_size=3)


text = st.text(max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | text,
    lambda inner: some(inner) | st.dictionaries(st.sampled_from("xyz"), inner, max_size=3),
    max_leaves=4,
)
spoken = shaped("output_text", text=text, annotations=some(shaped()), logprobs=some(shaped()))
items = st.one_of(
    shaped("message", id="msg", status="completed", content=some(spoken)),
    shaped(
        "reasoning",
        id=st.uuids().map(str),
        summary=some(shaped("summary_text", text=text)),
        encrypted_content=text,
    ),
    shaped("function_call", name=text, arguments=text),
    shaped("custom_tool_call", name=text, input=text),
)
blocks = st.one_of(
    shaped("text", text=text, citations=st.none() | some(shaped())),
    shaped("thinking", thinking=text, signature=text),
    shaped("redacted_thinking", data=text),
    shaped("tool_use", id=text, input=shaped()),
)
parts = shaped(text=text) | shaped(text=text, thoughtSignature=text) | shaped(functionCall=shaped())
candidates = some(
    shaped(content=shaped(parts=some(parts)), finishReason="STOP", citationMetadata=shaped()), 1
)
REPLIES = {
    RESPONSES: shaped(id="resp_n", status="completed", output=some(items), usage=shaped()),
    ANTHROPIC: shaped(id="msg_n", content=some(blocks), stop_reason=text, usage=shaped(output_tokens=7)),
    GEMINI: shaped(
        responseId="n", candidates=candidates.map(lambda all: [{**c, "index": i} for i, c in enumerate(all)])
    ),
}


@pytest.mark.parametrize("dialect", REPLIES, ids=named)
@settings(max_examples=60)
@given(st.sampled_from([b"\n", b"\r\n", b"\r"]), st.data())
def test_folding_a_replay_gives_the_reply_back_however_it_is_split(dialect, newline, data):
    reply = data.draw(REPLIES[dialect])
    stream = newline.join(
        [*dialect.replay(dialect.pack(reply), read(dialect, stream=True), "n").splitlines(), b""]
    )
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stream)), max_size=12)))
    pieces = [stream[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    recorder = Recorder(dialect, "text/event-stream", "")
    assert next(filter(None, map(recorder.feed, [*filter(None, pieces), b""]))) == reply


@pytest.mark.parametrize("dialect", ASKED, ids=named)
@given(st.sampled_from(SETTINGS) | st.text(min_size=1), values, values)
def test_any_field_that_is_not_known_to_be_harmless_changes_the_key(dialect, name, one, other):
    assume(one != other and name not in HARMLESS[dialect])
    try:
        keyed = [read(dialect, **fields).keyed for fields in ({}, {name: one}, {name: other})]
    except MALFORMED:
        assume(False)
    assert len(set(map(json.dumps, keyed))) == 3


@pytest.mark.parametrize("dialect", ASKED, ids=named)
def test_harmless_fields_leave_the_key_alone(dialect):
    fields = {name: True if name == "stream" else {"a": "b"} for name in HARMLESS[dialect]}
    assert all(read(dialect, **{name: value}).keyed == read(dialect).keyed for name, value in fields.items())


@pytest.mark.parametrize("kind", ["text", "signed", "tool"])
@pytest.mark.parametrize(
    ("dialect", "typed"),
    [(RESPONSES, ResponseStreamEvent), (ANTHROPIC, RawMessageStreamEvent)],
    ids=["responses", "anthropic"],
)
def test_every_replayed_event_fits_the_sdks_own_type(dialect, typed, kind):
    stream = dialect.replay(dialect.pack(reply_of(dialect, kind)), read(dialect, stream=True), "n")
    assert len(list(map(TypeAdapter(typed).validate_json, EventReader().feed(stream)))) > 5


def test_nothing_that_a_response_repeats_of_its_request_is_stored():
    schema = {"format": {"type": "json_schema", "name": "n", "schema": {"title": "private"}}}
    asked = {"instructions": "private", "tools": [{"type": "function", "name": "private"}], "text": schema}
    asked |= {
        "user": "private",
        "metadata": {"a": "private"},
        "input": "private",
        "prompt_cache_key": "private",
    }
    reply = {**reply_of(RESPONSES), **asked, "id": "resp_n"}
    packed = RESPONSES.pack(reply)
    assert b"private" not in packed
    assert json.loads(RESPONSES.replay(packed, read(RESPONSES, **asked), "n")) == reply


LINK = "https://example.com/a.png"
PICTURE = {"type": "image", "source": {"type": "url", "url": LINK}}


def added(**definition):
    return {"type": "tool_addition", "tool": {"type": "tool_definition", "definition": definition}}


def test_a_tool_of_the_callers_own_may_be_added_in_a_conversation():
    known = {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "count"}}
    blocks = [added(name="weigh", input_schema={}), added(type="custom", name="sort"), known]
    assert not read(ANTHROPIC, messages=[{"role": "system", "content": blocks}, user("Hi")]).outside_state


@pytest.mark.parametrize(
    ("dialect", "fields"),
    [
        *[
            (RESPONSES, {name: "x"})
            for name in ("previous_response_id", "conversation", "background", "prompt")
        ],
        (RESPONSES, {"tools": [{"type": "web_search"}]}),
        (RESPONSES, {"input": [{"id": "msg_1"}, user("Hi")]}),
        (RESPONSES, {"input": [user([{"type": "input_file", "file_url": LINK}])]}),
        (ANTHROPIC, {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
        *[
            (ANTHROPIC, {"messages": [{"role": role, "content": [block]}, user("Hi")]})
            for role, block in [
                ("system", added(type="web_search_20250305", name="web_search")),
                ("system", {"type": "tool_addition", "tool": {"type": "mcp_toolset_reference"}}),
                (
                    "assistant",
                    {"type": "compaction", "content": "…", "tool_changes": [added(type="mcp_toolset")]},
                ),
            ]
        ],
        (ANTHROPIC, {"max_tokens": 0}),
        (ANTHROPIC, {"container": {}}),
        (ANTHROPIC, {"messages": [user([{"type": "tool_result", "content": [PICTURE]}])]}),
        (GEMINI, {"cached_content": "cachedContents/1"}),
        (GEMINI, {"tools": {"google_search": {}}}),
        (GEMINI, {"contents": {"parts": {"file_data": {"file_uri": LINK}}}}),
    ],
    ids=named,
)
def test_a_request_that_depends_on_outside_state_is_known(dialect, fields):
    assert (read(dialect).outside_state, read(dialect, **fields).outside_state) == (False, True)


@pytest.mark.parametrize(
    ("dialect", "fields"),
    [
        (RESPONSES, {"text": {"format": {"type": "json_object"}}}),
        (RESPONSES, {"include": ["message.output_text.logprobs"]}),
        (ANTHROPIC, {"output_config": {"format": {"type": "json_schema"}}}),
        (GEMINI, {"generation_config": {"response_mime_type": "application/json"}}),
    ],
    ids=named,
)
def test_output_that_is_forced_into_a_shape_is_literal(dialect, fields):
    assert [dialect.turn(read(dialect, **each)).literal for each in ({}, fields)] == [False, True]


@pytest.mark.parametrize("dialect", ASKED, ids=named)
def test_each_api_has_a_temperature(dialect):
    hot = {"generation_config": {"temperature": 1.3}} if dialect is GEMINI else {"temperature": 1.3}
    assert (read(dialect).temperature, read(dialect, **hot).temperature) == (0, 1.3)


def test_words_beside_a_tool_result_are_screened_but_are_no_question():
    said = [
        {"type": "tool_result", "tool_use_id": "t", "content": "17"},
        {"type": "text", "text": "And now?"},
    ]
    turn = ANTHROPIC.turn(read(ANTHROPIC, messages=[user(said)]))
    assert (turn.text, turn.rest) == ("And now?", None)


@pytest.mark.parametrize(
    ("dialect", "fields"),
    [
        (RESPONSES, {"status": "incomplete"}),
        (
            RESPONSES,
            {
                "output": [
                    *reply_of(RESPONSES)["output"],
                    {"type": "message", "content": [{"type": "refusal"}]},
                ]
            },
        ),
        *[(ANTHROPIC, {"stop_reason": reason}) for reason in ("max_tokens", "pause_turn", "refusal", None)],
        (GEMINI, {"candidates": [{**reply_of(GEMINI)["candidates"][0], "finishReason": "MAX_TOKENS"}]}),
        (GEMINI, {"candidates": [], "promptFeedback": {"blockReason": "SAFETY"}}),
    ],
    ids=named,
)
def test_a_reply_that_was_cut_off_or_refused_is_not_complete(dialect, fields):
    assert [dialect.summarize(reply_of(dialect) | each).complete for each in ({}, fields)] == [True, False]


CACHED = {"cached_tokens": 60, "cache_write_tokens": 30}
WRITTEN = {"cache_creation_input_tokens": 30, "cache_creation": {"ephemeral_1h_input_tokens": 20}}
THOUGHT = {"candidatesTokenCount": 2, "thoughtsTokenCount": 3}


@pytest.mark.parametrize(
    ("dialect", "reported", "usage"),
    [
        (CHAT, {"prompt_tokens": 100, "completion_tokens": 5}, Usage(100, 5)),
        (CHAT, {"prompt_tokens": 100, "prompt_tokens_details": CACHED}, Usage(100, None, 60, 30)),
        (
            CHAT,
            {"prompt_tokens": 100, "prompt_cache_hit_tokens": 0, "prompt_cache_miss_tokens": 100},
            Usage(100, None, 0),
        ),
        (
            RESPONSES,
            {"input_tokens": 100, "output_tokens": 5, "input_tokens_details": CACHED},
            Usage(100, 5, 60, 30),
        ),
        (
            ANTHROPIC,
            {"input_tokens": 10, "cache_read_input_tokens": 60, **WRITTEN},
            Usage(100, None, 60, 30, 20),
        ),
        (GEMINI, {"promptTokenCount": 100, "cachedContentTokenCount": 60, **THOUGHT}, Usage(100, 5, 60)),
        *[(dialect, None, Usage()) for dialect in ASKED],
    ],
    ids=named,
)
def test_usage_means_the_same_for_every_provider(dialect, reported, usage):
    summary = dialect.summarize({**reply_of(dialect), "usage": reported, "usageMetadata": reported})
    assert summary.usage == usage and summary.model in ("m", "stand-in")


@pytest.mark.parametrize(
    ("dialect", "fields", "labels"),
    [
        (
            CHAT,
            {"messages": [{"role": "system", "content": "Be brief."}, user("Hi")]},
            "tools,system prompt,message 2",
        ),
        (RESPONSES, {"instructions": "Be brief."}, "tools,system prompt,message 1"),
        (
            ANTHROPIC,
            {"system": [{"type": "text", "text": "Be brief.", "cache_control": {}}]},
            "tools,system prompt,message 1",
        ),
        (GEMINI, {"system_instruction": {"parts": {"text": "Be brief."}}}, "system prompt,tools,message 1"),
    ],
    ids=named,
)
def test_a_prompts_parts_come_in_the_order_of_the_prefix_cache(dialect, fields, labels):
    call = read(dialect, **fields, tools=[{"type": "custom"}])
    parts = dialect.prompt_parts(call)
    assert ",".join(dict(parts)) == labels
    assert (dict(parts)["system prompt"], dialect.turn(call).system, parts[-1][1]) == (
        "Be brief.",
        "Be brief.",
        "Hi",
    )


@pytest.mark.parametrize(
    ("api", "path", "provider"),
    [
        (Api.OPENAI, "/responses", "openai"),
        (Api.OPENAI, "/responses/input_tokens", None),
        (Api.AZURE_OPENAI, "/openai/v1/responses", "azure.ai.openai"),
        (Api.ANTHROPIC, "/v1/messages/count_tokens", None),
        (Api.GEMINI, "/v1/models/m:generateContent", "gcp.gemini"),
        (Api.GEMINI, "/v1/models/m:countTokens", None),
        (Api.GEMINI, "/v1/projects/p/locations/l/endpoints/7:streamGenerateContent", "gcp.vertex_ai"),
    ],
)
def test_only_routes_that_generate_are_cached(api, path, provider):
    assert getattr(dialect_for(api, path), "provider", None) == provider


def test_rules_see_an_azure_deployment_as_the_model():
    path = "/openai/deployments/support/chat/completions"
    assert dialect_for(Api.AZURE_OPENAI, path).read(path, ASKED[CHAT]).model == "support"
