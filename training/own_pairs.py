"""Teaches a verifier that ships a team's own labelled pairs."""

from pathlib import Path
from random import Random

from likewise.errors import ConfigError
from likewise.matching.locate import locate
from likewise.policy import Question
from likewise_cli.evaluation.dataset import load
from training.corpus import Pair

LEAST_OF_EACH_LABEL = 10
_CALIBRATION_SHARE = 0.2


def read(path: Path, random: Random) -> tuple[list[Pair], list[Pair]]:
    """The pairs of a file that `likewise eval` reads, divided into those to train on and to calibrate on."""
    pairs = []
    for pair in load(path).pairs:
        # The verifier is shown only the question of a message, as in a lookup.
        a, b = locate(pair.a, Question()), locate(pair.b, Question())
        if a and b:
            pairs.append(Pair(a.question, b.question, pair.same))
    training, calibration = [], []
    for same in (True, False):
        group = [pair for pair in pairs if pair.same == same]
        if len(group) < LEAST_OF_EACH_LABEL:
            raise ConfigError(
                f"{path}: {len(group)} pairs of questions have `same` {str(same).lower()}; "
                f"give at least {LEAST_OF_EACH_LABEL} of each label"
            )
        random.shuffle(group)
        kept = round(_CALIBRATION_SHARE * len(group))
        calibration += group[:kept]
        training += group[kept:]
    return training, calibration
