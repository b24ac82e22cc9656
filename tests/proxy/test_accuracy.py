"""Each accuracy target on a seeded sample of the test split, through the proxy.

A sample is allowed what chance alone could cost it: one in a hundred of a cache that just meets the target
would do worse. `benchmarks/accuracy.py` measures the whole sets, within the default `lookupTimeout`.
"""

import random
from math import comb
from pathlib import Path

import httpx
import pytest

from benchmarks import accuracy
from likewise.finding import Finding
from likewise.matching.compare import compare
from likewise_embedder.local import LocalModels

ROOT = Path(__file__).parents[2]
ENGLISH, OTHERS = (
    accuracy.rows_of(ROOT / f"training/data/test/{name}.pairs.jsonl") for name in ("english", "languages")
)
SUPPORT = accuracy.rows_of(ROOT / "benchmarks/data/support-en.pairs.jsonl")
MISSED = pytest.mark.xfail(reason="The multilingual verifier misses this target; see docs/accuracy.md.")


def sample(rows, ending, count):
    return random.Random(0).sample([row for row in rows if accuracy.group_of(row).endswith(ending)], count)


def is_plausible(failures, count, rate):
    """False if so many failures would have a chance under 1% at this rate."""
    return (
        sum(comb(count, n) * rate**n * (1 - rate) ** (count - n) for n in range(failures, count + 1)) >= 0.01
    )


@pytest.fixture
def client(served):
    with httpx.Client(base_url=served.url, timeout=60) as client:
        yield client


@pytest.mark.parametrize(
    ("rows", "ending", "count", "rate"),
    [
        pytest.param(ENGLISH, ("reworded", "retyped"), 50, 0.15, id="English matches"),
        pytest.param(ENGLISH, ", traps", 50, 0.015, id="English traps"),
        pytest.param(OTHERS, ("reworded", "retyped"), 40, 0.35, id="other languages' matches", marks=MISSED),
        pytest.param(OTHERS, ", traps", 40, 0.015, id="other languages' traps"),
        pytest.param(ENGLISH + OTHERS, "literal traps", 50, 0.01, id="literal tasks"),
        pytest.param(ENGLISH, "personal traps", 20, 0.01, id="personal answers"),
        pytest.param(OTHERS, "language traps", 20, 0.01, id="two languages"),
        pytest.param(SUPPORT, ("reworded", "retyped"), 40, 0.08, id="support-en matches"),
        pytest.param(SUPPORT, ", traps", 40, 1 / 180, id="support-en traps"),
    ],
)
def test_pairs_are_mistaken_no_more_often_than_the_target_allows(client, provider, rows, ending, count, rate):
    mistakes = sum(
        accuracy.pair(client, provider, row)[1].hit != row["same"] for row in sample(rows, ending, count)
    )
    assert is_plausible(mistakes, count, rate), f"{mistakes} of {count}"


def test_most_questions_find_their_own_answer_in_one_context(client, provider):
    outcomes = accuracy.together(client, provider, ENGLISH[:72])
    assert is_plausible(outcomes.total() - outcomes["own answer"], outcomes.total(), 0.25), outcomes


async def test_audits_decide_most_pairs_of_answers_and_seldom_call_a_wrong_one_right():
    audited = [row for row in ENGLISH + OTHERS if "answer_b" in row and row["kind"] != "literal"]
    models, rows = LocalModels(), random.Random(0).sample(audited, 60)
    found = [(row["same"], await compare(models, row["b"], row["answer_a"], row["answer_b"])) for row in rows]
    assert is_plausible(sum(finding is Finding.UNKNOWN for _, finding in found), len(found), 0.15)
    assert is_plausible(found.count((False, Finding.RIGHT)), sum(not same for same, _ in found), 0.05)
