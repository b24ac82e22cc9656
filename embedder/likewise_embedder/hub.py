"""Turns a model's name into a folder, with no network call once it has been downloaded."""

import hashlib
import logging
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from likewise.errors import ConfigError
from likewise_embedder import cache

_log = logging.getLogger(__name__)

SETTINGS = ["*config*.json", "modules.json", "tokenizer.json"]


def locate(name: str, weights_for: Callable[[Path], list[str]]) -> Path:
    """`name` is a folder or `owner/name[@revision]`. `weights_for` lists usable weight files, best first."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    if name.startswith(("/", ".", "~")):
        raise ConfigError(f"There is no model folder at {name}.")

    # Only a finished download leaves a receipt, so an interrupted one is never mistaken for a model.
    def download(receipt: Path) -> None:
        (receipt / "files").write_text("\n".join(map(str, _download(name, weights_for))))

    key = f"downloads/{hashlib.sha256(name.encode()).hexdigest()[:32]}"
    for _ in range(2):
        receipt = cache.cached(key, download)
        folder, *files = map(Path, (receipt / "files").read_text().splitlines())
        if all(file.exists() for file in (folder, *files)):
            return folder
        shutil.rmtree(receipt, ignore_errors=True)
    raise ConfigError(f"The download of {name} has gone from {folder}, and {cache.root()} is read-only.")


def _download(name: str, weights_for: Callable[[Path], list[str]]) -> list[Path]:
    from huggingface_hub import snapshot_download

    from likewise_embedder.progress import logged_progress

    _log.info("Downloading %s, which is done once.", name)
    progress = None if sys.stderr.isatty() else logged_progress(name)
    repository, _, revision = name.partition("@")

    def fetch(patterns: list[str]) -> Path:
        try:
            return Path(
                snapshot_download(
                    repository, revision=revision or None, allow_patterns=patterns, tqdm_class=progress
                )
            )
        # The hub's client raises its own errors, its HTTP library's and the file system's.
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise ConfigError(
                f"Cannot download the model {name}: {cause} Check the name and the network "
                "(a private model needs HF_TOKEN), or give the path of a folder."
            ) from error

    folder = fetch(SETTINGS)
    for weights in weights_for(folder):
        # The wildcard brings an ONNX file's external data along.
        folder = fetch([*SETTINGS, weights + "*"])
        if (folder / weights).exists():
            break
    return [folder, *(path for path in folder.rglob("*") if path.is_file())]
