"""A report as tables for a terminal."""

from collections.abc import Iterator
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from likewise.pool import Tally
from likewise.reasons import Reason
from likewise_cli.terminal import harmless

SHOWN = 8
_ACCOUNTS = {"spent": "spent", "saved": "saved", "shadow": "would save"}


def show(found: dict[str, Any]) -> None:
    console = Console()
    for section in (_traffic, _errors, _ledger, _advice):
        for part in section(found):
            console.print(Text(harmless(part)) if isinstance(part, str) else part)


def _table(first: str, *numbers: str) -> Table:
    return Table(first, *(Column(name, justify="right") for name in numbers), box=None, pad_edge=False)


def _traffic(found: dict[str, Any]) -> Iterator[str | Table]:
    requests, rates = found["requests"], found["hitRate"]
    total = sum(requests.values())
    yield f"Policy {found['policy']}, mode {found['mode']}: {total:,} requests in {found['hours']:.1f} h"
    if None not in rates.values():
        yield f"Hit rate {sum(rates.values()):.1%}: " + ", ".join(
            f"{rate:.1%} {tier}" for tier, rate in rates.items()
        )
    misses, sentences = _table("\nMisses", "Requests"), {str(each): each.sentence for each in Reason}
    misses.add_column()
    for reason in [each for each in requests if each not in rates][:SHOWN]:
        misses.add_row(Text(harmless(reason)), f"{requests[reason]:,}", Text(sentences.get(reason, "")))
    if misses.rows:
        yield misses


def _errors(found: dict[str, Any]) -> Iterator[str]:
    def describe(errors: dict[str, Any]) -> str:
        return Tally(errors["right"], errors["wrong"], errors["unknown"]).describe()

    yield f"\nWrong among hits by meaning: {describe(found['wrongHits'])}"
    for pool in sorted(found["pools"], key=lambda pool: not pool["stopped"])[:SHOWN]:
        origin = ", ".join(f"{key} {pool[key]}" for key in ("tenant", "rule", "model") if pool[key])
        yield f"  {'STOPPED ' if pool['stopped'] else ''}{origin}: {describe(pool['wrongHits'])}"
        for each in pool["answers"][:SHOWN]:
            yield f"    answer {each['answer'] or each['hash']!r}: {describe(each)}"


def _ledger(found: dict[str, Any]) -> Iterator[str | Table]:
    def cell(value: float | None, left_out: int, form: str = ",") -> str:
        return "-" if value is None else f"{value:{form}}{'*' if left_out else ''}"

    for line in found["ledger"]:
        name = " / ".join(filter(None, (line["tenant"], line["upstream"], line["model"])))
        added = 1000 * line["lookupSeconds"] / max(line["lookups"], 1)
        yield f"\n{name}" + (f": a lookup added {added:.1f} ms to a miss" if line["lookups"] else "")
        table = _table("", "Calls", "Input", "Cache read", "Cache write", "Output", "Dollars")
        for kind, account in ((kind, line[kind]) for kind in _ACCOUNTS if line[kind]["calls"]):
            types = ("input", "cache_read", "cache_write", "output")
            tokens = [cell(account["tokens"][each], account["unreported"][each]) for each in types]
            dollars = cell(account["dollars"], account["unpriced"], ",.4f")
            table.add_row(_ACCOUNTS[kind], f"{account['calls']:,}", *tokens, dollars)
        yield table
    if found["ledger"]:
        yield "\n- not reported, or no price    * leaves out calls of that kind"
    savings = found["savings"]
    unpriced = (
        f" {savings['unpricedHits']:,} hits had no usage or no price." if savings["unpricedHits"] else ""
    )
    gross, cost, net = savings["gross"], savings["cacheCost"], savings["net"]
    if gross is None:
        yield f"\nSavings: not known.{unpriced} The policy's `prices` can supply prices."
    elif net is None:
        yield f"\nGross savings: ${gross:,.4f}.{unpriced} Set the policy's `hourlyCost` for net savings."
    else:
        yield f"\nNet savings: ${net:,.4f}, after ${cost:,.4f} for the cache itself.{unpriced}"


def _advice(found: dict[str, Any]) -> Iterator[str]:
    for each in found["advice"]:
        yield f"\nPrefix advice for {each['tenant']} / {each['upstream']} / {each['model']}: {each['text']}"
