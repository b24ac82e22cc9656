"""The command's table of contents. Each command imports what it needs only when it runs."""

import os
import sys
from typing import Annotated

import typer

from likewise.errors import ConfigError
from likewise_cli import (
    demo,
    embedder,
    entries,
    evaluation,
    explain,
    index,
    inject,
    logs,
    operator,
    report,
    serve,
    sidecar,
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for command in (
    serve.serve,
    demo.demo,
    explain.explain,
    entries.invalidate,
    entries.inspect,
    report.report,
    report.sample,
    inject.inject,
):
    app.command()(command)
app.command("eval")(evaluation.evaluate)
for part in (sidecar.sidecar, embedder.embedder, operator.operator, index.index):
    app.command(rich_help_panel="Parts, for containers")(part)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("likewise"))
        raise typer.Exit


@app.callback()
def _start(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    quiet: Annotated[
        bool, typer.Option("--quiet", envvar="LIKEWISE_QUIET", help="Log only warnings and errors.")
    ] = False,
) -> None:
    """A semantic cache for LLM calls that proves a match before it serves it."""
    if quiet:
        # Through the environment, so that the parts that `serve` starts are quiet too.
        os.environ["LIKEWISE_QUIET"] = "1"
    logs.configure(context.invoked_subcommand or "likewise", quiet=quiet)


def main() -> None:
    # Our matrices are tiny, and an idle BLAS thread spins on a whole core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="likewise")
    except ConfigError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
