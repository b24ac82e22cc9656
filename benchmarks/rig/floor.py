"""What a verified hit asks of the models, with no cache around them."""

from collections.abc import Callable
from time import perf_counter

from benchmarks.rig.inputs import Topic
from likewise import models
from likewise.matching.exchange import question_text
from likewise.matching.matcher import ACCEPT_FROM
from likewise.matching.retyping import is_retyped, search_text
from likewise_embedder import cpu
from likewise_embedder.engine import shorter_first


def needs_verifier(topic: Topic) -> bool:
    return not is_retyped(topic.reworded, topic.question)


class BareModels:
    """The embedder's graphs and tokenizers, in this process."""

    def __init__(self) -> None:
        self._embedder = cpu.load(models.DEFAULT_EMBEDDER, "embedder")
        self._classifier = cpu.load(models.CLASSIFIER, "classifier")
        self._small = cpu.load(models.SMALL_VERIFIER, "verifier")
        self._large = cpu.load(models.DEFAULT_VERIFIER, "verifier")

    def job(self, topic: Topic) -> Callable[[], float]:
        """Tokenizes and runs the least that the cache would send for the rewording, and gives the seconds."""
        pair = shorter_first(topic.reworded, topic.question)

        def run() -> float:
            began = perf_counter()
            self._embedder.compute(self._embedder.reference, [search_text(topic.reworded)])
            self._classifier.compute(self._classifier.reference, [question_text(topic.reworded)])
            if self._small.compute(self._small.reference, [pair]).values[0, 0] < ACCEPT_FROM:
                self._large.compute(self._large.reference, [pair])
            return perf_counter() - began

        return run
