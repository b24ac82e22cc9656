"""A few texts on which two ways of running a model are compared."""

from itertools import product

import numpy as np

from likewise_embedder.card import Role
from likewise_embedder.engine import Array, Item

TOLERANCE = {"embedder": 0.01, "verifier": 0.2, "classifier": 0.2}
"""The `error` that a faster graph may have."""

_TEXTS = (
    "How do I reset my password?",
    "I forgot my password. What can I do to set a new one?",
    "Why is the sky blue?",
    "Please tell me why the sky is blue, and why it turns red when the sun goes down. " * 2,
    "ok",
    "",
    "Order #4471 (2 × 19.90 €) was charged twice on 3 May!",
    "Wie kann ich mein Abonnement kündigen?",
    "为什么天空是蓝色的？",
    "Can I take my dog on the night train?",
)


def probes(role: Role) -> list[Item]:
    return [*product(_TEXTS[:4], _TEXTS[:4])] if role == "verifier" else [*_TEXTS]


def error(role: Role, found: Array, expected: Array) -> float:
    """For vectors, one minus the lowest cosine. For verdicts, the mean change in their log-odds."""
    if role == "embedder":
        return float(np.square(found - expected).sum(axis=1).max() / 2)
    ours, theirs = (np.log((values + 1e-4) / (1 - values + 1e-4)) for values in (found, expected))
    return float(abs(ours - theirs).mean())
