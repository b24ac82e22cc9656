"""The policy and the caller's headers, as a running cache obeys them."""

import time

import pytest

from tests.support.provider import completion, replying
from tests.support.served import eventually

PASSWORD, REWORDED = "How do I change my password?", "What's the way to change my password?"


def test_an_entry_ends_at_its_ttl_however_popular_it_is(served, caller):
    served.apply(ttl="3s")
    first = caller.ask(PASSWORD)
    stored_by = time.monotonic()
    assert [caller.ask(PASSWORD).text, caller.ask(REWORDED).text] == [first.text] * 2
    while time.monotonic() < stored_by + 3:
        caller.post(
            json={"model": "stand-in", "messages": [{"role": "user", "content": PASSWORD}]},
            headers={"Cache-Control": "only-if-cached"},
        )
        time.sleep(0.3)
    second = caller.ask(REWORDED)
    assert not second.hit
    assert caller.ask(PASSWORD).text == second.text


def test_a_shorter_ttl_applies_to_what_is_stored(served, caller):
    caller.ask(PASSWORD)
    served.apply(ttl="100ms")
    assert not caller.ask(PASSWORD).hit


def test_the_off_switch_overrides_every_rule(served, caller):
    caller.ask(PASSWORD)
    served.apply(mode="Disabled", rules=[{"name": "all", "when": {"model": "*"}, "mode": "Serve"}])
    assert caller.ask(PASSWORD).reason == "disabled"
    served.apply()
    assert caller.ask(PASSWORD).hit


def test_shadow_serves_nothing_and_says_what_would_have_hit(served, caller, provider):
    served.apply(mode="Shadow")
    assert [caller.ask(each).reason for each in (PASSWORD, PASSWORD, REWORDED)] == [
        "no-candidate",
        "shadow",
        "shadow",
    ]
    assert len(provider.calls) == 3


def test_the_first_rule_that_matches_wins(served, caller):
    served.apply(
        rules=[
            {"name": "ideas", "when": {"header": {"X-Task": "ideas"}}, "mode": "Disabled"},
            {"name": "code", "when": {"model": "*-codex"}, "match": {"strategy": "Exact"}},
        ]
    )
    reasons = [caller.ask(each, model="gpt-codex").reason for each in (PASSWORD, REWORDED, PASSWORD)]
    assert reasons == ["exact-only", "exact-only", "exact"]
    assert caller.ask(PASSWORD, model="gpt-codex", headers={"x-task": "ideas"}).reason == "disabled"
    assert [caller.ask(each).hit for each in (PASSWORD, REWORDED)] == [False, True]


def test_a_stricter_policy_forgets_what_the_looser_one_proved(served, caller):
    caller.ask(PASSWORD)
    assert caller.ask(REWORDED).hit
    served.apply(match={"minSimilarity": 0.9999}, bypass={"patterns": ["^How do I change"]})
    assert [caller.ask(REWORDED).reason, caller.ask(PASSWORD).reason] == ["no-candidate", "pattern"]


@pytest.mark.parametrize(
    "text", ["spec: {upstreams: [{name: a, url: 'http://a.invalid'}], tll: 1h}", "spec: [", ""]
)
def test_the_last_good_policy_outlives_a_bad_edit(served, caller, text):
    caller.ask(PASSWORD)
    complaints = served.log.count("last good policy")
    served.policy_file.write_text(text)
    eventually(lambda: served.log.count("last good policy") == complaints + 1)
    assert caller.ask(PASSWORD).hit


def test_no_cache_replaces_the_answer_for_every_wording(caller):
    old = caller.ask(PASSWORD)
    assert caller.ask(REWORDED).text == old.text
    fresh = caller.ask(PASSWORD, headers={"Cache-Control": "No-Cache"})
    assert (fresh.reason, fresh.text != old.text) == ("no-cache", True)
    assert [caller.ask(REWORDED).text, caller.ask(PASSWORD).text] == [fresh.text] * 2


def test_no_store_reads_but_does_not_write(caller):
    no_store = {"Cache-Control": "no-store"}
    assert [caller.ask(PASSWORD, headers=each).hit for each in (no_store, None, no_store)] == [
        False,
        False,
        True,
    ]


def test_max_age_refuses_an_older_answer(caller):
    caller.ask(PASSWORD)
    time.sleep(1.1)
    old_enough = caller.ask(PASSWORD, headers={"Cache-Control": "max-age=600"})
    assert int(old_enough.headers["age"]) >= 1
    assert not caller.ask(PASSWORD, headers={"Cache-Control": "max-age=1"}).hit


def test_too_many_tags_are_not_silently_dropped(caller):
    assert caller.ask(PASSWORD, headers={"Likewise-Tags": ",".join(map(str, range(33)))}).reason == "bad-tags"


def test_a_tighter_bypass_reaches_what_is_already_stored(served, caller, provider):
    served.apply(bypass={"toolCalls": False})
    call = {"id": "call_1", "type": "function", "function": {"name": "sail", "arguments": "{}"}}
    provider.script.append(replying(completion(None, "tool_calls", tool_calls=[call])))
    caller.ask("Can we sail?"), caller.ask(PASSWORD)
    assert caller.ask(REWORDED).hit
    served.apply(bypass={"patterns": ["^How do I change"]})
    assert [caller.ask("Can we sail?").hit, caller.ask(REWORDED).hit] == [False, False]
