"""What an audit finds, with the real models."""

import pytest

from likewise.finding import Finding
from likewise.matching.compare import canonical, compare
from likewise_sidecar.backends import Backends


@pytest.mark.parametrize(
    ("one", "other", "equal"),
    [
        ("Positive.", " positive\n", True),
        ("**CARD_ARRIVAL**", "card_arrival", True),
        ('```json\n{"b": [1.0], "a": "\\u00e9"}\n```', '{"a":"é","b":[1]}', True),
        ('{"a": [1, 2]}', '{"a": [2, 1]}', False),
        ("userId", "userid", False),
        ("3.10", "3.1", False),
    ],
)
def test_only_spellings_of_one_value_are_equal(one, other, equal):
    assert (canonical(one) == canonical(other)) is equal


@pytest.mark.parametrize(
    ("stored", "fresh", "finding"),
    [
        ("Billing.", "billing", Finding.RIGHT),
        ("billing", "fraud", Finding.WRONG),
        ("5", "-5", Finding.WRONG),
        ('{"ok": true}', '{"ok": 1}', Finding.WRONG),
        ("", "", Finding.UNKNOWN),
        ("Sure! You have two weeks to return it.", "You have 14 days to return it.", Finding.RIGHT),
        ("<think>Hm.</think> billing", "billing", Finding.RIGHT),
        (
            "Sie können es binnen 30 Tagen zurückgeben.",
            "Die Rückgabe ist 30 Tage lang möglich.",
            Finding.RIGHT,
        ),
        ("Ja, das geht ohne Weiteres.", "Nein, das ist leider nicht möglich.", Finding.WRONG),
        ("You have 30 days to return it.", "You have 14 days to return it.", Finding.WRONG),
        ("You have 30 days to return it.", "It can be returned within 30 days.", Finding.RIGHT),
    ],
)
async def test_wrong_needs_a_conflict_and_right_needs_proof(models, stored, fresh, finding):
    assert await compare(models, "Can I return it?", stored, fresh) is finding


async def test_answers_that_differ_only_past_what_is_read_are_not_called_right(models):
    opening = "You can return it by post. " * 400
    stored, fresh = (f"{opening}It is {price}. {opening}" for price in ("free", "not free"))
    assert await compare(models, "Can I return it?", stored, fresh) is Finding.UNKNOWN


class Ruling:
    def __init__(self, words):
        self.words = words

    async def decide(self, task, texts, verdicts):
        return next((at for at, verdict in enumerate(verdicts) if self.words in verdict), None)


@pytest.mark.parametrize(
    ("words", "finding"),
    [("same answer", Finding.RIGHT), ("contradicts", Finding.WRONG), ("no verdict", Finding.UNKNOWN)],
)
async def test_a_judge_decides_prose_but_not_labels(models, words, finding):
    prose = "Das geht in der App unter Konto.", "Öffnen Sie dazu Ihr Konto in der App."
    assert await compare(models, "Wo geht das?", *prose, Ruling(words)) is finding
    assert await compare(models, "Wo geht das?", "konto", "karte", Ruling(words)) is Finding.WRONG


async def test_an_audit_without_models_cannot_tell_and_blames_no_breaker():
    backends = Backends()
    assert await backends.compare("Why?", "It is so by law.", "Nobody knows why.") is Finding.UNKNOWN
    assert backends.embedder.failures == 0
