"""`likewise report` and `likewise sample`: how a running cache is doing."""

import csv
import json
from pathlib import Path
from typing import Annotated

import typer

from likewise.errors import ConfigError
from likewise_cli import options
from likewise_cli.entries import in_cluster, running_cache
from likewise_cli.operator import operator_extra
from likewise_cli.terminal import harmless

COLUMNS = ("a", "b", "same", "system", "answer_a", "answer_b", "similarity", "finding")


def report(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with nothing left out.")] = False,
    grpc_port: options.GrpcPort = options.GRPC_PORT,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="In a cluster: the namespace of --policy.")
    ] = None,
    policy: Annotated[str | None, typer.Option(help="The policy's name, with --namespace.")] = None,
    context: Annotated[str | None, typer.Option(help="The kubeconfig context, with --namespace.")] = None,
) -> None:
    """Show the hits, the reasons for misses, the wrong-hit rate, the savings and prefix advice."""
    if namespace and policy:
        with operator_extra():
            from likewise_operator.bookkeeper import read_report
        found = in_cluster(read_report(context, namespace, policy))
    elif namespace or policy or context:
        raise ConfigError("in a cluster, give both --namespace and --policy")
    else:
        from likewise_protos.cache_pb2 import ReportRequest

        with running_cache(grpc_port) as cache:
            found = json.loads(cache.Report(ReportRequest(), timeout=60).json)
    if as_json:
        print(harmless(json.dumps(found, indent=2, ensure_ascii=False)))
    else:
        from likewise_cli.report_view import show

        show(found)


def sample(
    file: Annotated[Path, typer.Argument(help="A new .csv or .jsonl file; - prints JSON Lines.")],
    grpc_port: options.GrpcPort = options.GRPC_PORT,
) -> None:
    """Write would-be hits from Shadow mode, for people to label in the column `same` and give to `eval`."""
    from likewise_cli.evaluation.table import guarded
    from likewise_protos.cache_pb2 import ReportRequest

    with running_cache(grpc_port) as cache:
        pairs = json.loads(cache.Sample(ReportRequest(), timeout=60).json)
    rows = [{column: pair.get(column) for column in COLUMNS} for pair in pairs]
    lines = "".join(harmless(json.dumps(row, ensure_ascii=False)) + "\n" for row in rows)
    if str(file) == "-":
        print(lines, end="")
        return
    is_csv = file.suffix.lower() == ".csv"
    try:
        # It may hold people's labels by now, so it is never overwritten.
        file.touch(mode=0o600, exist_ok=False)
        with file.open("w", encoding="utf-8-sig" if is_csv else "utf-8", newline="") as out:
            if is_csv:
                csv.writer(out).writerows([COLUMNS, *(map(guarded, row.values()) for row in rows)])
            else:
                out.write(lines)
    except OSError as error:
        raise ConfigError(f"cannot write {file} ({error.strerror}); name another file") from error
    print(f"Wrote {len(rows)} pairs to {file}.")
