"""The training loop and its two losses."""

import logging
from collections.abc import Callable, Sequence
from random import Random
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, cross_entropy

from likewise.policy import Match
from likewise_embedder.engine import Item
from training.network import DEVICE, Network

Batch = TypeVar("Batch")
Example = tuple[Item, Sequence[int]]
"""With one label from each of the model's sets."""

UNLABELLED = -100
"""The label that PyTorch leaves out of a loss."""
_BATCH = 16
_SHARPNESS = 40
"""Multiplies cosines before the softmax."""
_MATCHES_LOST = 0.015
_REPORT_EVERY = 25
log = logging.getLogger(__name__)


def fit_labels(
    network: Network, examples: Sequence[Example], rate: float, random: Random, groups: Sequence[int] = (2,)
) -> None:
    """One pass of cross-entropy. A batch holds texts of about one length, since padding costs as much.

    `groups` are the sizes of the model's sets of labels.
    """

    def loss(batch: Sequence[Example]) -> Tensor:
        items, labels = zip(*batch, strict=True)
        by_group = zip(
            torch.split(network(items), [*groups], 1), torch.tensor(labels, device=DEVICE).T, strict=True
        )
        # Smoothing bounds the pull of a wrong label.
        losses = [cross_entropy(*each, reduction="sum", label_smoothing=0.01) for each in by_group]
        return torch.stack(losses).sum() / len(batch)

    lengths = network.lengths([item for item, _ in examples])
    order = sorted(range(len(examples)), key=lambda at: (lengths[at], random.random()))
    batches = [
        [examples[at] for at in order[start : start + _BATCH]] for start in range(0, len(order), _BATCH)
    ]
    _fit(network, random.sample(batches, len(batches)), loss, rate)


def fit_vectors(network: Network, batches: Sequence[Sequence[tuple[str, str]]], rate: float) -> None:
    """Each text must pick its partner from all the others in its batch (InfoNCE)."""

    def loss(batch: Sequence[tuple[str, str]]) -> Tensor:
        texts = [text for pair in batch for text in pair]
        order = torch.tensor(network.lengths(texts)).argsort(stable=True)
        parts = [network([texts[at] for at in part.tolist()]) for part in torch.split(order, _BATCH)]
        vectors = torch.cat(parts)[order.argsort()]
        logits = (_SHARPNESS * vectors @ vectors.T).fill_diagonal_(-torch.inf)
        return cross_entropy(logits, torch.arange(len(texts), device=DEVICE) ^ 1)

    _fit(network, batches, loss, rate)


@torch.no_grad()
def centre(network: Network, matches: Sequence[tuple[str, str]]) -> None:
    """Takes away as much of the mean vector as leaves nearly all matches above the default `minSimilarity`.

    All of an embedding model's vectors lean one way, which makes unrelated questions seem close.
    """
    a, b = (torch.cat([network.pooled([text]) for text in side]) for side in zip(*matches, strict=True))
    mean, chosen = torch.cat([a, b]).mean(0), 0.0
    for share in torch.linspace(-1, 1, 101).tolist():
        lowest = cosine_similarity(a - share * mean, b - share * mean).quantile(_MATCHES_LOST)
        chosen = share if lowest >= Match().min_similarity else chosen
    log.info("Took away %.2f of the mean vector.", chosen)
    network.shift_vectors(-chosen * mean)


def _fit(network: Network, batches: Sequence[Batch], loss: Callable[[Batch], Tensor], rate: float) -> None:
    weights, steps = list(network.trained.values()), max(1, len(batches))
    optimizer = torch.optim.AdamW(weights, rate, betas=(0.9, 0.99), fused=True)
    warm_up = max(1, steps // 15)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warm_up, 1.5 * (1 - step / steps), 1)
    )
    recent = []
    for step, batch in enumerate(batches, 1):
        torch.autograd.backward(value := loss(batch))
        torch.nn.utils.clip_grad_norm_(weights, 1)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        recent.append(value.item())
        if step % _REPORT_EVERY == 0 or step == steps:
            log.info("Step %d of %d: loss %.3f", step, steps, sum(recent) / len(recent))
            recent.clear()
