"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

PORT, ADMIN_PORT, GRPC_PORT = 8787, 8788, 8789

Port = Annotated[int, typer.Option(min=1, max=65535, help="The proxy's port, on loopback.")]
AdminPort = Annotated[int, typer.Option(min=1, max=65535, help="The port of /healthz, /readyz and /metrics.")]
GrpcPort = Annotated[
    int, typer.Option(min=1, max=65535, help="The port of the cache's gRPC API, on loopback.")
]
PolicyFile = Annotated[Path | None, typer.Option("--policy", help="A SemanticCachePolicy, as YAML or JSON.")]
EmbeddingModel = Annotated[str, typer.Option(help="The embedding model: a Hugging Face name or a folder.")]
VerifierModel = Annotated[
    str, typer.Option(help="The entailment model for English: a Hugging Face name or a folder.")
]
