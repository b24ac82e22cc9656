"""The data's splits stay apart, and its files say what they seem to."""

from itertools import combinations

from likewise.matching.exchange import LANGUAGES
from likewise_embedder.card import ADAPTERS
from training import corpus

SPLITS = "train", "calibration", "test"


def pairs(split):
    drawn = [
        pair
        for family in corpus.families(split)
        for same in (True, False)
        for pair in family.pairs(same=same)
    ]
    return drawn + corpus.question_pairs(split)


def test_no_pair_or_system_prompt_is_in_two_splits():
    for texts in (
        [{frozenset((pair.a.lower(), pair.b.lower())) for pair in pairs(split)} for split in SPLITS],
        [
            {each.ask.system for each in corpus.exchanges(split) if len(each.ask.system) > 60}
            for split in SPLITS
        ],
    ):
        assert all(texts) and not any(ours & theirs for ours, theirs in combinations(texts, 2))


def test_every_measured_language_has_both_labels_in_every_split():
    for split in SPLITS:
        found = {(pair.language, pair.same) for pair in pairs(split)}
        assert found >= {(language, same) for language in LANGUAGES[:-1] for same in (True, False)}


def test_no_family_gives_one_wording_two_meanings():
    traps = [pair for family in corpus.families("train") for pair in family.pairs(same=False)]
    assert [pair for pair in traps if pair.a == pair.b] == []


def test_the_adapters_stay_small():
    assert 0 < sum(file.stat().st_size for file in ADAPTERS.glob("*/*")) < 25_000_000
