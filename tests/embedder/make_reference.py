"""Writes reference.json from the original models, in fp32. It needs sentence-transformers:

python -m tests.embedder.make_reference
"""

import base64
import json
import tempfile
from pathlib import Path

from huggingface_hub import snapshot_download
from sentence_transformers import SentenceTransformer

from benchmarks.embedder_peer import entailments
from tests.embedder.models import EMBEDDERS, PAIRS, SMALL, TEXTS, VARIANTS, VERIFIERS, variant


def vectors(name):
    prompt = "query: " if "/e5-" in name else None
    found = SentenceTransformer(name).encode(TEXTS, prompt=prompt, normalize_embeddings=True)
    return base64.b64encode(found.astype("<f2").tobytes()).decode()


reference = {name: vectors(name) for name in EMBEDDERS}
reference |= {name: [round(p, 5) for p in entailments(name, PAIRS)] for name in VERIFIERS}
for name, changes in VARIANTS.items():
    with tempfile.TemporaryDirectory() as folder:
        reference[name] = vectors(variant(snapshot_download(SMALL), Path(folder), changes))
Path(__file__).with_name("reference.json").write_text(json.dumps(reference, indent=1) + "\n")
