"""The models on an NVIDIA GPU, in half precision.

Small batches replay a CUDA graph, because launching their kernels takes longer than running them. Larger ones
run without padding where the architecture allows, and otherwise in a few fixed shapes that are also replayed.
"""

import contextlib
import ctypes
import io
from collections.abc import Iterator
from functools import cache

import numpy as np
import onnxruntime

from likewise.errors import ConfigError
from likewise_embedder.card import Card
from likewise_embedder.engine import Array, Engine, Item, Runner, Tokens
from likewise_embedder.sessions import Session, graph_path, input_names, open_session, padded_inputs
from likewise_embedder.shipped import ShippedGraph

_PROVIDER = "CUDAExecutionProvider"
_WIDTHS = (16, 24, 32, 40, 48, 64, 96, 128)
_ROWS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_PADDED_TOKENS = 8192
_RUN_COST = 2048
"""Starting another run takes about as long as this many tokens of padding."""
_SMALL_TOKENS = 256
"""Past this, a packed run beats a padded replay."""
_PACKED_TOKENS = 49_152
_PACKED_CELLS = 262_144
"""Packed attention reserves memory as if the batch were padded."""
_PROBES = (
    "How do I reset my password?",
    "I forgot my password. What can I do to set a new one?",
    "Why is the sky blue?",
    "Please tell me why the sky is blue, and why it turns red when the sun goes down. " * 3,
)


def gpu_present() -> bool:
    """Asks the driver, as ONNX Runtime would print errors on a machine without one."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    # Only "no device" and "stub library" mean that there is none. Other faults must come to light.
    return driver.cuInit(0) not in (100, 34)


def build_graphs(card: Card) -> None:
    for packed in {False, card.packable}:
        graph_path(card, "fp16", packed)


def make_runner(engine: Engine, lookups: bool) -> Runner:
    """A warm runner for this thread, checked against the CPU. No other runner may work meanwhile."""
    _load_libraries()
    card = engine.card
    try:
        runner: Runner
        if card.ships_onnx:
            runner = _Shipped(card)
        elif card.packable:
            runner = _Packed(engine, _Padded(engine, _SMALL_TOKENS) if lookups else None)
        else:
            runner = _Padded(engine, _PADDED_TOKENS)
        check(engine, runner)
    except ConfigError:
        raise
    # ONNX Runtime's errors share no base class.
    except Exception as error:
        raise ConfigError(f"The GPU cannot run {card.name}: {error}") from error
    return runner


def check(engine: Engine, runner: Runner) -> None:
    """Alone, in a small batch and in a large one, as each takes another path."""
    embeds = engine.card.role == "embedder"
    probes: list[Item] = [*_PROBES] if embeds else [(a, b) for a in _PROBES[:3] for b in _PROBES[::3]]
    expected = engine.compute(engine.reference, probes).values
    for count in (1, 3, 8 * len(probes)):
        rows = np.arange(count) % len(probes)
        found = engine.compute(runner, [probes[row] for row in rows]).values
        # Half the squared distance between unit vectors is 1 - cosine. The margins are those of int8.
        gap = (
            np.square(found - expected[rows]).sum(axis=1).max() / 2
            if embeds
            else abs(found - expected[rows]).max()
        )
        if not gap <= (0.02 if embeds else 0.2):
            raise ConfigError(f"The GPU's results for {engine.card.name} differ from the CPU's by {gap:.3f}.")


@cache
def _load_libraries() -> None:
    if not gpu_present():
        raise ConfigError("No NVIDIA GPU or driver was found.")
    if _PROVIDER not in onnxruntime.get_available_providers():
        raise ConfigError("This build of ONNX Runtime has no CUDA. Replace onnxruntime with onnxruntime-gpu.")
    with contextlib.redirect_stdout(io.StringIO()):
        onnxruntime.preload_dlls()


def _open(card: Card, packed: bool = False, **options: str) -> Session:
    session = open_session(graph_path(card, "fp16", packed), _PROVIDER, **options)
    # A provider that fails to load is dropped with no more than a log line.
    if _PROVIDER not in session.get_providers():
        raise ConfigError(
            "ONNX Runtime could not load CUDA, for the cause that it logged above. "
            "The CUDA libraries come with Likewise's `gpu` extra."
        )
    return session


def _width(length: int) -> int:
    return next((width for width in _WIDTHS if width >= length), length)


def padded_runs(lengths: Array) -> Iterator[Array]:
    """Longest first, each run ending where its padding would cost more than another run."""
    order = np.argsort(-lengths)
    while len(order):
        width = _width(int(lengths[order[0]]))
        most = max(rows for rows in _ROWS if rows == 1 or rows * width <= _PADDED_TOKENS)
        count = int(np.searchsorted(np.cumsum(width - lengths[order[:most]]), _RUN_COST))
        if count < len(order):
            count = max(rows for rows in _ROWS if rows <= count)
        yield order[:count]
        order = order[count:]


def packed_runs(lengths: Array, rows: Array) -> Iterator[Array]:
    chosen = lengths[rows]
    if len(rows) == 1 or (chosen.sum() <= _PACKED_TOKENS and len(rows) * chosen.max() <= _PACKED_CELLS):
        yield rows
    else:
        for half in np.array_split(rows[np.argsort(chosen)], 2):
            yield from packed_runs(lengths, half)


class _Shipped(ShippedGraph):
    def __init__(self, card: Card) -> None:
        super().__init__(card, _open(card))

    def plan(self, lengths: Array) -> Iterator[Array]:
        return padded_runs(lengths)


class _Replay:
    """The CUDA graph of one shape, with the device buffers that it always reads and writes."""

    def __init__(self, session: Session, number: int, inputs: dict[str, Array], dimension: int) -> None:
        self._session, self._binding = session, session.io_binding()
        self._options = onnxruntime.RunOptions()
        self._options.add_run_config_entry("gpu_graph_id", str(number))
        to_device = onnxruntime.OrtValue.ortvalue_from_numpy
        self._inputs = {name: to_device(array, "cuda") for name, array in inputs.items()}
        self._output = to_device(np.zeros((len(inputs["ids"]), dimension), np.float32), "cuda")
        for name, value in self._inputs.items():
            self._binding.bind_ortvalue_input(name, value)
        self._binding.bind_ortvalue_output("result", self._output)
        self.run(inputs)

    def run(self, inputs: dict[str, Array]) -> Array:
        for name, array in inputs.items():
            self._inputs[name].update_inplace(array)
        self._session.run_with_iobinding(self._binding, self._options)
        return np.asarray(self._output.numpy())


class _Padded:
    def __init__(self, engine: Engine, most_tokens: int) -> None:
        self._session = _open(engine.card, enable_cuda_graph="1")
        self._names = input_names(self._session)
        self._eager = onnxruntime.RunOptions()
        self._eager.add_run_config_entry("gpu_graph_id", "-1")
        window = engine.card.window
        if most_tokens >= window and not engine.card.packable:
            self.run_eagerly(Tokens.blank([window] * (most_tokens // window)))
        self._replays: dict[tuple[int, int], _Replay] = {}
        for width in reversed(_WIDTHS):
            for rows in reversed(_ROWS):
                if width <= window and rows * width <= most_tokens:
                    inputs = padded_inputs(Tokens.blank([width] * rows), self._names, rows, width)
                    number = len(self._replays) + 1
                    self._replays[rows, width] = _Replay(
                        self._session, number, inputs, engine.space.dimension
                    )

    def plan(self, lengths: Array) -> Iterator[Array]:
        return padded_runs(lengths)

    def run(self, tokens: Tokens) -> Array:
        replayed = self.replay(tokens)
        return self.run_eagerly(tokens) if replayed is None else replayed

    def replay(self, tokens: Tokens) -> Array | None:
        count = len(tokens.lengths)
        shape = 1 << (count - 1).bit_length(), _width(int(tokens.lengths.max()))
        if replay := self._replays.get(shape):
            return replay.run(padded_inputs(tokens, self._names, *shape))[:count]
        return None

    def run_eagerly(self, tokens: Tokens) -> Array:
        inputs = padded_inputs(tokens, self._names, len(tokens.lengths), int(tokens.lengths.max()))
        return np.asarray(self._session.run(None, inputs, self._eager)[0])


class _Packed:
    def __init__(self, engine: Engine, small: _Padded | None) -> None:
        self._session = _open(engine.card, packed=True)
        self._typed = "types" in input_names(self._session)
        self._small = None
        # The largest batch sizes the memory pool, and each class of shape loads kernels of its own.
        window = engine.card.window
        self.run(
            Tokens.blank(
                [window] + [_PACKED_TOKENS * window // _PACKED_CELLS] * (_PACKED_CELLS // window - 1)
            )
        )
        for width in (8, *_WIDTHS, 192, 256, 384, 512):
            for rows in _ROWS:
                if width <= window and rows * width <= _PACKED_TOKENS:
                    self.run(Tokens.blank([width] * rows))
        self._small = small

    def plan(self, lengths: Array) -> Iterator[Array]:
        return packed_runs(lengths, np.arange(len(lengths)))

    def run(self, tokens: Tokens) -> Array:
        if self._small and (replayed := self._small.replay(tokens)) is not None:
            return replayed
        inputs = packed_inputs(tokens)
        if self._typed:
            inputs["types"] = tokens.flat("type_ids")
        return np.asarray(self._session.run(None, inputs)[0])


def packed_inputs(tokens: Tokens) -> dict[str, Array]:
    lengths = tokens.lengths
    real = tokens.real(int(lengths.max()))
    starts = np.zeros(len(lengths) + 1, np.int32)
    np.cumsum(lengths, out=starts[1:])
    # Where each token would lie in a padded batch, followed by where the padding would.
    offsets = np.concatenate([np.flatnonzero(real), np.flatnonzero(~real)], dtype=np.int32)
    return {
        "ids": tokens.flat("ids"),
        "positions": offsets[: starts[-1]] % np.int32(real.shape[1]),
        "lengths": lengths,
        "offsets": offsets.reshape(real.shape),
        "starts": starts,
    }
