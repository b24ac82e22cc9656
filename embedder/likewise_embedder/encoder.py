"""Builds a transformer encoder's graph from its safetensors, so that no PyTorch export is needed.

A padded graph takes `ids` [batch, longest] and `lengths` [batch]. A packed graph, which only CUDA can run,
takes the real tokens alone. Either gives one row a text: a unit vector, the probability of entailment, or
that of each label.
"""

import math
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto
from safetensors import SafetensorError

from likewise.errors import ConfigError
from likewise_embedder.card import SUPPORTED, Card, first_position
from likewise_embedder.engine import Array
from likewise_embedder.graph import Graph, Value
from likewise_embedder.weights import merged_weights

_MASKED = -30000.0
"""Far below any attention score, and still finite in half precision."""


def build(card: Card, graph: Graph, packed: bool, path: Path) -> None:
    try:
        graph.save(_Encoder(card, graph, packed).result(), path)
    except (KeyError, ValueError, SafetensorError) as error:
        raise ConfigError(f"The model {card.name} is damaged or incomplete ({error}). {SUPPORTED}") from error


class _Encoder:
    def __init__(self, card: Card, graph: Graph, packed: bool) -> None:
        self.card, self.graph, self.packed, self.op = card, graph, packed, graph.op
        self.weights = merged_weights(card)
        self.kind = card.config["model_type"]
        self.hidden: int = card.config["hidden_size"]
        self.heads: int = card.config["num_attention_heads"]
        self.epsilon: float = card.config["layer_norm_eps"]
        self.span: int = card.config["max_position_embeddings"] - first_position(card.config)

        op = self.op
        self.token_axes = ("tokens",) if packed else ("batch", "longest")
        self.ids = graph.input("ids", *self.token_axes)
        self.lengths = graph.input("lengths", "batch")
        # Sizes are only ever used as shapes and slice bounds. Anything else would need a copy from the host,
        # which a CUDA graph cannot hold.
        grid = graph.input("offsets", "batch", "longest") if packed else self.ids
        self.batch, self.longest = op("Shape", grid, end=1), op("Shape", grid, start=1)
        self.text_shape = self._shape(self.batch, self.longest, [-1])
        self.counting = graph.constant(np.arange(self.span + 1, dtype=np.int32))
        self.columns = op("Slice", self.counting, [0], self.longest)
        self.counts = op("Reshape", self.lengths, [-1, 1, 1])
        self.real = self._floats(op("Less", self.columns, self.counts))
        if packed:
            graph.input("starts", "bounds")
        elif not card.packable:
            self._prepare_position_bias()

    def result(self) -> str:
        op, layers = self.op, self.card.config["num_hidden_layers"]
        first_only = self.card.pooling == "cls" and not self.packed
        x = self._flat(self._embeddings())
        for index in range(layers):
            layer = f"encoder.layer.{index}."
            context = self._attention(x, layer)
            if first_only and index == layers - 1:
                x, context = (self._flat(op("Slice", self._by_text(t), [0], [1], [1])) for t in (x, context))
            x = self._residual(context, x, layer + "attention.output.")
            weight, bias = self._pair(layer + "intermediate.dense")
            x = self._residual(op("BiasGelu", self.graph.linear(x, weight), bias), x, layer + "output.")
        if not first_only:
            texts = op("RestorePadding", x, "offsets") if self.packed else self._by_text(x)
            x = self._flat(op("MatMul", self._shares(), texts))
        if self.card.role == "verifier":
            return self._entailment(x)
        if self.card.role == "classifier":
            return self._probabilities(x)
        # Root-mean-square normalization with this gain gives unit length in one kernel.
        gain = self.graph.constant(np.full(self.hidden, self.hidden**-0.5, np.float32))
        return op("SimplifiedLayerNormalization", op("Cast", x, to=TensorProto.FLOAT), gain, epsilon=1e-20)

    def _embeddings(self) -> str:
        graph, weights = self.graph, self.weights
        words = graph.lookup(weights["embeddings.word_embeddings.weight"], self.ids)
        norm = self._pair("embeddings.LayerNorm")
        if self.kind != "deberta-v2":
            table = weights["embeddings.position_embeddings.weight"][first_position(self.card.config) :]
            types = weights.get("embeddings.token_type_embeddings.weight")
            if types is not None and len(types) > 1 and self.card.role == "verifier":
                words = self.op(
                    "Add", words, self.op("Gather", types, graph.input("types", *self.token_axes))
                )
            elif types is not None:
                table = table + types[0]
            positions = graph.input("positions", "tokens") if self.packed else self.columns
            words = self.op("Add", words, self.op("Gather", table, positions))
        return self.op("LayerNormalization", words, *norm, epsilon=self.epsilon)

    def _attention(self, x: str, layer: str) -> str:
        parts = [self._pair(f"{layer}attention.self.{part}") for part in ("query", "key", "value")]
        if not self.card.packable:
            return self._biased_attention(x, parts)
        weight, bias = map(np.concatenate, zip(*parts, strict=True))
        if self.packed:
            return self.op("PackedAttention", x, weight.T, bias, "offsets", "starts", num_heads=self.heads)
        if self.graph.precision == "fp16":
            texts = self._by_text(x)
            return self._flat(self.op("Attention", texts, weight.T, bias, self.lengths, num_heads=self.heads))
        # The CPU runs only texts of one length together, so there is nothing to mask.
        thirds = self.graph.ops(3, "Split", self._by_text(self.graph.linear(x, weight)), axis=2)
        return self._flat(self.op("MultiHeadAttention", *thirds, bias, num_heads=self.heads))

    def _prepare_position_bias(self) -> None:
        """What every layer shares. Scores are laid out as [heads, batch, longest, longest]."""
        op, longest = self.op, self.longest
        self.by_head = self._shape([self.heads], self.batch, longest, [-1])
        self.bias = op("Mul", op("Sub", np.array(1.0), self.real), np.array(_MASKED))
        rows = op("Unsqueeze", self.columns, [1])
        if self.kind == "mpnet":
            table = self.weights["encoder.relative_attention_bias.weight"]
            distances = np.arange(-self.span, self.span)
            index = op("Add", op("Sub", rows, self.columns), np.array(self.span, np.int32))
            bias = op("Gather", table[_mpnet_buckets(distances, len(table))].T, index, axis=1)
            self.bias = op("Add", self.bias, op("Unsqueeze", bias, [1]))
            return
        # Each token is scored against the distances from -longest to longest - 1; these pick distance i - j
        # from token i's row, and from token j's.
        self.near = op("Sub", [self.span], longest), op("Add", [self.span], longest)
        length = op("Slice", self.counting, longest, op("Add", longest, [1]))
        distance, stride = op("Add", op("Sub", rows, self.columns), length), op("Add", length, length)
        everywhere = self._shape([self.heads], self.batch, [1])
        self.picks = [
            op("Expand", op("Reshape", op("Add", op("Mul", token, stride), distance), [-1]), everywhere)
            for token in (rows, self.columns)
        ]
        self.bias = op("Expand", self.bias, self._shape([self.heads], self.batch, longest, longest))
        self.distances = deberta_distances(self.weights, self.card.config)

    def _biased_attention(self, x: str, parts: list[tuple[Array, Array]]) -> str:
        op, size = self.op, self.hidden // self.heads
        scale = 1 / math.sqrt(size * (1 if self.kind == "mpnet" else 3))
        parts[0] = parts[0][0] * scale, parts[0][1] * scale
        weight, bias = map(np.concatenate, zip(*parts, strict=True))
        joined = op("Add", self.graph.linear(x, weight), bias)
        joined = op("Transpose", op("Reshape", joined, [-1, 3 * self.heads, size]), perm=[1, 0, 2])
        flat = self.graph.ops(3, "Split", joined, axis=0)
        query, key, value = (op("Reshape", part, self.by_head) for part in flat)
        scores = op("Add", op("FusedMatMul", query, key, transB=1), self.bias)
        if self.kind == "deberta-v2":
            # Queries meet the distances' keys, and keys meet the distances' queries.
            for content, (weight, bias), pick in zip(flat, (parts[1], parts[0]), self.picks, strict=False):
                table = (self.distances @ weight.T + bias).reshape(-1, self.heads, size).transpose(1, 0, 2)
                against = op("FusedMatMul", content, op("Slice", table, *self.near, [1]), transB=1)
                against = op("Reshape", against, self._shape([self.heads], self.batch, [-1]))
                scores = op(
                    "Add", scores, op("Reshape", op("GatherElements", against, pick, axis=2), self.by_head)
                )
        context = op("Reshape", op("MatMul", op("Softmax", scores), value), [self.heads, -1, size])
        return self._flat(op("Transpose", context, perm=[1, 0, 2]))

    def _residual(self, x: str, skip: str, block: str) -> str:
        weight, bias = self._pair(block + "dense")
        norm = self._pair(block + "LayerNorm")
        product = self.graph.linear(x, weight)
        if self.graph.precision == "fp16":
            return self.op("SkipLayerNormalization", product, skip, *norm, bias, epsilon=self.epsilon)
        # The CPU's fused kernel is several times slower than its parts.
        total = self.op("Add", self.op("Add", product, bias), skip)
        return self.op("LayerNormalization", total, *norm, epsilon=self.epsilon)

    def _shares(self) -> str:
        """Each token's weight in its text's vector, as [batch, 1, longest]."""
        op, one = self.op, np.array(1, np.int32)
        if self.card.pooling == "mean":
            return op("Div", self.real, self._floats(self.counts))
        chosen = op("Sub", self.counts, one if self.card.pooling == "last" else self.counts)
        return self._floats(op("Equal", self.columns, chosen))

    def _entailment(self, first: str) -> str:
        op, label = self.op, self.card.entailment_label
        weight, bias = self._pair("pooler.dense")
        x = op("MatMul", first, weight.T)
        x = op("BiasGelu", x, bias) if self.kind == "deberta-v2" else op("Tanh", op("Add", x, bias))
        return op("Slice", self._probabilities(x), [label], [label + 1], [1])

    def _probabilities(self, x: str) -> str:
        op, (weight, bias) = self.op, self._pair("classifier")
        return op("Softmax", op("Cast", op("Add", op("MatMul", x, weight.T), bias), to=TensorProto.FLOAT))

    def _pair(self, name: str) -> tuple[Array, Array]:
        return self.weights[name + ".weight"], self.weights[name + ".bias"]

    def _flat(self, x: str) -> str:
        return self.op("Reshape", x, [-1, self.hidden])

    def _by_text(self, x: str) -> str:
        return self.op("Reshape", x, self.text_shape)

    def _shape(self, *sizes: Value) -> str:
        return self.op("Concat", *sizes, axis=0)

    def _floats(self, x: str) -> str:
        return self.op("Cast", x, to=self.graph.float_type)


def _mpnet_buckets(distances: Array, buckets: int) -> Array:
    """Half the buckets for each direction: near distances one each, the rest by logarithm up to 128."""
    half, far = buckets // 2, np.abs(distances)
    exact = half // 2
    steps = np.log2(np.maximum(far, 1) / exact) / math.log2(128 / exact) * (half - exact)
    bucket = np.where(far < exact, far, np.minimum(exact + steps.astype(int), half - 1))
    return np.asarray(bucket + half * (distances < 0))


def deberta_distances(weights: dict[str, Array], config: dict[str, Any]) -> Array:
    """The normalised embedding of each distance between two tokens, from -span to span - 1."""
    table, span = weights["encoder.rel_embeddings.weight"], config["max_position_embeddings"]
    spread = np.sqrt(table.var(1, keepdims=True) + config["layer_norm_eps"])
    table = (table - table.mean(1, keepdims=True)) / spread
    table = table * weights["encoder.LayerNorm.weight"] + weights["encoder.LayerNorm.bias"]
    return np.asarray(table[_deberta_buckets(np.arange(-span, span), len(table) // 2, span)])


def _deberta_buckets(distances: Array, buckets: int, span: int) -> Array:
    exact, far = buckets // 2, np.abs(distances)
    steps = np.ceil(np.log(np.maximum(far, 1) / exact) / math.log((span - 1) / exact) * (exact - 1))
    signed = np.where(far <= exact, distances, (exact + steps) * np.sign(distances))
    return np.asarray(np.clip(signed + buckets, 0, 2 * buckets - 1), int)
