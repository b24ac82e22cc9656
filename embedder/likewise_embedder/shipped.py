"""Runs the ONNX file that a model ships, as it is, and pools its output."""

import numpy as np

from likewise.errors import ConfigError
from likewise_embedder.card import SUPPORTED, Card
from likewise_embedder.engine import Array, Tokens
from likewise_embedder.sessions import Session, input_names

_INPUTS = {"input_ids", "attention_mask", "token_type_ids", "position_ids"}


class ShippedGraph:
    def __init__(self, card: Card, session: Session) -> None:
        self._card, self._session = card, session
        if unknown := input_names(session) - _INPUTS:
            raise ConfigError(f"The model {card.name} needs the inputs {sorted(unknown)}. {SUPPORTED}")
        self._types = {
            argument.name: np.int32 if "int32" in argument.type else np.int64
            for argument in session.get_inputs()
        }
        outputs = [output.name for output in session.get_outputs()]
        self._output = next(
            (name for name in ("sentence_embedding", "logits") if name in outputs), outputs[0]
        )

    def run(self, tokens: Tokens) -> Array:
        rows, width = len(tokens.lengths), int(tokens.lengths.max())
        real = tokens.real(width)
        inputs = {
            "input_ids": tokens.padded("ids", rows, width),
            "attention_mask": real,
            "token_type_ids": tokens.padded("type_ids", rows, width),
            "position_ids": np.tile(np.arange(width), (rows, 1)),
        }
        feed = {name: inputs[name].astype(kind) for name, kind in self._types.items()}
        output: Array = self._session.run([self._output], feed)[0].astype(np.float32, copy=False)
        if self._card.role == "verifier":
            odds = np.exp(output - output.max(axis=1, keepdims=True))
            return np.asarray(odds[:, [self._card.entailment_label]] / odds.sum(axis=1, keepdims=True))
        if output.ndim == 3 and self._card.pooling == "mean":
            output = (real[:, None].astype(np.float32) @ output)[:, 0]
        elif output.ndim == 3:
            output = output[np.arange(rows), tokens.lengths - 1 if self._card.pooling == "last" else 0]
        return np.asarray(output / np.linalg.norm(output, axis=1, keepdims=True))
