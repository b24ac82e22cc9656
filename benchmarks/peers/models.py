"""The two ways in which GPTCache gets the two models. Each imports what only its own environment has."""

from collections.abc import Callable, Sequence

Embed = Callable[[str], Sequence[float]]
Entail = Callable[[list[tuple[str, str]]], Sequence[float]]


def graphs(embedding_model: str, verifier_model: str) -> tuple[Embed, Entail]:
    """Likewise's own int8 graphs and tokenizers, run by Likewise's code."""
    import tokenizers

    from likewise_embedder import cpu

    tokenizers.set_max_threads(1)
    embedder, verifier = cpu.load(embedding_model, "embedder"), cpu.load(verifier_model, "verifier")
    return (
        lambda text: embedder.compute(embedder.reference, embedder.prefixed([text])).values[0],
        lambda pairs: verifier.compute(verifier.reference, pairs).values[:, 0],
    )


def pytorch(embedding_model: str, verifier_model: str) -> tuple[Embed, Entail]:
    """The base models as GPTCache's users run them: sentence-transformers, in fp32."""
    import torch
    from sentence_transformers import CrossEncoder, SentenceTransformer

    # Callers run side by side on a thread each.
    torch.set_num_threads(1)
    embedder, verifier = (
        SentenceTransformer(embedding_model, device="cpu"),
        CrossEncoder(verifier_model, device="cpu"),
    )
    label = verifier.model.config.label2id["entailment"]
    return (
        lambda text: embedder.encode(text, show_progress_bar=False),
        lambda pairs: verifier.predict(pairs, apply_softmax=True, show_progress_bar=False)[:, label],
    )
