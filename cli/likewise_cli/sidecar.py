"""`likewise sidecar`: the proxy alone. One process holds its port, and a worker serves it."""

import gc
import json
import os
import socket
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from likewise.errors import PortTaken
from likewise_cli import options

START_SECONDS = 120


def listen(port: int, flag: str = "--port") -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port), backlog=1024)
    except OSError as error:
        raise PortTaken(port, flag) from error


def _supervise(
    listener: socket.socket, admin: tuple[str, int], drain: float, arguments: Sequence[str]
) -> None:
    """Callers wait for a worker that restarts. A container that restarted would refuse them for minutes."""
    import asyncio
    import tempfile

    from likewise_cli.running import until_signal
    from likewise_cli.supervisor import STOP_SECONDS, Part, answers

    # Workers hand on their routes in this file. A pod has no other folder to write to.
    routes, path = tempfile.mkstemp(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None)
    Path(path).unlink()
    worker = Part(
        "sidecar",
        lambda: [*arguments, f"--listen-fd={listener.fileno()}", f"--routes-fd={routes}"],
        partial(answers, *admin, "/healthz"),
        [listener.fileno(), routes],
        start_seconds=START_SECONDS,
        stop_seconds=drain + STOP_SECONDS,
    )

    async def run(stop: asyncio.Event) -> None:
        working, stopping = asyncio.create_task(worker.run()), asyncio.create_task(stop.wait())
        stopping.add_done_callback(lambda _: working.cancel())
        with suppress(asyncio.CancelledError):
            await working

    asyncio.run(until_signal(run))


def sidecar(
    upstream: Annotated[
        list[str], typer.Option(help="An upstream as JSON, to relay to until a policy arrives.")
    ],
    control: Annotated[str, typer.Option(help="The control plane's gRPC address.")],
    policy: Annotated[
        str | None, typer.Option(help="The only policy that may re-point those upstreams.")
    ] = None,
    token_file: Annotated[
        Path | None, typer.Option(help="A token for the control plane, whose CA must be in LIKEWISE_CA.")
    ] = None,
    admin_host: Annotated[
        str,
        typer.Option(
            help="Where the admin port listens; empty for everywhere. "
            "Beyond loopback, /metrics needs the token in the file metrics-token, beside --token-file."
        ),
    ] = "127.0.0.1",
    port: options.Port = options.PORT,
    admin_port: options.AdminPort = options.ADMIN_PORT,
    grpc_port: options.GrpcPort = options.GRPC_PORT,
    drain_seconds: Annotated[float, typer.Option(help="How long open replies may go on after SIGTERM.")] = 25,
    tls_dir: Annotated[
        Path | None, typer.Option(help="Also take HTTPS on the proxy's port, and keep the certificate here.")
    ] = None,
    embedder_metrics: Annotated[str | None, typer.Option(hidden=True)] = None,
    listen_fd: Annotated[int | None, typer.Option(hidden=True)] = None,
    routes_fd: Annotated[int | None, typer.Option(hidden=True)] = None,
) -> None:
    """Run the proxy."""
    if listen_fd is None:
        with listen(port) as listener:
            # Or another program's answers would pass for the worker's.
            listen(admin_port, "--admin-port").close()
            arguments = sys.argv[sys.argv.index("sidecar") + 1 :]
            _supervise(listener, (admin_host or "127.0.0.1", admin_port), drain_seconds, arguments)
        return
    gc.disable()
    import uvloop

    from likewise.policy import Upstream
    from likewise_cli.loopback import server_context
    from likewise_cli.running import until_signal
    from likewise_sidecar.app import Config, run
    from likewise_sidecar.link import Plane

    def keep_routes(routes: Iterable[Upstream]) -> None:
        if routes_fd is not None:
            os.pwrite(routes_fd, f"{json.dumps([each.model_dump_json() for each in routes])}\n".encode(), 0)

    if routes_fd is not None and (kept := os.pread(routes_fd, os.fstat(routes_fd).st_size, 0)):
        upstream = json.loads(kept.partition(b"\n")[0])
    config = Config(
        upstreams=[Upstream.model_validate_json(each) for each in upstream],
        keep_routes=keep_routes,
        policy=policy,
        control=Plane(control, token_file, os.environ.get("LIKEWISE_CA", "").encode()),
        admin_host=admin_host,
        metrics_token_file=token_file and token_file.with_name("metrics-token"),
        listener=socket.socket(fileno=listen_fd),
        tls=server_context(tls_dir) if tls_dir else None,
        admin_port=admin_port,
        grpc_port=grpc_port,
        drain_seconds=drain_seconds,
        embedder_metrics=embedder_metrics,
    )
    # What is loaded stays, so no collection need look at it.
    gc.freeze()
    gc.enable()
    # After each system call the event loop waits this long for a thread that imports or screens.
    sys.setswitchinterval(0.0005)
    uvloop.run(until_signal(lambda stop: run(config, stop)))
