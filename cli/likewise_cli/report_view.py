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
    table, is_partial = (
        _table("\nLedger", "Calls", "Input", "Cache read", "Cache write", "Output", "Dollars"),
        False,
    )
    for line in found["ledger"]:
        added = (
            f"; +{1000 * line['lookupSeconds'] / line['lookups']:.1f} ms a miss" if line["lookups"] else ""
        )
        name = " / ".join(filter(None, (line["tenant"], line["upstream"], line["model"])))
        table.add_row(Text(harmless(name + added), "bold"))
        for kind, account in ((kind, line[kind]) for kind in _ACCOUNTS if line[kind]["calls"]):
            cells = [
                "not reported"
                if (count := account["tokens"][key]) is None
                else f"{count:,}{'*' * bool(account['unreported'][key])}"
                for key in ("input", "cache_read", "cache_write", "output")
            ]
            money = (
                "no price"
                if account["dollars"] is None
                else f"{account['dollars']:,.4f}{'*' * bool(account['unpriced'])}"
            )
            table.add_row(f"  {_ACCOUNTS[kind]}", f"{account['calls']:,}", *cells, money)
            is_partial |= "*" in "".join([*cells, money])
    if table.rows:
        yield table
    if is_partial:
        yield "* Leaves out calls for which this was not reported or has no price."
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
