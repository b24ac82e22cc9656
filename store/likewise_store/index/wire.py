"""Qdrant's gRPC messages, and the way a call is refused."""

import importlib.util
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import grpc

__all__ = ["Refusal", "pb"]

if TYPE_CHECKING:
    from qdrant_client import grpc as pb
else:
    # Importing `qdrant_client` builds its REST models, which takes several times as long as the rest
    # of the index's start. Its generated gRPC package stands alone, so only that is loaded.
    _client = Path(importlib.util.find_spec("qdrant_client").origin).parent
    _spec = importlib.util.spec_from_file_location("qdrant_grpc", _client / "grpc" / "__init__.py")
    pb = sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(pb)


class Refusal(Exception):
    """Ends a call with this status. The message holds no payload and no key."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code
