"""What each adapter is trained from, and for how long."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random
from typing import TypeVar

import torch

from likewise import models
from likewise.matching.compare import answers_text
from likewise.matching.exchange import LANGUAGES, Kind
from likewise_embedder.card import ADAPTERS, Role, base_card
from likewise_embedder.engine import shorter_first
from training import adapters, calibration, corpus, neighbours, sampling
from training.corpus import Family, Pair
from training.fitting import UNLABELLED, centre, fit_labels, fit_vectors
from training.network import Network

_MINILM = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
_GRANITE = "ibm-granite/granite-embedding-107m-multilingual@d6cffd338414d6a1c1f5decfad5fec62eebc90d5"
_XSMALL = "cross-encoder/nli-deberta-v3-xsmall@a150876415327c80daeff35ca6f68f5ed8cf5c24"
_LARGE = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli@b3546ea6b0346eb6f8d5d68b13c7dc6d0376b3d7"
_MDEBERTA = (
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7@b5113eb38ab63efdd7f280f8c144ea8b13f978ce"
)
Example = TypeVar("Example")
_PASSES = 3
"""Over a team's own pairs."""


@dataclass(frozen=True)
class Run:
    network: Network
    random: Random
    scale: float
    """Multiplies the number of examples."""
    output: Path
    """The folder of all adapters."""

    def written(self, *, english: bool) -> list[Pair]:
        """The pairs that were written one by one, which are the most like real traffic."""
        return self.scaled(
            [each for each in corpus.question_pairs("train") if (each.language == "en") == english]
        )

    def strangers(self, *, english: bool) -> list[Pair]:
        return neighbours.strangers(self.written(english=english), self.random)

    def drawn(self, count: int, *, english: bool) -> list[Pair]:
        families = [each for each in corpus.families("train") if (each.language == "en") == english]
        pairs = sampling.draw_pairs(families, round(count * self.scale), self.random)
        return sampling.with_retypings(pairs, self.random)

    def scaled(self, examples: list[Example]) -> list[Example]:
        return self.random.sample(examples, round(len(examples) * min(self.scale, 1)))

    def fit_questions(self, pairs: Sequence[Pair], rate: float) -> None:
        pairs = sampling.with_asides(pairs, corpus.phrases("asides"), self.random)
        examples = [(shorter_first(pair.a, pair.b), [int(pair.same)]) for pair in pairs]
        fit_labels(self.network, examples, rate, self.random)


def _embedder(run: Run) -> None:
    written = [pair for pair in corpus.question_pairs("train") if pair.same]
    families = corpus.families("train") + [Family(pair.language, [[pair.a, pair.b]]) for pair in written]
    batches = [batch for _ in range(2) for batch in sampling.retrieval_batches(families, 64, run.random)]
    fit_vectors(run.network, batches[: round(len(batches) * run.scale)], 2e-4)
    # Part of the way finds more on other domains than either end does (WiSE-FT).
    run.network.shrink(0.4)
    matches = [(pair.a, pair.b) for pair in corpus.question_pairs("calibration") if pair.same]
    centre(run.network, matches)


def _small(run: Run) -> None:
    pairs = run.drawn(12_000, english=True) + 2 * run.written(english=True)
    run.fit_questions(pairs + run.strangers(english=True), 8e-4)


def _large(run: Run) -> None:
    small = run.output / models.SMALL_VERIFIER
    pairs = run.drawn(18_000, english=True) + [each for _ in range(3) for each in run.strangers(english=True)]
    items = [shorter_first(pair.a, pair.b) for pair in pairs]
    scores = adapters.run(small if small.exists() else ADAPTERS / small.name, "verifier", items)[:, 0]
    hard = sampling.hardest(pairs, scores.tolist(), len(pairs) // 2, run.random)
    run.fit_questions(hard + 2 * run.written(english=True), 4e-4)


def _multilingual(run: Run) -> None:
    others = run.drawn(7000, english=False) + 2 * run.written(english=False) + run.strangers(english=False)
    run.fit_questions(others + run.drawn(4000, english=True) + run.written(english=True), 5e-4)


def _answers(run: Run, *, english: bool) -> None:
    """The multilingual model learns from English too."""
    families = [each for each in corpus.answer_families("train") if each.language == "en" or not english]
    written = run.scaled(
        [each for each in corpus.answer_pairs("train") if each.language == "en" or not english]
    )
    drawn = sampling.draw_pairs(families, round((600 if english else 3000) * run.scale), run.random)
    # In a family either answer may be the stored one. So it may in a written pair whose answers agree.
    pairs = [sampling.swapped(pair) if run.random.random() < 0.5 else pair for pair in drawn]
    pairs += written + [sampling.swapped(pair) if pair.same else pair for pair in written]
    examples = [(answers_text(pair.question, pair.a, pair.b), [int(pair.same)]) for pair in pairs]
    fit_labels(run.network, examples, 5e-4, run.random)


def _exchanges(run: Run) -> None:
    exchanges, texts = corpus.exchanges("train"), []
    english, others = _wordings(english=True), _wordings(english=False)
    vary = sampling.Variations(exchanges, run.random)
    for turn in range(3):
        # English has a classifier of its own for whole exchanges, so here they only help the others along.
        whole = [each for each in exchanges if each.language != "en" or not turn]
        whole += vary.unanswered(run.random.sample(others, 300))
        drawn = run.random.sample(english, 1000) + run.random.sample(others, 1500)
        texts += vary.texts(whole) + sampling.questions_alone(exchanges)
        texts += sampling.question_texts(drawn + corpus.questions("train"))
    examples = [
        (text, ([*Kind].index(kind), LANGUAGES.index(language) if language else UNLABELLED))
        for text, kind, language in run.scaled(texts)
    ]
    fit_labels(run.network, examples, 8e-4, run.random, groups=(len(Kind), len(LANGUAGES)))


def _english_exchanges(run: Run) -> None:
    exchanges, texts = [each for each in corpus.exchanges("train") if each.language == "en"], []
    vary, wordings = sampling.Variations(exchanges, run.random), _wordings(english=True)
    for _ in range(3):
        texts += vary.texts(exchanges + vary.unanswered(run.random.sample(wordings, 600)))
    examples = [(text, [[*Kind].index(kind)]) for text, kind, _ in run.scaled(texts)]
    fit_labels(run.network, examples, 8e-4, run.random, groups=(len(Kind),))


def _wordings(*, english: bool) -> list[tuple[str, str]]:
    """The verifiers' questions, each with its language."""
    found = [
        (text, each.language) for each in corpus.families("train") for line in each.lines for text in line
    ]
    found += [(text, each.language) for each in corpus.question_pairs("train") for text in (each.a, each.b)]
    return [each for each in found if each[1] in LANGUAGES and (each[1] == "en") == english]


def _classifying(folder: Path, *, english: bool) -> None:
    exchanges = [each for each in corpus.exchanges("calibration") if (each.language == "en") == english]
    calibration.classifying(folder, exchanges)


def _discarding(folder: Path) -> None:
    pairs = _held_out(english=True)
    calibration.discarding(folder, pairs + neighbours.strangers(pairs, Random(0)))


def _comparing(folder: Path, *, english: bool) -> None:
    pairs = [each for each in corpus.answer_pairs("calibration") if (each.language == "en") == english]
    calibration.comparing(folder, pairs)


def _held_out(*, english: bool) -> list[Pair]:
    return [pair for pair in corpus.question_pairs("calibration") if (pair.language == "en") == english]


@dataclass(frozen=True)
class Recipe:
    base: str
    role: Role
    frozen_layers: int
    train: Callable[[Run], None]
    calibrate: Callable[[Path], None] = lambda _: None
    symmetric: bool = False
    labels: tuple[str, ...] = ()

    def start(self, seed: int, scale: float, output: Path) -> Run:
        torch.manual_seed(seed)
        network = Network(base_card(self.base, self.role), self.frozen_layers, len(self.labels))
        return Run(network, Random(seed), scale, output)

    @property
    def settings(self) -> dict[str, object]:
        given = {"base": self.base, "role": self.role, "labels": self.labels, "symmetric": self.symmetric}
        return {name: value for name, value in given.items() if value}


# In the order of training: the small verifier picks the large one's examples.
RECIPES = {
    models.DEFAULT_EMBEDDER: Recipe(_GRANITE, "embedder", 0, _embedder),
    models.CLASSIFIER: Recipe(
        _MINILM, "classifier", 0, _exchanges, partial(_classifying, english=False), labels=(*Kind, *LANGUAGES)
    ),
    models.ENGLISH_CLASSIFIER: Recipe(
        _XSMALL, "classifier", 0, _english_exchanges, partial(_classifying, english=True), labels=(*Kind,)
    ),
    models.SMALL_VERIFIER: Recipe(_XSMALL, "verifier", 2, _small, _discarding, True),
    models.DEFAULT_VERIFIER: Recipe(
        _LARGE, "verifier", 12, _large, lambda at: calibration.deciding(at, _held_out(english=True)), True
    ),
    models.MULTILINGUAL_VERIFIER: Recipe(
        _MDEBERTA,
        "verifier",
        2,
        _multilingual,
        lambda at: calibration.deciding(at, _held_out(english=False)),
        True,
    ),
    models.ANSWER_VERIFIER: Recipe(
        _MDEBERTA, "verifier", 4, partial(_answers, english=False), partial(_comparing, english=False)
    ),
    models.ENGLISH_ANSWER_VERIFIER: Recipe(
        _LARGE, "verifier", 18, partial(_answers, english=True), partial(_comparing, english=True)
    ),
}


def train(name: str, output: Path, seed: int, scale: float) -> None:
    recipe = RECIPES[name]
    recipe.train(run := recipe.start(seed, scale, output))
    adapters.write(output / name, run.network.adapter(), recipe.settings)


def teach(name: str, pairs: list[Pair], held_out: list[Pair], folder: Path, seed: int, scale: float) -> None:
    """Goes on from the adapter that ships, mixing in its own examples so that it forgets little."""
    recipe, english = RECIPES[name], name == models.DEFAULT_VERIFIER
    run = recipe.start(seed, scale, ADAPTERS)
    run.network.resume(adapters.read(ADAPTERS / name))
    run.fit_questions(_PASSES * pairs + run.drawn(_PASSES * len(pairs), english=english), 2e-4)
    adapters.write(folder, run.network.adapter(), recipe.settings)
    # A team's few traps alone could not show a rate of one in a hundred.
    calibration.deciding(folder, held_out + run.scaled(_held_out(english=english)))
