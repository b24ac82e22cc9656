"""`likewise embedder`."""

import os
import signal
from pathlib import Path
from typing import Annotated, Literal

import typer

from likewise.errors import ConfigError
from likewise.models import DEFAULT_EMBEDDER, DEFAULT_VERIFIER


def embedder(
    model: Annotated[
        str,
        typer.Option(
            help="The embedding model: a Hugging Face name, with or without @revision, or a folder."
        ),
    ] = DEFAULT_EMBEDDER,
    verifier: Annotated[
        str, typer.Option(help="The entailment model for English, named likewise.")
    ] = DEFAULT_VERIFIER,
    extra_verifier: Annotated[
        list[str] | None, typer.Option(help="Another entailment model that policies may name. Repeatable.")
    ] = None,
    listen: Annotated[str, typer.Option(help="The gRPC address: HOST:PORT or unix:PATH.")] = "127.0.0.1:8790",
    device: Annotated[
        Literal["auto", "cpu", "cuda"], typer.Option(help="With auto, CUDA is used when there is a GPU.")
    ] = "auto",
    http_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Also serve /v1/embeddings and /readyz on this port.")
    ] = None,
    http_host: Annotated[str, typer.Option(help="The address for --http-port.")] = "127.0.0.1",
    metrics: Annotated[
        str | None, typer.Option(help="Serve /metrics, without TLS or token, on HOST:PORT or unix:PATH.")
    ] = None,
    tls_cert: Annotated[
        Path | None, typer.Option(help="A PEM certificate for both ports. A renewed file needs no restart.")
    ] = None,
    tls_key: Annotated[Path | None, typer.Option(help="The certificate's PEM key.")] = None,
    prepare: Annotated[
        bool, typer.Option("--prepare", help="Download the models, build their graphs and exit.")
    ] = False,
) -> None:
    """Serve the models. If LIKEWISE_EMBEDDER_TOKEN is set, callers must send it."""
    if (tls_cert is None) != (tls_key is None):
        raise ConfigError("Give --tls-cert and --tls-key together.")
    token = os.environ.get("LIKEWISE_EMBEDDER_TOKEN")
    if token is not None and not token.strip():
        raise ConfigError(
            "LIKEWISE_EMBEDDER_TOKEN is empty. Give it a value, or unset it to let anyone call."
        )

    from likewise_embedder import server
    from likewise_embedder.access import Access
    from likewise_protos.certificate import Certificate

    if prepare:
        server.prepare(model, verifier, extra_verifier or (), device)
        return
    access = Access(token and token.strip(), Certificate(tls_cert, tls_key) if tls_cert and tls_key else None)
    http = (http_host, http_port) if http_port else None
    # A download cannot be interrupted, and nothing that is unfinished is ever used.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(0))
    service = server.load(model, verifier, extra_verifier or (), device)

    import uvloop

    from likewise_cli.running import until_signal

    uvloop.run(until_signal(lambda stop: server.serve(service, listen, http, access, metrics, stop)))
