"""`likewise report` and `likewise sample`: how a running cache is doing."""

import csv
import json
from pathlib import Path
from typing import Annotated, Any

import typer

from likewise.errors import ConfigError
from likewise_cli import options
from likewise_cli.entries import running_cache
from likewise_cli.terminal import harmless

SHOWN = 10
COLUMNS = ("a", "b", "same", "system", "answer_a", "answer_b", "similarity", "finding")


def report(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with nothing left out.")] = False,
    grpc_port: options.GrpcPort = options.GRPC_PORT,
) -> None:
    """Show the hits, the reasons for misses, the tokens and the wrong-hit rate."""
    from likewise_protos.cache_pb2 import ReportRequest

    with running_cache(grpc_port) as cache:
        found = json.loads(cache.Report(ReportRequest(), timeout=60).json)
    print(harmless(json.dumps(found, indent=2, ensure_ascii=False) if as_json else "\n".join(_lines(found))))


def _lines(found: dict[str, Any]) -> list[str]:
    total = sum(found["requests"].values())
    lines = [f"Policy {found['policy']}, mode {found['mode']}. Requests since the proxy started: {total}"]
    lines += [f"  {reason:16}{count:9}{count / total:8.1%}" for reason, count in found["requests"].items()]
    lines.append("\nTokens")
    for account, name in (("spent", "spent"), ("saved", "saved"), ("shadow", "would have saved")):
        if any((tokens := found["tokens"][account]).values()) or account != "shadow":
            unreported = f"; not reported for {tokens['unreported']} replies" if tokens["unreported"] else ""
            lines.append(f"  {name}: {tokens['input']} in, {tokens['output']} out{unreported}")
    lines.append(f"\nWrong among hits by meaning: {_errors(found['wrongHits'])}")
    for pool in sorted(found["pools"], key=lambda pool: not pool["stopped"])[:SHOWN]:
        origin = ", ".join(f"{key} {pool[key]}" for key in ("tenant", "rule", "model") if pool[key])
        lines.append(f"  {'STOPPED ' if pool['stopped'] else ''}{origin}: {_errors(pool['wrongHits'])}")
        for each in pool["answers"][:SHOWN]:
            lines.append(f"    answer {each['answer'] or each['hash']!r}: {_errors(each)}")
    return lines


def _errors(errors: dict[str, Any]) -> str:
    from likewise.pool import Tally

    return Tally(errors["right"], errors["wrong"], errors["unknown"]).describe()


def sample(
    file: Annotated[Path, typer.Argument(help="A new .csv or .jsonl file; - prints JSON Lines.")],
    grpc_port: options.GrpcPort = options.GRPC_PORT,
) -> None:
    """Write would-be hits from Shadow mode, for people to label in the column `same` and give to `eval`."""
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
                csv.writer(out).writerows([COLUMNS, *(map(_as_text, row.values()) for row in rows)])
            else:
                out.write(lines)
    except OSError as error:
        raise ConfigError(f"cannot write {file} ({error.strerror}); name another file") from error
    print(f"Wrote {len(rows)} pairs to {file}.")


def _as_text(cell: object) -> object:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@'")) else cell
