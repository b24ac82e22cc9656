"""sentence-transformers' half of benchmarks/embedder.py. It runs in an environment that has PyTorch."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import sentence_transformers
import torch
from transformers import AutoModelForSequenceClassification, PreTrainedTokenizerFast


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_rate(run: Callable[..., Any], items: list[Any], sizes: tuple[int, ...]) -> float:
    run(items[:64])
    # Twice each, so that the peer is never charged for the first sight of a shape.
    return max(len(items) / seconds(partial(run, items, batch_size=size)) for size in sizes * 2)


def median_ms(run: Callable[..., Any], calls: list[Any]) -> float:
    return 1000 * statistics.median(seconds(partial(run, call)) for call in calls)


def entailments(name: str, pairs: list[list[str]]) -> list[float]:
    model = AutoModelForSequenceClassification.from_pretrained(name, dtype=torch.float32)
    # The model's own tokenizer.json. DebertaV2Tokenizer would replace its normalizer.
    tokenizer = PreTrainedTokenizerFast.from_pretrained(name)
    label = model.config.label2id["entailment"]
    with torch.no_grad():
        return [
            model(**tokenizer(a, b, return_tensors="pt")).logits.softmax(1)[0, label].item() for a, b in pairs
        ]


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    gpu = job["device"] == "cuda"
    torch.set_num_threads(job["cores"])
    embedder = sentence_transformers.SentenceTransformer(job["model"], device=job["device"]).float()
    verifier = sentence_transformers.CrossEncoder(job["verifier"], device=job["device"]).float()
    found = {
        "version": sentence_transformers.__version__,
        "vectors": embedder.encode(job["checked_texts"], normalize_embeddings=True).tolist(),
        "entailments": entailments(job["verifier"], job["checked_pairs"]),
    }
    if gpu:
        embedder.half()
        verifier.half()
    sizes = (128, 512, 2048) if gpu else (16, 64)
    short, pairs = job["short"], job["pairs"]
    found |= {
        "short": best_rate(embedder.encode, short, sizes),
        "mixed": best_rate(embedder.encode, job["mixed"], sizes),
        "one text": median_ms(embedder.encode, short[:100]),
        "pairs": best_rate(verifier.predict, pairs, sizes[:2]) / 2,
        "one pair": median_ms(verifier.predict, [pairs[i : i + 2] for i in range(0, 60, 2)]),
    }
    Path(sys.argv[2]).write_text(json.dumps(found))


if __name__ == "__main__":
    main()
