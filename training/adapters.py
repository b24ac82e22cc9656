"""Writes an adapter's folder, and scores texts with it on the int8 graph that the embedder will run."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from likewise_embedder import cpu
from likewise_embedder.card import ADAPTER_SETTINGS, ADAPTER_WEIGHTS, Role
from likewise_embedder.engine import Array, Item
from likewise_embedder.weights import DOWN, UP

HEAD = "classifier.weight", "classifier.bias"


def write(folder: Path, weights: dict[str, Array], settings: dict[str, object] | None = None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    halved = {name: array.astype(np.float16) for name, array in weights.items() if name.endswith((DOWN, UP))}
    save_file(weights | halved, folder / ADAPTER_WEIGHTS)
    (folder / ADAPTER_WEIGHTS).chmod(0o644)
    if settings:
        (folder / ADAPTER_SETTINGS).write_text(json.dumps(settings, indent=2) + "\n")


def read(folder: Path) -> dict[str, Array]:
    return load_file(folder / ADAPTER_WEIGHTS)


def rescale(folder: Path, gain: float, shifts: list[float]) -> None:
    """Multiplies the logits by `gain`, and adds a shift to each."""
    weights = read(folder)
    weight, bias = (weights[name] * np.float32(gain) for name in HEAD)
    write(folder, weights | dict(zip(HEAD, (weight, bias + np.array(shifts, np.float32)), strict=True)))


def run(folder: Path, role: Role, items: Sequence[Item]) -> Array:
    engine = cpu.load(str(folder.absolute()), role)
    return engine.compute(engine.reference, items).values
