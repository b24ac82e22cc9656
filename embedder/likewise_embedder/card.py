"""What a model's folder says about how the model must be run."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from likewise.errors import ConfigError
from likewise_embedder import hub

Role = Literal["embedder", "verifier", "classifier"]

ADAPTERS = Path(__file__).with_name("adapters")
"""The adapters that ship, each in a folder of its name."""
ADAPTER_SETTINGS, ADAPTER_WEIGHTS = "adapter.json", "adapter.safetensors"

ROBERTAS = ("roberta", "xlm-roberta")
BERTS = ("bert", *ROBERTAS)
SUPPORTED = (
    "Supported: BERT, RoBERTa, XLM-R and MPNet embedding models, and DeBERTa-v3, BERT, RoBERTa and XLM-R "
    "entailment models, from model.safetensors; and any text encoder that ships model.onnx or "
    "onnx/model.onnx. Each needs config.json and tokenizer.json."
)
_ONNX = ["model.onnx", "onnx/model.onnx"]
_POOLINGS = {"mean": "mean", "mean_tokens": "mean", "cls": "cls", "cls_token": "cls", "lasttoken": "last"}
_DEBERTA_V3 = {
    "relative_attention": True,
    "share_att_key": True,
    "position_biased_input": False,
    "norm_rel_ebd": "layer_norm",
    "type_vocab_size": 0,
    "conv_kernel_size": None,
}


@dataclass(frozen=True)
class Card:
    name: str
    role: Role
    folder: Path
    weights: Path
    config: dict[str, Any]
    window: int
    """The most tokens that the model may be given, special ones included."""
    pooling: str = "cls"
    prefix: str = ""
    lowercase: bool = False
    entailment_label: int = 0
    adapter: Path | None = None
    """Trained weights, to be merged into `weights`."""
    labels: tuple[str, ...] = ()
    """What a classifier's columns stand for."""
    symmetric: bool = False
    """A verifier that judges both directions of a pair in one pass, given the shorter text first."""

    @property
    def ships_onnx(self) -> bool:
        return self.weights.suffix == ".onnx"

    @property
    def packable(self) -> bool:
        """Whether attention needs no position bias, and so can run without padding."""
        return not self.ships_onnx and self.config["model_type"] in BERTS

    @cached_property
    def fingerprint(self) -> str:
        """Covers all that decides the model's output, and neither its name nor its place."""
        files = [*sorted(self.weights.parent.glob(self.weights.name + "*")), self.folder / "tokenizer.json"]
        files += [self.adapter] if self.adapter else []
        shape = [self.config.get(key) for key in ("model_type", "num_hidden_layers", "num_attention_heads")]
        use = [self.role, self.pooling, self.prefix, self.lowercase, self.entailment_label]
        return hashlib.sha256(json.dumps([*map(_digest, files), shape, use]).encode()).hexdigest()[:32]


def read_card(name: str, role: Role) -> Card:
    """`name` is an adapter that ships, an adapter's or a model's folder, or a Hugging Face name."""
    for folder in (ADAPTERS / name, Path(name).expanduser()):
        if settings := _json(folder / ADAPTER_SETTINGS):
            return _adapted(name, role, folder, settings)
    return _unadapted(name, role)


def _adapted(name: str, role: Role, folder: Path, settings: dict[str, Any]) -> Card:
    weights = folder / ADAPTER_WEIGHTS
    if settings.get("role") != role or "base" not in settings or not weights.is_file():
        raise ConfigError(
            f"The adapter {name} cannot run as the {role}. That needs {ADAPTER_WEIGHTS}, and an "
            f'{ADAPTER_SETTINGS} with a "base" and "role": "{role}".'
        )
    card = replace(base_card(settings["base"], role), name=name, adapter=weights)
    labels, symmetric = tuple(settings.get("labels", ())), settings.get("symmetric", False)
    return replace(card, labels=labels, symmetric=symmetric, entailment_label=int(role == "verifier"))


def base_card(name: str, role: Role) -> Card:
    """The model under an adapter. A classifier reads the mean of its tokens, at all its positions."""
    card = _unadapted(name, role)
    window = card.config["max_position_embeddings"] - first_position(card.config)
    return replace(card, window=window) if role == "classifier" else card


def _unadapted(name: str, role: Role) -> Card:
    folder = hub.locate(name, lambda folder: _usable_weights(_json(folder / "config.json"), role))
    for needed in ("config.json", "tokenizer.json"):
        if not (folder / needed).is_file():
            raise ConfigError(f"The model {name} has no {needed}. {SUPPORTED}")
    config = _json(folder / "config.json")
    weights = next((folder / f for f in _usable_weights(config, role) if (folder / f).is_file()), None)
    if weights is None:
        raise ConfigError(
            f"The model {name} (type {config.get('model_type')}) has no weights that can run as the {role}. "
            + SUPPORTED
        )
    sentence = _json(folder / "sentence_bert_config.json")
    window = int(
        min(
            config.get("max_position_embeddings", 512) - first_position(config),
            sentence.get("max_seq_length")
            or _json(folder / "tokenizer_config.json").get("model_max_length")
            or 512,
        )
    )
    if role == "verifier":
        return Card(name, role, folder, weights, config, window, entailment_label=_entailment(name, config))
    pooling, prefix = _pooling(name, folder), _prefix(name, folder)
    return Card(
        name, role, folder, weights, config, window, pooling, prefix, bool(sentence.get("do_lower_case"))
    )


def first_position(config: dict[str, Any]) -> int:
    """RoBERTa and its kin number their positions from just past the padding token."""
    return config.get("pad_token_id", 1) + 1 if config.get("model_type") in (*ROBERTAS, "mpnet") else 0


def _usable_weights(config: dict[str, Any], role: Role) -> list[str]:
    kind = config.get("model_type")
    if kind == "deberta-v2":
        known = role != "embedder" and all(config.get(key) == value for key, value in _DEBERTA_V3.items())
    else:
        known = kind in BERTS or (kind, role) == ("mpnet", "embedder")
    usual = (
        config.get("hidden_act") == "gelu" and config.get("position_embedding_type", "absolute") == "absolute"
    )
    return ["model.safetensors", *_ONNX] if known and usual else _ONNX


def _entailment(name: str, config: dict[str, Any]) -> int:
    for index, label in config.get("id2label", {}).items():
        if label.lower() == "entailment":
            return int(index)
    raise ConfigError(
        f"The model {name} has no label named entailment, so it cannot be the verifier. {SUPPORTED}"
    )


def _pooling(name: str, folder: Path) -> str:
    modes = ["mean"]
    for module in _json(folder / "modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind == "Pooling":
            settings = _json(folder / module["path"] / "config.json")
            flagged = [key.removeprefix("pooling_mode_") for key, on in settings.items() if on is True]
            modes = [str(settings["pooling_mode"])] if "pooling_mode" in settings else flagged
            modes = [mode for mode in modes if mode != "include_prompt"]
            if settings.get("include_prompt") is False:
                modes.append("without the prompt")
        elif kind not in ("Transformer", "Normalize"):
            raise ConfigError(
                f"The model {name} has a {kind} module. Supported: Transformer, Pooling and Normalize."
            )
    if len(modes) != 1 or modes[0] not in _POOLINGS:
        raise ConfigError(
            f"The model {name} pools by {' + '.join(modes) or 'nothing'}. Supported: mean, CLS or last token."
        )
    return _POOLINGS[modes[0]]


def _prefix(name: str, folder: Path) -> str:
    """Questions are compared with questions, so both sides take the query's prefix."""
    settings = _json(folder / "config_sentence_transformers.json")
    declared = (settings.get("prompts") or {}).get(settings.get("default_prompt_name") or "query")
    # The E5 models were trained with this prefix, but state it only in prose.
    return declared or ("query: " if re.search(r"\be5-(small|base|large)\b", Path(name).name) else "")


def _json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except (OSError, ValueError) as error:
        raise ConfigError(f"Cannot read {path}: {error}") from error


def _digest(path: Path) -> str:
    # The hub's cache names a large file by its SHA-256, which saves reading it at every start.
    if path.is_symlink() and re.fullmatch("[0-9a-f]{64}", blob := path.readlink().name):
        return blob
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
