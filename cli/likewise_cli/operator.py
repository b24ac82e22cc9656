"""`likewise operator`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from likewise.errors import ConfigError


def operator(config: Annotated[Path, typer.Option(help="The settings that the chart renders.")]) -> None:
    """Run the Kubernetes operator. Outside a pod it uses KUBECONFIG."""
    import uvloop

    from likewise_cli.running import until_signal

    with operator_extra():
        from likewise_operator.app import run
        from likewise_operator.config import Config

    settings = Config.load(config)
    uvloop.run(until_signal(lambda stop: run(settings, stop)))


@contextmanager
def operator_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ConfigError(f"{error.name} is missing; install Likewise with its `operator` extra") from error
