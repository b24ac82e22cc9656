"""Adapters in a folder, and the log of a download."""

import json
import logging

import numpy as np
import pytest
from huggingface_hub.utils.tqdm import _create_progress_bar
from safetensors.numpy import load_file, save_file

from likewise.errors import ConfigError
from likewise.models import SMALL_VERIFIER
from likewise_embedder import cpu
from likewise_embedder.card import read_card
from likewise_embedder.progress import logged_progress
from likewise_embedder.weights import DOWN, UP
from tests.embedder.models import PAIRS, SMALL, TEXTS, variant

LAYER = "encoder.layer.5.output.dense"


def adapter(folder, weights, **settings):
    folder.mkdir()
    save_file(weights, folder / "adapter.safetensors")
    (folder / "adapter.json").write_text(json.dumps({"base": SMALL, "role": "embedder", **settings}))
    return str(folder)


def test_an_adapter_gives_what_the_model_would_with_the_update_in_its_weights(small, tmp_path, monkeypatch):
    monkeypatch.setenv("LIKEWISE_CACHE_DIR", str(tmp_path / "cache"))
    draw = np.random.default_rng(0)
    down, up = (draw.normal(0, 0.2, shape).astype(np.float32) for shape in ((4, 1536), (384, 4)))
    folder = adapter(tmp_path / "adapter", {LAYER + DOWN: down, LAYER + UP: up}, base=str(small.card.folder))
    weights = load_file(small.card.weights)
    weights[LAYER + ".weight"] = weights[LAYER + ".weight"] + up @ down
    whole = variant(small.card.folder, tmp_path / "whole", {"model.safetensors": None})
    save_file(weights, tmp_path / "whole" / "model.safetensors")

    adapted, merged = cpu.load(folder, "embedder"), cpu.load(whole, "embedder")
    found, expected, before = (
        each.compute(each.reference, TEXTS[:3]).values for each in (adapted, merged, small)
    )
    assert (found * expected).sum(axis=1).min() > 0.99 > (found * before).sum(axis=1).max()
    assert adapted.space != small.space


def test_an_adapter_that_does_not_fit_is_refused_by_name(tmp_path):
    weights = {LAYER + DOWN: np.zeros((4, 7), np.float32), LAYER + UP: np.zeros((384, 4), np.float32)}
    folder = adapter(tmp_path / "odd", weights)
    with pytest.raises(ConfigError, match="odd cannot run as the verifier"):
        read_card(folder, "verifier")
    with pytest.raises(ConfigError, match="odd is damaged"):
        cpu.load(folder, "embedder")


def test_both_directions_cost_a_symmetric_verifier_one_pass():
    a, b = PAIRS[0]
    assert cpu.load(SMALL_VERIFIER, "verifier").distinct([(a, b), PAIRS[1], (b, a)]) == (
        [(b, a), PAIRS[1]],
        [0, 1, 0],
    )


def test_a_download_is_logged_as_it_goes(caplog):
    options = {"name": "huggingface_hub.snapshot_download", "unit": "B", "total": 250_000_000, "log_level": 0}
    bar = _create_progress_bar(cls=logged_progress("owner/model"), **options)
    with caplog.at_level(logging.INFO):
        for _ in range(25):
            bar.update(10_000_000)
    assert caplog.messages == ["owner/model: 100 of 250 MB.", "owner/model: 200 of 250 MB."]
