"""Reads a model's weights under BERT's names, and merges its adapter into them."""

import re

import ml_dtypes  # noqa: F401 - teaches numpy to read bfloat16
import numpy as np
from safetensors.numpy import load_file

from likewise_embedder.card import Card
from likewise_embedder.engine import Array

# Every family's weights are renamed to BERT's.
_RENAMES = {
    r"^(bert|roberta|mpnet|deberta)\.": "",
    r"_proj\.(?<!out_proj\.)": ".",
    r"attn\.q\.": "self.query.",
    r"attn\.k\.": "self.key.",
    r"attn\.v\.": "self.value.",
    r"attn\.o\.": "output.dense.",
    r"attention\.LayerNorm": "attention.output.LayerNorm",
    r"\.gamma$": ".weight",
    r"\.beta$": ".bias",
    r"^classifier\.dense": "pooler.dense",
    r"^classifier\.out_proj": "classifier",
}
DOWN, UP = ".lora_down", ".lora_up"
"""The two factors of a LoRA update. An adapter's other tensors replace the base model's."""


def base_weights(card: Card) -> dict[str, Array]:
    weights = {}
    for name, array in load_file(card.weights).items():
        for pattern, replacement in _RENAMES.items():
            name = re.sub(pattern, replacement, name)
        # The vocabulary is most of a model, and graphs keep it in half precision anyway.
        weights[name] = array.astype(np.float16 if "word_embeddings" in name else np.float32, copy=False)
    return weights


def merged_weights(card: Card) -> dict[str, Array]:
    weights = base_weights(card)
    stored = load_file(card.adapter) if card.adapter else {}
    adapter = {name: array.astype(np.float32) for name, array in stored.items()}
    for name, array in adapter.items():
        if name.endswith(UP):
            layer = name.removesuffix(UP)
            weights[layer + ".weight"] = weights[layer + ".weight"] + array @ adapter[layer + DOWN]
        elif not name.endswith(DOWN):
            weights[name] = array
    return weights
