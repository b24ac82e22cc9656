"""The folder where built graphs are kept between starts."""

import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from likewise.errors import ConfigError


def root() -> Path:
    if chosen := os.environ.get("LIKEWISE_CACHE_DIR"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "likewise"


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """The folder `name`, filled on first use. It appears whole or not at all, and later uses only read."""
    folder = root() / name
    if folder.is_dir():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(dir=folder.parent, prefix=".draft-"))
        try:
            fill(draft)
            # An image is built by one user and run by another.
            draft.chmod(0o755)
            for path in draft.iterdir():
                path.chmod(0o644)
                with path.open("rb") as file:
                    os.fsync(file.fileno())
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        # Another process may have finished the same folder first.
        if not folder.is_dir():
            raise ConfigError(
                f"Cannot write to {root()}: {error.strerror}. Set LIKEWISE_CACHE_DIR to a writable folder, "
                "or fill it beforehand with `likewise embedder --prepare`."
            ) from error
    return folder
