"""Moves an adapter's scores to where the fixed thresholds expect them, going by the int8 graph.

The logits of a head are linear in its weights, so a calibration is written into the head itself.
"""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from likewise.matching import guards
from likewise.matching.compare import RIGHT_FROM, WRONG_BELOW, answers_text
from likewise.matching.exchange import Kind, exchange_text
from likewise.matching.matcher import ACCEPT_FROM, DISCARD_BELOW
from likewise.matching.retyping import is_retyped
from likewise.policy import Match
from likewise_embedder.engine import Array, Item, shorter_first
from training import adapters
from training.corpus import Exchange, Pair

TRAPS_PASSED = 0.01
"""By a deciding verifier at the default `minEntailment`, together with the guards."""
_MATCHES_DISCARDED, _SMALL_MARGIN = 0.015, 0.3
"""By the small verifier. It decides alone only this far, in log-odds, above the highest trap."""
_WRONG_CALLED_RIGHT, _RIGHT_CALLED_WRONG = 0.03, 0.005
_ANSWERS_LOST = {Kind.LITERAL: 0.015, Kind.PERSONAL: 0.01, Kind.MOMENT: 0.005, Kind.RANDOM: 0.003}
"""The share of plain answers that may be mistaken for each other kind."""
_LARGEST_SHIFT = {Kind.LITERAL: 1, Kind.PERSONAL: 1, Kind.MOMENT: 0, Kind.RANDOM: 0}
"""Towards each kind, in log-odds. Other traffic is less clear-cut, and the last two cost exact hits too."""
log = logging.getLogger(__name__)


def deciding(folder: Path, pairs: Sequence[Pair]) -> None:
    matches, traps = _question_scores(folder, pairs)
    threshold = _exceeded_by(traps, TRAPS_PASSED * sum(not pair.same for pair in pairs))
    log.info("Passed: matches %s, traps %s.", _share(matches > threshold), _share(traps > threshold))
    adapters.rescale(folder, 1, [0, _log_odds(Match().min_entailment) - threshold])


def discarding(folder: Path, pairs: Sequence[Pair]) -> None:
    matches, traps = _question_scores(folder, pairs)
    low, high = -_exceeded_by(-matches, _MATCHES_DISCARDED * len(matches)), traps.max() + _SMALL_MARGIN
    log.info("Discarded: traps %s. Accepted: matches %s.", _share(traps < low), _share(matches > high))
    _stretch(folder, low, high, DISCARD_BELOW, ACCEPT_FROM)


def comparing(folder: Path, pairs: Sequence[Pair]) -> None:
    right, wrong = _scores(folder, pairs, [answers_text(pair.question, pair.a, pair.b) for pair in pairs])
    high = _exceeded_by(wrong, _WRONG_CALLED_RIGHT * len(wrong))
    low = min(-_exceeded_by(-right, round(_RIGHT_CALLED_WRONG * len(right))), high - 1)
    log.info("Found: right answers %s, wrong answers %s.", _share(right > high), _share(wrong < low))
    _stretch(folder, low, high, WRONG_BELOW, RIGHT_FROM)


def classifying(folder: Path, exchanges: Sequence[Exchange]) -> None:
    texts = [exchange_text(each.ask, each.ask.split.question, each.answer) for each in exchanges]
    logits = np.log(adapters.run(folder, "classifier", texts).astype(np.float64) + 1e-30)
    kinds, shifts = np.array([each.kind for each in exchanges]), np.zeros(logits.shape[1])
    plain = logits[kinds == Kind.ANSWER]
    for kind, lost in _ANSWERS_LOST.items():
        column = [*Kind].index(kind)
        lead = _exceeded_by(plain[:, column] - plain[:, [*Kind].index(Kind.ANSWER)], lost * len(plain))
        shifts[column] = min(-lead, _LARGEST_SHIFT[kind])
    found = np.array([*Kind])[(logits + shifts)[:, : len(Kind)].argmax(axis=1)]
    log.info("Found: %s.", ", ".join(f"{kind} {_share(found[kinds == kind] == kind)}" for kind in Kind))
    adapters.rescale(folder, 1, shifts.tolist())


def _question_scores(folder: Path, pairs: Sequence[Pair]) -> tuple[Array, Array]:
    judged = [pair for pair in pairs if not (guards.objection(pair.a, pair.b) or is_retyped(pair.a, pair.b))]
    return _scores(folder, judged, [shorter_first(pair.a, pair.b) for pair in judged])


def _scores(folder: Path, pairs: Sequence[Pair], items: Sequence[Item]) -> tuple[Array, Array]:
    """The log-odds of the pairs that are the same, and of those that are not."""
    probabilities = adapters.run(folder, "verifier", items)[:, 0].astype(np.float64).clip(1e-7, 1 - 1e-7)
    scores, same = np.log(probabilities / (1 - probabilities)), np.array([pair.same for pair in pairs])
    return scores[same], scores[~same]


def _exceeded_by(scores: Array, count: float) -> float:
    """The lowest threshold that at most `count` of the scores exceed."""
    return float(np.sort(scores)[::-1][min(int(count), len(scores) - 1)]) + 1e-3


def _stretch(folder: Path, low: float, high: float, to_low: float, to_high: float) -> None:
    """Maps two log-odds onto two probabilities."""
    gain = (_log_odds(to_high) - _log_odds(to_low)) / (high - low)
    adapters.rescale(folder, gain, [0, _log_odds(to_low) - gain * low])


def _log_odds(probability: float) -> float:
    return float(np.log(probability / (1 - probability)))


def _share(flags: Array) -> str:
    return f"{flags.sum()}/{len(flags)}"
