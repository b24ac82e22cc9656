"""Reports a download in the log, where there is no terminal to draw a bar on."""

import logging
from typing import Any

from huggingface_hub.utils.tqdm import tqdm

_STEP_BYTES = 100_000_000
_log = logging.getLogger(__name__)


def logged_progress(model: str) -> type[tqdm]:
    """A progress bar for the hub's client that draws nothing, and logs a line for each 100 MB."""

    class Logged(tqdm):
        n: float

        def __init__(self, *arguments: Any, **options: Any) -> None:
            # The client also counts files, and bytes on the wire.
            self._counts = (
                options.get("name") == "huggingface_hub.snapshot_download" and options.get("unit") == "B"
            )
            super().__init__(*arguments, **options | {"disable": True})  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> None:
            before, self.n = self.n, self.n + (n or 0)
            if self._counts and before // _STEP_BYTES < self.n // _STEP_BYTES:
                _log.info("%s: %d of %d MB.", model, self.n / 1e6, self.total / 1e6)

    return Logged
