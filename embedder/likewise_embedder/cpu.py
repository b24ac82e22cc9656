"""The models on the CPU, where a text's result never depends on the rest of its batch."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from likewise_embedder.card import Card, Role, read_card
from likewise_embedder.engine import Array, Engine, Tokens
from likewise_embedder.sessions import graph_path, input_names, open_session, padded_inputs
from likewise_embedder.shipped import ShippedGraph

_RUN_TOKENS = 256
"""Longer runs leave the processor's cache, and gain nothing."""


class CpuRunner:
    def __init__(self, card: Card) -> None:
        path = graph_path(card, "int8" if card.role == "embedder" else "int8-blocks")
        self._session = open_session(path, "CPUExecutionProvider")
        # The block kernel's rounding depends on a row's place in its batch, so each pair runs alone.
        self._run_tokens = _RUN_TOKENS if card.role == "embedder" else 1
        self._names = input_names(self._session)
        self._shipped = ShippedGraph(card, self._session) if card.ships_onnx else None

    def plan(self, lengths: Array) -> Iterator[Array]:
        """Only texts of one length run together. Padding costs as much as text, and changes the rounding."""
        for length in set(lengths.tolist()):
            rows, most = np.flatnonzero(lengths == length), max(1, self._run_tokens // length)
            yield from (rows[start : start + most] for start in range(0, len(rows), most))

    def run(self, tokens: Tokens) -> Array:
        if self._shipped:
            return self._shipped.run(tokens)
        inputs = padded_inputs(tokens, self._names, len(tokens.lengths), int(tokens.lengths[0]))
        return np.asarray(self._session.run(None, inputs)[0])


def load(name: str, role: Role) -> Engine:
    card = read_card(name, role)
    return Engine(card, CpuRunner(card))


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
