"""`likewise serve`: the whole cache on one machine."""

import os
from pathlib import Path
from typing import Annotated

import typer

from likewise.errors import ConfigError
from likewise.models import DEFAULT_EMBEDDER, DEFAULT_VERIFIER
from likewise_cli import options

PUBLIC_UPSTREAMS = (
    {"name": "openai", "api": "OpenAI", "url": "https://api.openai.com/v1"},
    {"name": "anthropic", "api": "Anthropic", "url": "https://api.anthropic.com"},
    {"name": "gemini", "api": "Gemini", "url": "https://generativelanguage.googleapis.com"},
)


def serve(
    policy: options.PolicyFile = None,
    upstream: Annotated[
        str | None, typer.Option(help="The base URL behind /openai, such as http://localhost:11434/v1.")
    ] = None,
    data_dir: Annotated[
        Path | None, typer.Option(help="Where entries are kept.", show_default="~/.local/share/likewise")
    ] = None,
    port: options.Port = options.PORT,
    admin_port: options.AdminPort = options.ADMIN_PORT,
    grpc_port: options.GrpcPort = options.GRPC_PORT,
    tls: Annotated[
        bool, typer.Option("--tls", help="Also take HTTPS on the proxy's port, for clients that demand it.")
    ] = False,
    qdrant_url: Annotated[
        str | None,
        typer.Option(
            help="A Qdrant server, in place of the embedded index. Its key goes in LIKEWISE_QDRANT_API_KEY."
        ),
    ] = None,
    model: options.EmbeddingModel = DEFAULT_EMBEDDER,
    verifier: options.VerifierModel = DEFAULT_VERIFIER,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    sweep_seconds: Annotated[
        float, typer.Option(min=0.1, help="How often expired and surplus entries are deleted.")
    ] = 30,
) -> None:
    """Run the cache on this machine. The policy file is reloaded when it changes."""
    import asyncio

    from likewise.manifest import validate
    from likewise.policy import Policy, Upstream
    from likewise_cli.machine import Machine
    from likewise_cli.running import until_signal

    if len({port, admin_port, grpc_port}) < 3:
        raise ConfigError("--port, --admin-port and --grpc-port must differ")
    try:
        openai = None if upstream is None else validate(Upstream, {"name": "openai", "url": upstream})
    except ConfigError as error:
        raise ConfigError(f"--upstream {error}") from error
    home = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    data_dir = (data_dir or home / "likewise").expanduser()
    machine = Machine(
        policy_file=policy,
        default_policy=validate(Policy, {"spec": {"upstreams": PUBLIC_UPSTREAMS}}),
        openai=openai,
        data_dir=data_dir,
        port=port,
        admin_port=admin_port,
        grpc_port=grpc_port,
        tls_dir=data_dir.absolute() / "tls" if tls else None,
        qdrant_url=qdrant_url,
        embedder_arguments=("--model", model, "--verifier", verifier, "--device", device),
        sweep_seconds=sweep_seconds,
    )
    asyncio.run(until_signal(machine.run))
