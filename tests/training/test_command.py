"""`python -m training`, briefly. These need PyTorch."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from likewise import models
from likewise_embedder.card import ADAPTERS, base_card
from likewise_embedder.local import LocalModels
from tests.embedder.models import PAIRS, TEXTS
from training import adapters

pytestmark = [pytest.mark.training, pytest.mark.timeout(1200)]


def train(*arguments):
    command = [sys.executable, "-m", "training", *map(str, arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", [models.DEFAULT_EMBEDDER, models.CLASSIFIER, models.SMALL_VERIFIER])
def test_the_graph_with_its_merged_adapter_agrees_with_the_network_that_was_trained(name):
    from training.network import Network
    from training.recipes import RECIPES

    recipe = RECIPES[name]
    network = Network(base_card(recipe.base, recipe.role), recipe.frozen_layers, len(recipe.labels))
    network.resume(adapters.read(ADAPTERS / name))
    items = PAIRS[:6] if recipe.role == "verifier" else [text for text in TEXTS[:5] if text]
    found, expected = adapters.run(ADAPTERS / name, recipe.role, items), network(items).detach()
    if recipe.role != "embedder":
        expected = expected.softmax(1)[:, -found.shape[1] :]
    assert np.abs(found - expected.numpy()).max() < (0.02 if recipe.role == "embedder" else 0.15)


def test_one_seed_gives_one_adapter(tmp_path):
    for folder, seed in (("first", 1), ("again", 1), ("other", 2)):
        train(models.DEFAULT_EMBEDDER, "--scale=0.005", f"--seed={seed}", f"--output={tmp_path / folder}")
    first, again, other = (
        (tmp_path / folder / models.DEFAULT_EMBEDDER / "adapter.safetensors").read_bytes()
        for folder in ("first", "again", "other")
    )
    assert first == again != other


async def test_a_teams_pairs_teach_its_jargon_to_an_adapter_that_loads_from_a_folder(tmp_path):
    def asked(verb):
        return f"Wie kann ich den Zorbel {verb}?", f"Wie kann ich das Dashboard {verb}?"

    verbs = [
        "öffnen",
        "teilen",
        "drucken",
        "löschen",
        "kopieren",
        "sperren",
        "umbenennen",
        "exportieren",
        "filtern",
        "anheften",
        "leeren",
        "laden",
    ]
    with (tmp_path / "pairs.csv").open("w", encoding="utf-8-sig", newline="") as file:
        rows = csv.writer(file, delimiter=";")
        rows.writerow(["A", "B", "Same"])
        for verb, other in zip(verbs, verbs[1:] + verbs[:1], strict=True):
            rows.writerows([(*asked(verb), "WAHR"), (asked(verb)[0], asked(other)[1], "FALSCH")])
    folder = tmp_path / "ours"
    train(
        models.MULTILINGUAL_VERIFIER, f"--pairs={tmp_path / 'pairs.csv'}", f"--output={folder}", "--scale=0.2"
    )
    local, unseen = LocalModels(), [asked("sortieren")]
    [before], [after] = [
        await local.entail(unseen, name) for name in (models.MULTILINGUAL_VERIFIER, str(folder))
    ]
    assert before < 0.6 and after > before + 0.1
