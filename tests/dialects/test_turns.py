"""A hit never breaks the caller's next turn, or leads into another's prompt, however loose the policy."""

import json
import uuid

import pytest

from tests.dialects.apis import APIS, ARGUMENTS, TEXT, Anthropic, Responses, Talk
from tests.support.provider import replying

QUESTION, REWORDED = "How do I change my password?", "What's the way to change my password?"


@pytest.fixture
def proxy(route):
    return route(bypass={"toolCalls": False}, scope={"shareAcross": ["Credentials", "EndUsers"]})


@pytest.fixture
def callers(proxy, key, provider):
    """Gives two callers whom the provider has accepted, and a way to ask in a context of this test alone."""

    def make(api):
        talks = [Talk(api(proxy, f"{key}-{name}"), provider) for name in "ab"]
        for talk in talks:
            talk.ask("Hello")
        provider.calls.clear()
        opening = [
            api.user(f"Good morning, this is about ticket {uuid.uuid4().hex[:8]}."),
            *talks[0].ask("Hello").said,
        ]
        return *talks, lambda question: [*opening, api.user(question)]

    return make


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", APIS)
def test_a_tool_loop_hits_turn_by_turn_and_only_when_identical(api, stream, callers, provider):
    talk, _, after = callers(api)

    def loop(question, result, stream):
        call = talk.ask(after(question), kind="tool", tools=True, stream=stream)
        answer = talk.ask(
            [*after(question), *call.said, talk.api.result(call, result)], tools=True, stream=stream
        )
        assert (call.calls, answer.text, answer.calls) == ([("count", ARGUMENTS)], TEXT, [])
        return call.reason, answer.reason

    assert loop(QUESTION, "17", stream) == ("no-candidate", "no-question")
    assert loop(QUESTION, "17", not stream) == loop(QUESTION, "17", stream) == ("exact", "exact")
    assert loop(QUESTION, "18", stream) == ("exact", "no-question")
    assert loop(REWORDED, "17", stream) == ("no-candidate", "no-question")
    assert len(provider.calls) == 5


@pytest.mark.parametrize("api", APIS)
def test_signed_reasoning_goes_only_to_the_caller_it_was_made_for(api, callers):
    one, other, after = callers(api)
    one.ask(after("Define loam."))
    one.ask(after(QUESTION), kind="signed")
    assert one.ask(after(QUESTION)).reason == other.ask(after("Define loam.")).reason == "exact"
    assert other.ask(after(QUESTION)).reason == "no-candidate"


def test_an_id_that_can_be_continued_goes_only_to_the_same_request_of_the_same_caller(callers, provider):
    one, other, after = callers(Responses)
    asked = {"store": True, "user": "ann", "metadata": {"ticket": "1"}}
    one.ask(after(QUESTION), **asked)
    hit = one.ask(after(QUESTION), **asked, stream=True)
    assert (hit.reason, hit.id) == ("exact", "resp_original")
    misses = [
        other.ask(after(QUESTION), **asked),
        one.ask(after(REWORDED), **asked),
        one.ask(after(QUESTION), **asked | {"user": "bob"}),
        one.ask(after(QUESTION), **asked | {"metadata": {"ticket": "2"}}),
    ]
    assert [miss.reason for miss in misses] == ["exact-only"] * 4
    assert one.ask("Why?", previous_response_id=hit.id).reason == "outside-state"
    assert json.loads(provider.calls[-1].body)["previous_response_id"] == "resp_original"


def test_an_answer_that_the_provider_did_not_keep_is_not_served_to_a_caller_who_may_continue(callers):
    one, _, after = callers(Responses)
    one.ask(after(QUESTION), store=False)
    assert one.ask(after(QUESTION), store=None).reason == "exact-only"


@pytest.mark.parametrize("stream", [False, True])
def test_a_hit_echoes_its_own_request_and_nothing_of_the_first(callers, provider, stream):
    one, other, after = callers(Responses)
    first = {"instructions": "You answer for a shop.", "user": "ann", "metadata": {"ticket": "t-1"}}
    provider.script.clear()
    provider.script.append(replying(one.api.answer("text", **first, input=after(QUESTION))[0]))
    one.api.ask(after(QUESTION), False, False, **first)
    hit = other.ask(after(REWORDED), instructions=first["instructions"], user="bob", stream=stream)
    reply = other.api.last
    assert (hit.reason, reply.instructions, reply.user, reply.metadata) == (
        "similar",
        first["instructions"],
        "bob",
        {},
    )
    assert reply.input == after(REWORDED) and reply.id != "resp_original"


def test_an_id_is_not_handed_out_when_the_provider_may_soon_forget_it(route, key, provider):
    talk = Talk(Responses(route(ttl="1440h"), key), provider)
    lasting = {"Cache-Control": f"min-fresh={8 * 24 * 3600}"}
    reasons = [
        talk.ask(QUESTION, store=store, extra_headers=lasting).reason for store in (False, False, True, True)
    ]
    assert reasons == ["no-candidate", "exact", "exact-only", "exact-only"]


def test_an_anthropic_user_profile_is_an_end_user_when_credentials_are_shared(route, key, provider):
    talk = Talk(Anthropic(route(scope={"shareAcross": ["Credentials"]}), key), provider)

    def ask(profile):
        talk.api.sdk = talk.api.sdk.with_options(default_headers={"anthropic-user-profile-id": key + profile})
        talk.ask("Hello")
        return talk.ask(QUESTION).reason

    assert [ask(profile) for profile in "aab"] == ["no-candidate", "exact", "no-candidate"]
