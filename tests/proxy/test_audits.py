"""Audits, the error budget, Shadow and feedback."""

import csv
import json

import grpc
import pytest

from likewise_protos.cache_pb2 import FeedbackRequest
from likewise_protos.cache_pb2_grpc import CacheStub
from tests.support.provider import completion, replying
from tests.support.served import eventually

YES, NO = (
    "Yes, you can do that in the settings of the app.",
    "No, you cannot do that in the settings of the app.",
)
THINGS = ("report", "playlist", "invoice", "calendar", "dashboard", "recipe")


class Shop:
    """A caller whose model, and so whose pool, no other test has."""

    def __init__(self, served, caller, provider):
        self.served, self.caller, self.provider = served, caller, provider

    def ask(self, question, answer=YES, **options):
        self.provider.script.clear()
        self.provider.script.append(replying(completion(answer)))
        return self.caller.ask(question, model=self.caller.key, **options)

    def pool(self):
        return next((p for p in self.served.report()["pools"] if p["model"] == self.caller.key), None)

    def wait_for(self, **counts):
        return eventually(
            lambda: (pool := self.pool()) and counts.items() <= pool["wrongHits"].items() and pool
        )


@pytest.fixture
def shop(served, caller, provider):
    return Shop(served, caller, provider)


def stored(thing="report"):
    return f"Can I rename a {thing}?"


def reworded(thing="report"):
    return f"Is it possible to rename a {thing}?"


def test_an_audit_gets_the_providers_answer_and_measures_the_stored_one(served, shop):
    served.apply(match={"auditRate": 1})
    shop.ask(stored())
    assert [shop.ask(stored()).reason, shop.ask(reworded()).reason] == ["exact", "audit"]
    errors = shop.wait_for(right=1)["wrongHits"]
    assert (errors["rate"], errors["high"]) == (0, pytest.approx(0.975))
    assert served.metric("likewise_wrong_hit_rate", bound="high") > 0
    assert served.metric("likewise_checks_total", check="audit", finding="right") >= 1


def test_one_failed_audit_ends_similar_hits_on_its_entry_only(served, shop):
    shop.ask(stored()), shop.ask(stored("invoice"))
    served.apply(match={"auditRate": 1})
    assert shop.ask(reworded(), NO, headers={"Cache-Control": "no-store"}).text == NO
    shop.wait_for(wrong=1)
    served.apply()
    reasons = [shop.ask(each).reason for each in (reworded("invoice"), stored())]
    assert (reasons, shop.ask(reworded()).hit) == (["similar", "exact"], False)


def test_a_pool_over_its_budget_stops_until_misses_show_that_it_is_safe(served, shop):
    failing = ("folder", "project", "document", "channel", "team", "bookmark")
    for thing in (*THINGS, *failing):
        shop.ask(stored(thing))
    served.apply(match={"auditRate": 1})
    assert {shop.ask(reworded(thing), NO).reason for thing in failing} == {"audit"}
    eventually(lambda: (shop.pool() or {}).get("stopped"))
    assert served.metric("likewise_pools_stopped") >= 1
    assert "have stopped for tenant 'default'" in served.log

    served.apply(match={"errorBudget": 0.2})
    assert shop.ask(stored(THINGS[2])).reason == "exact"
    no_store = {"Cache-Control": "no-store"}
    wrong = served.metric("likewise_checks_total", check="stopped", finding="wrong")
    assert shop.ask(reworded(THINGS[4]), NO, headers=no_store).reason == "over-budget"
    # A model compares these two answers, and its verdict must come before the run of right ones.
    eventually(lambda: served.metric("likewise_checks_total", check="stopped", finding="wrong") == wrong + 1)
    checked = served.metric("likewise_checks_total", check="stopped", finding="right")
    # Each of these is asked twice, and counts once.
    wordings = [
        a + reworded(THINGS[2]) + b
        for a in ("", "Hi, ", "Hello, ", "Hey, ")
        for b in ("", " Thanks!", " Thanks.", " Thank you.")
    ]
    assert {shop.ask(each, headers=no_store).reason for each in wordings[:13] * 2} == {"over-budget"}
    eventually(
        lambda: served.metric("likewise_checks_total", check="stopped", finding="right") == checked + 13
    )
    assert shop.pool()["stopped"]
    shop.ask(wordings[13], headers=no_store)
    eventually(lambda: not shop.pool()["stopped"])
    assert not shop.ask(reworded(THINGS[4])).hit
    assert shop.ask(reworded(THINGS[3])).reason == "similar"


def test_an_entry_that_draws_many_prompts_is_audited_sooner(served, shop):
    served.apply(match={"auditRate": 1e-9})
    shop.ask(stored())
    openings = ("Hi, ", "Hello, ", "Hey, ", "Good morning, ")
    reasons = [shop.ask(a + stored() + b, NO).reason for a in openings for b in ("", " Thanks!")]
    assert reasons == ["similar"] * 7 + ["audit"]
    eventually(lambda: served.metric("likewise_checks_total", check="spot", finding="wrong"))
    eventually(lambda: shop.ask("Hi, " + stored()).text == NO)


def test_feedback_removes_the_entry(served, shop):
    shop.ask(stored())
    entry = shop.ask(reworded()).headers["likewise-entry"]
    with grpc.insecure_channel(f"127.0.0.1:{served.grpc_port}") as channel:
        assert CacheStub(channel).Feedback(FeedbackRequest(entry=entry)).removed == 1
        with pytest.raises(grpc.RpcError, match="INVALID_ARGUMENT"):
            CacheStub(channel).Feedback(FeedbackRequest())
    assert not shop.ask(stored()).hit


def test_shadow_reports_what_it_would_have_served_and_samples_it_on_request(served, shop, tmp_path):
    served.apply(mode="Shadow")
    assert "shadowSample" in served.run("sample", "-").stderr
    served.apply(mode="Shadow", shadowSample=1000)
    before = served.metric("likewise_tokens_shadow_total")
    shop.ask(stored()), shop.ask(stored())
    assert shop.ask("Hi, " + reworded()).reason == "shadow"
    shop.wait_for(right=1)
    assert shop.ask(reworded(), f"- {NO}").text == f"- {NO}"
    shop.wait_for(right=1, wrong=1)
    assert served.metric("likewise_tokens_shadow_total") == before + 90
    assert "would save" in served.run("report").stdout

    served.run("sample", tmp_path / "pairs.csv")
    *_, row = csv.DictReader((tmp_path / "pairs.csv").read_text("utf-8-sig").splitlines())
    assert (row["a"], row["b"], row["same"], row["answer_b"]) == (stored(), reworded(), "", f"'- {NO}")
    assert json.loads(served.run("sample", "-").stdout.splitlines()[-1])["finding"] == "wrong"
    assert "name another file" in served.run("sample", tmp_path / "pairs.csv").stderr
    served.run("invalidate", "--all")
    assert served.run("sample", "-").stdout == ""
