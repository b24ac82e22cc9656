"""The ledger against a calculation by hand, and prefix advice."""

import json
import uuid

import httpx
import pytest

from likewise.dialects.base import Usage
from likewise.ledger import MAX_LINES, Books, Line, Where
from likewise.prices import cost
from tests.support.provider import completion, replying
from tests.support.served import Served, chat

TEXT = "Loam is a rich soil of sand, silt and clay."
APIS = {"openai": "OpenAI", "anthropic": "Anthropic", "gemini": "Gemini"}
PRICES = [
    {"model": "priced-*", "input": 2, "output": 10, "cacheRead": 0.2, "cacheWrite": 2.5, "cacheWriteLong": 4}
]
NOTHING = dict.fromkeys(["input", "output", "cache_read", "cache_write", "cache_write_1h"])


def as_chat(usage):
    return "/openai/chat/completions", chat("Define loam."), {**completion(TEXT), "usage": usage}


def as_responses(usage):
    message = {
        "type": "message",
        "id": "msg_1",
        "role": "assistant",
        "content": [{"type": "output_text", "text": TEXT}],
    }
    reply = {"id": "resp_1", "object": "response", "status": "completed", "output": [message], "usage": usage}
    return "/openai/responses", {"input": "Define loam.", "store": False}, reply


def as_anthropic(usage):
    reply = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": TEXT}],
    }
    return (
        "/anthropic/v1/messages",
        chat("Define loam.", max_tokens=99),
        {**reply, "stop_reason": "end_turn", "usage": usage},
    )


def as_gemini(usage):
    candidate = {"content": {"role": "model", "parts": [{"text": TEXT}]}, "finishReason": "STOP"}
    body = {"contents": [{"role": "user", "parts": [{"text": "Define loam."}]}]}
    return (
        "/gemini/v1/models/MODEL:generateContent",
        body,
        {"candidates": [candidate], "usageMetadata": usage},
    )


@pytest.fixture
def model(served):
    upstreams = [{"name": name, "api": api, "url": served.upstream} for name, api in APIS.items()]
    served.apply(upstreams=upstreams, prices=PRICES)
    return f"priced-{uuid.uuid4().hex}"


@pytest.fixture(scope="module")
def _served(_provider, tmp_path_factory):
    """Of its own, since the other tests' models would use up the ledger's lines."""
    with Served(tmp_path_factory.mktemp("ledger"), _provider.url) as served:
        yield served


def of(model, items):
    return [each for each in items if each["model"] == model]


@pytest.mark.parametrize(
    ("exchange", "tokens", "millionths"),
    [
        (
            as_chat(
                {
                    "prompt_tokens": 1000,
                    "completion_tokens": 50,
                    "prompt_tokens_details": {"cached_tokens": 600},
                }
            ),
            {"input": 1000, "output": 50, "cache_read": 600},
            400 * 2 + 600 * 0.2 + 50 * 10,
        ),
        (
            as_chat({"prompt_tokens": 1000, "completion_tokens": 50, "prompt_cache_hit_tokens": 0}),
            {"input": 1000, "output": 50, "cache_read": 0},
            1000 * 2 + 50 * 10,
        ),
        (as_chat({"prompt_tokens": 1000, "completion_tokens": 50}), {"input": 1000, "output": 50}, 2500),
        (as_chat(None), {}, None),
        (
            as_responses(
                {
                    "input_tokens": 1000,
                    "output_tokens": 50,
                    "input_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 300},
                }
            ),
            {"input": 1000, "output": 50, "cache_read": 600, "cache_write": 300},
            100 * 2 + 600 * 0.2 + 300 * 2.5 + 50 * 10,
        ),
        (
            as_anthropic(
                {
                    "input_tokens": 100,
                    "output_tokens": 50,
                    "cache_read_input_tokens": 600,
                    "cache_creation_input_tokens": 300,
                    "cache_creation": {"ephemeral_5m_input_tokens": 200, "ephemeral_1h_input_tokens": 100},
                }
            ),
            {"input": 1000, "output": 50, "cache_read": 600, "cache_write": 300, "cache_write_1h": 100},
            100 * 2 + 600 * 0.2 + 200 * 2.5 + 100 * 4 + 50 * 10,
        ),
        (
            as_gemini(
                {
                    "promptTokenCount": 1000,
                    "cachedContentTokenCount": 600,
                    "candidatesTokenCount": 20,
                    "thoughtsTokenCount": 30,
                }
            ),
            {"input": 1000, "output": 50, "cache_read": 600},
            400 * 2 + 600 * 0.2 + 50 * 10,
        ),
    ],
    ids=["chat", "deepseek", "no-cache-field", "no-usage", "responses", "anthropic", "gemini"],
)
def test_a_miss_and_two_hits_are_booked_to_the_token(served, provider, model, exchange, tokens, millionths):
    path, body, reply = exchange
    provider.script.append(replying(reply))
    for _ in range(3):
        url = f"http://127.0.0.1:{served.port}{path.replace('MODEL', model)}"
        httpx.post(url, json=body if "MODEL" in path else {**body, "model": model}).raise_for_status()
    (line,) = of(model, served.report()["ledger"])
    assert (line["tenant"], line["upstream"], line["lookups"]) == ("default", path.split("/")[1], 1)
    for kind, calls in (("spent", 1), ("saved", 2)):
        assert line[kind]["tokens"] == NOTHING | {name: count * calls for name, count in tokens.items()}
        assert line[kind]["unreported"] == {name: 0 if name in tokens else calls for name in NOTHING}
        assert line[kind]["dollars"] == (millionths and pytest.approx(millionths * calls / 1e6))


def test_savings_are_gross_until_the_cache_has_a_cost_and_an_unknown_price_is_no_zero(served, caller, model):
    for name in (model, model, "own-model", "own-model"):
        caller.ask("Define loam.", model=name)
    assert of("own-model", served.report()["ledger"])[0]["saved"]["dollars"] is None
    shown = served.run("report").stdout
    assert all(each in shown for each in ("Gross savings", "no price", "reported", "Hit rate")), shown

    served.apply(prices=PRICES, hourlyCost=36)
    found = json.loads(served.run("report", "--json").stdout)
    assert found["savings"]["net"] == pytest.approx(found["savings"]["gross"] - 36 * found["hours"])


def test_built_in_prices_go_by_the_upstreams_url():
    usage, where = Usage(1_000_000, 0, 400_000), Where("a", "b", "my-deployment")
    assert cost(usage, where, "https://api.openai.com/v1", "gpt-4o-2024-08-06", ()) == pytest.approx(
        0.6 * 2.5 + 0.4 * 1.25
    )
    assert cost(usage, where, "http://gateway.invalid/v1", "gpt-4o-2024-08-06", ()) is None


def test_made_up_models_share_one_line():
    books = Books(0)
    for n in range(1000):
        books.enter(Line(Where("a", "b", str(n)), lookups=1))
    assert (len(books.lines), sum(line.lookups for line in books.lines)) == (MAX_LINES + 1, 1000)


def persona(rules):
    return " ".join(
        f"Rule {n} of the house is to stay patient, warm and clear with every guest." for n in range(rules)
    )


@pytest.mark.parametrize("layout", ["memory first", "memory last", "short", "already discounted"])
def test_advice_is_given_only_where_a_long_static_part_follows_a_change(
    served, caller, provider, model, layout
):
    static = persona(20 if layout == "short" else 240)
    for turn in range(6):
        memory = f"What you remember of this guest so far: {uuid.uuid4().hex} was the last booking.\n"
        usage = {"prompt_tokens": len(static) // 4, "completion_tokens": 9}
        usage["prompt_tokens_details"] = {"cached_tokens": 4000 if layout == "already discounted" else 0}
        provider.script.append(replying({**completion(TEXT), "usage": usage}))
        system, question = (
            (static, memory) if layout == "memory last" else (memory + static, f"Is room {turn} quiet?")
        )
        caller.ask(question, system=system, model=model)
        assert json.loads(provider.calls[-1].body)["messages"][0]["content"] == system

    advice = of(model, served.report()["advice"])
    assert len(advice) == (layout == "memory first")
    for each in advice:
        assert (each["part"], each["cacheReadTokens"]) == ("system prompt", 0)
        assert each["character"] == pytest.approx(40, abs=12)
        assert each["staticTokens"] == pytest.approx(len(static) / 4, rel=0.03)
        assert each["dollarsPerCall"] == pytest.approx(each["staticTokens"] * 1.8 / 1e6)
        assert "the system prompt changes at about character" in " ".join(served.run("report").stdout.split())


def test_a_relayed_call_is_booked_under_the_model_that_was_asked_for(served, caller, model):
    assert caller.ask("Define loam.", model=model, web_search_options={}).reason == "outside-state"
    assert of(model, served.report()["ledger"])[0]["spent"]["dollars"] == pytest.approx(220 / 1e6)
