"""The models on the CPU, where a text's result never depends on the rest of its batch."""

import logging
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from likewise_embedder import probes
from likewise_embedder.card import Card, Role, read_card
from likewise_embedder.engine import Array, Engine, Tokens
from likewise_embedder.sessions import build_graph, cached_graph, input_names, open_session
from likewise_embedder.shipped import ShippedGraph

_log = logging.getLogger(__name__)

_RUN_TOKENS = 256
"""Longer runs leave the processor's cache, and gain nothing."""


class CpuRunner:
    def __init__(self, card: Card, graph: Path) -> None:
        self._session = open_session(graph, "CPUExecutionProvider")
        self._typed = "types" in input_names(self._session)
        self._shipped = ShippedGraph(card, self._session) if card.ships_onnx else None

    def plan(self, lengths: Array) -> Iterator[Array]:
        """Only texts of one length run together. Padding costs as much as text, and changes the rounding."""
        for length in set(lengths.tolist()):
            rows, most = (lengths == length).nonzero()[0], max(1, _RUN_TOKENS // length)
            yield from (rows[start : start + most] for start in range(0, len(rows), most))

    def run(self, tokens: Tokens) -> Array:
        if self._shipped:
            return self._shipped.run(tokens)
        return np.asarray(self._session.run(["result"], self._inputs(tokens))[0])

    def peaks(self, samples: Iterable[Tokens]) -> list[Array]:
        seen = [self._session.run(None, self._inputs(tokens))[1:] for tokens in samples]
        return [np.abs(np.concatenate(values)).max(axis=0) for values in zip(*seen, strict=True)]

    def _inputs(self, tokens: Tokens) -> dict[str, Array]:
        rows = len(tokens.lengths)
        inputs = {"ids": tokens.flat("ids").reshape(rows, -1), "lengths": tokens.lengths}
        if self._typed:
            inputs["types"] = tokens.flat("type_ids").reshape(rows, -1)
        return inputs


def load(name: str, role: Role) -> Engine:
    card = read_card(name, role)
    return Engine(card, CpuRunner(card, cached_graph(card, "cpu", partial(_build_fastest, card))))


def _build_fastest(card: Card, folder: Path) -> None:
    """Keeps int8 only if it stays close to fp32. Some models have outliers that it cannot hold.

    An adapter always gets int8, on which it was calibrated.
    """
    _log.info("Building the graph of %s, which is done once.", card.name)
    exact = build_graph(card, "fp32", folder)
    engine, items = Engine(card, runner := CpuRunner(card, exact)), probes.probes(card.role)
    # Half the probes stay unseen, to test on.
    peaks = runner.peaks(engine.tokenize([item]) for item in items[::2])
    expected = engine.compute(runner, items).values
    del engine, runner  # A large model would be in memory twice.
    is_delicate = card.role == "verifier" or card.config["model_type"] == "deberta-v2"
    fast = build_graph(card, "int8-parts" if is_delicate else "int8", folder, peaks=peaks)
    engine = Engine(card, CpuRunner(card, fast))
    error = probes.error(card.role, engine.compute(engine.reference, items).values, expected)
    _log.debug("int8 differs from fp32 by %.3f.", error)
    holds = card.adapter or error <= probes.TOLERANCE[card.role]
    for file in folder.glob(f"{(exact if holds else fast).stem}.*"):
        file.unlink()


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that this process may run on, or fewer where its container has a CPU limit."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        # No limit reads as "max" in cgroup v2 and as -1 in v1.
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join((cgroup / file).read_text() for file in files).split())
            if quota > 0:
                return min(cores, math.ceil(quota / period))
    return cores
