"""`Learned` on a stream of requests whose answers repeat."""

import itertools
import json
import random

import httpx
import pytest

from tests.support.provider import completion, replying
from tests.support.served import Served, chat, eventually, reason_of

TOPICS = {
    "delivery": ("my parcel is late", "the courier lost my package", "my shipment never arrived"),
    "login": ("I cannot sign in", "my login keeps failing", "I am locked out of my account"),
    "fraud": ("a stranger used my card", "someone stole my card", "there is a charge I never made"),
}
OPENINGS = (
    "",
    "Help, ",
    "Sadly ",
    "It seems ",
    "I think ",
    "Oh no, ",
    "Once more ",
    "Annoyingly ",
    "Well, ",
    "So ",
)
ENDINGS = (
    "",
    " again",
    ", sadly",
    ", I fear",
    ", it seems",
    " as usual",
    ", you see",
    ", alas",
    " somehow",
    " too",
)
POLICY = {"match": {"strategy": "Learned", "errorBudget": 0.1, "auditRate": 0.1, "neverLearned": ["Fraud"]}}


@pytest.fixture
def tickets():
    every = [
        (a + text + b, topic)
        for topic in TOPICS
        for a, text, b in itertools.product(OPENINGS, TOPICS[topic], ENDINGS)
    ]
    random.Random(1).shuffle(every)
    return iter(every)


def classify(served, provider, tickets, count, answer=lambda topic: json.dumps({"topic": topic})):
    """For each ticket its topic, the reason, and whether the answer was right."""
    results = []
    with httpx.Client(base_url=served.url) as client:
        for text, topic in itertools.islice(tickets, count):
            provider.script.clear()
            provider.script.append(replying(completion(right := answer(topic))))
            response = client.post(
                "/chat/completions", json=chat(text, response_format={"type": "json_object"})
            )
            results.append(
                (topic, reason_of(response), response.json()["choices"][0]["message"]["content"] == right)
            )
    return results


def test_it_learns_keeps_that_across_a_restart_and_backs_off_when_the_answers_change(
    provider, tickets, tmp_path
):
    served = Served(tmp_path, provider.url, **POLICY)
    with served:
        assert "learned" not in {reason for _, reason, _ in classify(served, provider, tickets, 200)}
        classify(served, provider, tickets, 250)
        eventually(lambda: '"weights"' in (tmp_path / "data" / "pools.json").read_text())
    with served:
        results = classify(served, provider, tickets, 150)
        learned = [topic for topic, reason, _ in results if reason == "learned"]
        assert len(learned) > 50
        assert set(learned) == {"delivery", "login"}
        assert all(right for _, _, right in results)
        (pool,) = served.report()["pools"]
        assert {each["answer"] for each in pool["answers"]} <= {'{"topic": "delivery"}', '{"topic": "login"}'}

        classify(served, provider, tickets, 250, lambda topic: f"queue-{topic}")
        eventually(lambda: "have stopped" in served.log)
        assert all(
            right for _, _, right in classify(served, provider, tickets, 50, lambda topic: f"queue-{topic}")
        )


def test_it_adds_no_hits_where_answers_never_repeat(served, provider, tickets):
    served.apply(**POLICY)
    numbers = itertools.count()
    results = classify(served, provider, tickets, 300, lambda topic: f"{topic}-{next(numbers)}")
    assert {reason for _, reason, _ in results} <= {"no-candidate", "unsure"}
