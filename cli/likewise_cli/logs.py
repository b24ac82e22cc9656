"""Logging that keeps prompts and credentials out, whichever library does the logging."""

import logging
import traceback
from typing import Any


class _Formatter(logging.Formatter):
    def formatException(self, ei: Any) -> str:
        # An exception's text often quotes its input: a header line, a URL, a piece of a body.
        return "".join([*traceback.format_tb(ei[2]), ei[0].__name__])


def configure(part: str, *, quiet: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(f"%(asctime)s %(levelname)s {part}: %(message)s", "%Y-%m-%dT%H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    for package in ("cli", "control", "embedder", "operator", "sidecar", "store"):
        logging.getLogger(f"likewise_{package}").setLevel(logging.WARNING if quiet else logging.INFO)
