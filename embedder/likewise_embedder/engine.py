"""Takes texts to results: tokenizes them, sets aside those that are too long, and runs the rest."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from likewise.errors import ConfigError
from likewise.models import VectorSpace
from likewise_embedder.card import Card

Array = NDArray[Any]
Item = str | tuple[str, str]
"""A text to embed, or a premise and a hypothesis."""


class Encoding(Protocol):
    @property
    def ids(self) -> list[int]: ...
    @property
    def type_ids(self) -> list[int]: ...


@dataclass(frozen=True, slots=True)
class Tokens:
    encodings: Sequence[Encoding]
    lengths: Array

    @staticmethod
    def blank(lengths: list[int]) -> "Tokens":
        """Stand-ins of these lengths, for warming up."""
        encodings = [SimpleNamespace(ids=[0] * length, type_ids=[0] * length) for length in lengths]
        return Tokens(encodings, np.array(lengths, np.int32))

    def take(self, rows: Array) -> "Tokens":
        return Tokens([self.encodings[row] for row in rows.tolist()], self.lengths[rows])

    def flat(self, field: str) -> Array:
        # Twice as fast as np.fromiter, in the step that holds the GIL longest.
        values = array("I")
        for more in map(attrgetter(field), self.encodings):
            values.fromlist(more)
        return np.frombuffer(values, np.int32)

    def real(self, width: int) -> Array:
        """Which cells of a padded batch hold a token."""
        return np.arange(width, dtype=np.int32) < self.lengths[:, None]

    def padded(self, field: str, rows: int, width: int) -> Array:
        grid = np.zeros((rows, width), np.int32)
        grid[: len(self.lengths)][self.real(width)] = self.flat(field)
        return grid


class Runner(Protocol):
    """One way to run a model. A CUDA runner belongs to the thread that made it."""

    def plan(self, lengths: Array) -> Iterable[Array]:
        """Divides texts of these lengths into runs, as lists of their positions."""

    def run(self, tokens: Tokens) -> Array: ...


@dataclass(frozen=True, slots=True)
class Results:
    values: Array
    """A row for each item, all zeros where it was too long."""
    lengths: Array
    too_long: Array

    def __getitem__(self, part: slice | list[int]) -> "Results":
        return Results(self.values[part], self.lengths[part], self.too_long[part])

    @staticmethod
    def join(parts: Sequence["Results"]) -> "Results":
        if len(parts) == 1:
            return parts[0]
        columns = zip(*((part.values, part.lengths, part.too_long) for part in parts), strict=True)
        return Results(*map(np.concatenate, columns))


def shorter_first(a: str, b: str) -> tuple[str, str]:
    """The order in which a symmetric verifier reads a pair: whatever the second adds is easiest to see."""
    return (a, b) if (len(a), a) <= (len(b), b) else (b, a)


def read_tokenizer(card: Card) -> Any:
    try:
        return _compiled((card.folder / "tokenizer.json").resolve())
    except ValueError as error:
        raise ConfigError(f"The tokenizer.json of {card.name} cannot be used: {error}") from error


@cache
def _compiled(path: Path) -> Any:
    """Adapters of one base model share its tokenizer, which can take more memory than the weights."""
    tokenizer = Tokenizer.from_file(path)
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile()


class Engine:
    def __init__(self, card: Card, reference: Runner) -> None:
        self.card = card
        self.reference = reference
        """The model on the CPU. Any thread may use it."""
        self._tokenizer = read_tokenizer(card)
        probe = self.tokenize([("ready", "ready") if card.role == "verifier" else "ready"])
        self.space = VectorSpace(card.fingerprint, reference.run(probe).shape[1])

    def prefixed(self, texts: Sequence[str], prefix: str | None = None) -> Sequence[str]:
        """Texts as the model expects them, under its own prefix unless another is given."""
        if prefix := self.card.prefix if prefix is None else prefix:
            texts = [prefix + text for text in texts]
        return [text.lower() for text in texts] if self.card.lowercase else texts

    def distinct(self, pairs: Sequence[tuple[str, str]]) -> tuple[list[tuple[str, str]], list[int]]:
        """The pairs to run, and which of them answers each given one."""
        read = [shorter_first(*pair) for pair in pairs] if self.card.symmetric else pairs
        places: dict[tuple[str, str], int] = {}
        rows = [places.setdefault(pair, len(places)) for pair in read]
        return list(places), rows

    def tokenize(self, items: Sequence[Item]) -> Tokens:
        encodings = self._tokenizer.encode_batch(items)
        return Tokens(encodings, np.fromiter(map(len, encodings), np.int32, len(encodings)))

    def compute(self, runner: Runner, items: Sequence[Item]) -> Results:
        tokens = self.tokenize(items)
        too_long = tokens.lengths > self.card.window
        fitting = (~too_long).nonzero()[0]
        runs = list(runner.plan(tokens.lengths[fitting])) if len(fitting) else []
        if runs and len(runs[0]) == len(items):
            return Results(runner.run(tokens), tokens.lengths, too_long)
        values = np.zeros((len(items), self.space.dimension), np.float32)
        for run in runs:
            rows = fitting[run]
            values[rows] = runner.run(tokens.take(rows))
        return Results(values, tokens.lengths, too_long)
