"""The models and the texts for which reference.json holds the original models' results."""

import json
from pathlib import Path

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
VERIFIER = "cross-encoder/nli-deberta-v3-xsmall"
EMBEDDERS = [
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    SMALL,
    "sentence-transformers/all-distilroberta-v1",
    "sentence-transformers/all-mpnet-base-v2",
    "intfloat/e5-small-v2",
]
VERIFIERS = [VERIFIER, "cross-encoder/nli-MiniLM2-L6-H768"]
VARIANTS = {
    "cls": {"1_Pooling/config.json": {"word_embedding_dimension": 384, "pooling_mode": "cls"}},
    "last": {"1_Pooling/config.json": {"word_embedding_dimension": 384, "pooling_mode": "lasttoken"}},
    "prompt": {
        "config_sentence_transformers.json": {
            "prompts": {"ask": "Represent this question: "},
            "default_prompt_name": "ask",
        }
    },
}
"""Changes to the small model's folder."""

STORY = "My parcel left the depot on Monday, and the courier says that nobody was at home. "
TEXTS = [
    "How do I reset my password?",
    "",
    "Why is the sky blue?",
    "Làm thế nào để đổi mật khẩu?",
    "怎么修改收货地址？",
    "ＷＨＡＴ is 12.5% of €80 🙂",
    STORY * 5,
]
PAIRS = [
    ("How do I turn on international roaming?", "How do I enable international roaming?"),
    ("How do I turn on international roaming?", "How do I turn off international roaming?"),
    ("I forgot my password. How do I set a new one?", "How can I reset a forgotten password?"),
    ("Book a flight from Oslo to Rome.", "Book a flight from Rome to Oslo."),
    ("A man is eating a red apple.", "A man is eating."),
    ("A man is eating.", "A man is eating a red apple."),
    ("怎么修改收货地址？", "收货地址怎么改？"),
    ("The parcel is blue. " + STORY * 16, "The parcel is blue."),
    ("The parcel is blue. " + STORY * 16, "The parcel is red."),
]


def variant(original, folder, changes):
    """A model folder of links to the original's files, but for the JSON files in `changes`."""
    for file in Path(original).rglob("*"):
        if file.is_file():
            link = folder / file.relative_to(original)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(file.resolve())
    for name, content in changes.items():
        (folder / name).unlink(missing_ok=True)
        (folder / name).parent.mkdir(exist_ok=True)
        if content is not None:
            (folder / name).write_text(json.dumps(content))
    return str(folder)
