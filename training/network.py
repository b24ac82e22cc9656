"""BERT, XLM-R and DeBERTa-v3 in PyTorch, with LoRA on the upper layers and every other weight frozen.

It reads the same weights, under the same names, as the embedder's graph builder, which merges the result.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from likewise_embedder.card import Card, first_position
from likewise_embedder.encoder import deberta_distances
from likewise_embedder.engine import Array, Item, read_tokenizer
from likewise_embedder.weights import DOWN, UP, base_weights
from training.adapters import HEAD

RANK = 16
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# Several times as fast where the processor has it, and slower where it does not.
_BF16 = DEVICE.type == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)
_PRODUCTS = torch.bfloat16 if _BF16 else torch.float32
_ADAPTED = (
    "attention.self.query",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)
# Adam moves every weight about equally far, and the factor that starts at zero has further to go.
_GAIN = 2.0


class Network:
    def __init__(self, card: Card, frozen_layers: int, labels: int = 0) -> None:
        """`labels` is the size of a classifier's head."""
        self.card = card
        self._tokenizer = read_tokenizer(card)
        arrays = base_weights(card)
        self._is_deberta = card.config["model_type"] == "deberta-v2"
        if self._is_deberta:
            arrays["distances"] = deberta_distances(arrays, card.config)
        self._frozen = {name: torch.from_numpy(array).to(DEVICE) for name, array in arrays.items()}
        for name, value in self._frozen.items():
            if name.startswith(("encoder.layer", "pooler")) and value.ndim == 2:
                self._frozen[name] = value.to(_PRODUCTS)
        self.trained: dict[str, Tensor] = {}
        for index in range(frozen_layers, card.config["num_hidden_layers"]):
            for layer in (f"encoder.layer.{index}.{part}" for part in _ADAPTED):
                outputs, inputs = self._frozen[layer + ".weight"].shape
                self.trained[layer + DOWN] = (2 * torch.rand(RANK, inputs) - 1) / math.sqrt(inputs)
                self.trained[layer + UP] = torch.zeros(outputs, RANK)
        if card.role == "verifier":
            self.trained |= {name: self._two_labels(self._frozen[name]) for name in HEAD}
        elif card.role == "classifier":
            self.trained[HEAD[0]] = 0.02 * torch.randn(labels, card.config["hidden_size"])
            self.trained[HEAD[1]] = torch.zeros(labels)
        self.trained = {name: value.to(DEVICE).requires_grad_() for name, value in self.trained.items()}

    def _two_labels(self, rows: Tensor) -> Tensor:
        """An entailment head as "other" and "entailment", made less sure so that it can be retaught."""
        entails = rows[self.card.entailment_label]
        return 0.5 * torch.stack([(rows.sum(0) - entails) / (len(rows) - 1), entails])

    def adapter(self) -> dict[str, Array]:
        return {
            name: (value.detach() * (_GAIN if name.endswith(UP) else 1)).cpu().numpy()
            for name, value in self.trained.items()
        }

    def resume(self, adapter: dict[str, Array]) -> None:
        for name, array in adapter.items():
            value = torch.from_numpy(array).float() / (_GAIN if name.endswith(UP) else 1)
            self.trained[name] = value.to(DEVICE).requires_grad_()

    def shrink(self, share: float) -> None:
        """Keeps this share of the way from the base model's weights to the trained ones."""
        self.resume({name: array * share for name, array in self.adapter().items() if name.endswith(UP)})

    def shift_vectors(self, by: Tensor) -> None:
        """Adds to every vector before it is normalised, through the last layer's bias."""
        name = f"encoder.layer.{self.card.config['num_hidden_layers'] - 1}.output.LayerNorm.bias"
        self.trained[name] = self._frozen[name] + by

    def lengths(self, items: Sequence[Item]) -> list[int]:
        return [*map(len, self._tokenizer.encode_batch(items))]

    def __call__(self, items: Sequence[Item]) -> Tensor:
        """A unit vector for each item, or the logits of its labels."""
        x = self.pooled(items)
        if self.card.role == "embedder":
            return functional.normalize(x, dim=1)
        if self.card.role == "verifier":
            x = functional.gelu(self._linear(x, "pooler.dense"))
        return functional.linear(x, *(self.trained[name] for name in HEAD))

    def pooled(self, items: Sequence[Item]) -> Tensor:
        rows = [torch.tensor(each.ids) for each in self._tokenizer.encode_batch(items)]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1).to(DEVICE)
        real, first_only = ids >= 0, self.card.pooling == "cls"
        x = self._frozen["embeddings.word_embeddings.weight"][ids.clamp(min=0)].float()
        if not self._is_deberta:
            positions = self._frozen["embeddings.position_embeddings.weight"][
                first_position(self.card.config) :
            ]
            x = x + positions[: ids.shape[1]]
            x = x + self._frozen["embeddings.token_type_embeddings.weight"][0]
        x = self._norm(x, "embeddings.LayerNorm")
        layers = self.card.config["num_hidden_layers"]
        for index in range(layers):
            layer = f"encoder.layer.{index}."
            context = self._attention(x, real, layer + "attention.self.")
            if first_only and index == layers - 1:
                x, context = x[:, 0], context[:, 0]
            x = self._residual(context, x, layer + "attention.output.")
            x = self._residual(
                functional.gelu(self._linear(x, layer + "intermediate.dense")), x, layer + "output."
            )
        return x if first_only else (x * real[..., None]).sum(1) / real.sum(1, keepdim=True)

    def _attention(self, x: Tensor, real: Tensor, block: str) -> Tensor:
        heads, length = self.card.config["num_attention_heads"], x.shape[1]

        def by_head(values: Tensor, part: str) -> Tensor:
            return torch.unflatten(self._linear(values, block + part), -1, (heads, -1)).transpose(-2, -3)

        query, key, value = (by_head(x, part) for part in ("query", "key", "value"))
        scores = query @ key.mT
        if self._is_deberta:
            middle, at = len(self._frozen["distances"]) // 2, torch.arange(length, device=DEVICE)
            near = self._frozen["distances"][middle - length : middle + length]
            distance = at[:, None] - at + length
            scores = scores + (query @ by_head(near, "key").mT).gather(-1, distance.expand_as(scores))
            scores = scores + (key @ by_head(near, "query").mT).gather(-1, distance.T.expand_as(scores)).mT
        scores = scores / math.sqrt(query.shape[-1] * (3 if self._is_deberta else 1))
        shares = scores.masked_fill(~real[:, None, None], -math.inf).softmax(-1)
        return (shares @ value).transpose(1, 2).flatten(2)

    def _residual(self, x: Tensor, skip: Tensor, block: str) -> Tensor:
        return self._norm(self._linear(x, block + "dense") + skip, block + "LayerNorm")

    def _norm(self, x: Tensor, name: str) -> Tensor:
        gain, shift = (
            self._frozen[name + ".weight"],
            self.trained.get(name + ".bias", self._frozen[name + ".bias"]),
        )
        return functional.layer_norm(x, gain.shape, gain, shift, self.card.config["layer_norm_eps"])

    def _linear(self, x: Tensor, name: str) -> Tensor:
        x = x.to(_PRODUCTS)
        result = functional.linear(x, self._frozen[name + ".weight"]).float() + self._frozen[name + ".bias"]
        if name + UP not in self.trained:
            return result
        down, up = (self.trained[name + factor].to(_PRODUCTS) for factor in (DOWN, UP))
        return result + functional.linear(_GAIN * functional.linear(x, down), up)
