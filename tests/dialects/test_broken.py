"""A reply that calls itself complete, and is not, must not be replayed to its retries."""

import json

import httpx
import pytest

from tests.dialects.apis import TEXT
from tests.dialects.bare import ANTHROPIC, ASKED, CHAT, GEMINI, RESPONSES, read, reply_of
from tests.support.provider import DONE, chunk, completion, replying, streaming
from tests.support.served import reason_of

PATHS = {
    CHAT: "openai/chat/completions",
    RESPONSES: "openai/responses",
    ANTHROPIC: "anthropic/v1/messages",
    GEMINI: "gemini/v1beta/models/m:generateContent",
}
BROKEN, WHOLE = '{"steps": ["fill", "boil",', '{"steps": ["fill", "boil"]}\n'


def named(value):
    return type(value).__name__


def saying(dialect, text):
    return json.loads(json.dumps(reply_of(dialect)).replace(json.dumps(TEXT), json.dumps(text)))


@pytest.fixture
def stored(route, key, provider):
    """Whether the repeat of a request gets the provider's reply to it."""
    with httpx.Client(base_url=route(), headers={"authorization": key}) as client:

        def ask_twice(dialect, fields, handler):
            provider.script.clear()
            provider.script.extend([handler] * 2)
            replies = [client.post(PATHS[dialect], json=ASKED[dialect] | fields) for _ in range(2)]
            return reason_of(replies[1]) == "exact"

        yield ask_twice


@pytest.mark.parametrize(
    ("dialect", "fields"),
    [
        (CHAT, {"response_format": {"type": "json_object"}}),
        (CHAT, {"structured_outputs": {"json": {"type": "object"}}}),
        (RESPONSES, {"text": {"format": {"type": "json_schema", "schema": {}}}}),
        (ANTHROPIC, {"output_config": {"format": {"type": "json_schema"}}}),
        (GEMINI, {"generation_config": {"response_mime_type": "application/json"}}),
    ],
    ids=named,
)
def test_what_was_asked_for_as_json_must_be_json(stored, dialect, fields):
    texts = (BROKEN, f"Sure! {WHOLE}", WHOLE)
    assert [stored(dialect, fields, replying(saying(dialect, each))) for each in texts] == [
        False,
        False,
        True,
    ]


def test_every_choice_must_be():
    call = read(CHAT, response_format={"type": "json_object"})
    for second, expected in ((BROKEN, False), (WHOLE, True)):
        choices = [completion(text)["choices"][0] | {"index": i} for i, text in enumerate((WHOLE, second))]
        assert call.is_answered_by(CHAT.summarize({"choices": choices}), 0) is expected


@pytest.mark.parametrize("dialect", [CHAT, RESPONSES], ids=named)
def test_so_must_a_tools_arguments(dialect):
    whole = json.dumps(reply_of(dialect, "tool"))
    replies = whole, whole.replace(": 4}", ": ")
    assert [dialect.summarize(json.loads(each)).complete for each in replies] == [True, False]


@pytest.mark.parametrize(
    ("dialect", "limited"),
    [
        (CHAT, lambda most: {"max_tokens": most}),
        (CHAT, lambda most: {"max_completion_tokens": most}),
        (ANTHROPIC, lambda most: {"max_tokens": most}),
        (GEMINI, lambda most: {"generationConfig": {"maxOutputTokens": most}}),
    ],
    ids=named,
)
def test_a_reply_that_used_all_its_tokens_was_cut_off(stored, dialect, limited):
    assert [stored(dialect, limited(most), replying(reply_of(dialect))) for most in (20, 21)] == [False, True]


def test_a_stream_without_usage_is_counted_by_its_events(stored):
    stream = streaming(
        b"".join([*(chunk(content=" word") for _ in range(7)), chunk("stop", content=" a"), DONE])
    )
    assert [stored(CHAT, {"stream": True, "max_tokens": most}, stream) for most in (8, 9)] == [False, True]


@pytest.mark.parametrize(("used", "expected"), [(45, True), (59, True), (60, False)])
def test_each_choice_has_the_whole_limit(used, expected):
    choices = [completion(TEXT)["choices"][0] | {"index": i} for i in range(3)]
    summary = CHAT.summarize({"choices": choices, "usage": {"completion_tokens": used}})
    assert read(CHAT, n=3, max_tokens=20).is_answered_by(summary, 0) is expected

    candidates = [reply_of(GEMINI)["candidates"][0] | {"index": i} for i in range(3)]
    summary = GEMINI.summarize({"candidates": candidates, "usageMetadata": {"candidatesTokenCount": used}})
    call = read(GEMINI, generationConfig={"candidateCount": 3, "maxOutputTokens": 20})
    assert call.is_answered_by(summary, 0) is expected
