"""`likewise sidecar`: the proxy alone."""

from typing import Annotated

import typer

from likewise_cli import options


def sidecar(
    upstream: Annotated[
        list[str], typer.Option(help="An upstream as JSON, to relay to until a policy arrives.")
    ],
    control: Annotated[str, typer.Option(help="The control plane's gRPC address.")],
    embedder: Annotated[str, typer.Option(help="The embedder's gRPC address.")],
    qdrant_url: Annotated[str, typer.Option(help="The index's URL.")],
    port: options.Port = options.PORT,
    admin_port: options.AdminPort = options.ADMIN_PORT,
    grpc_port: options.GrpcPort = options.GRPC_PORT,
    drain_seconds: Annotated[float, typer.Option(help="How long open replies may go on after SIGTERM.")] = 25,
) -> None:
    """Run the proxy."""
    import uvloop

    from likewise.policy import Upstream
    from likewise_cli.running import until_signal
    from likewise_sidecar.app import Config, run

    config = Config(
        upstreams=[Upstream.model_validate_json(each) for each in upstream],
        control=control,
        embedder=embedder,
        qdrant_url=qdrant_url,
        port=port,
        admin_port=admin_port,
        grpc_port=grpc_port,
        drain_seconds=drain_seconds,
    )
    uvloop.run(until_signal(lambda stop: run(config, stop)))
