"""What a call costs, in US dollars: by the policy's prices, or else by those that genai-prices ships with."""

import contextlib
from collections.abc import Sequence
from fnmatch import fnmatchcase

import genai_prices.data  # Now, or the first call would stall its caller for half a second.
import msgspec

from likewise.dialects.base import Usage
from likewise.ledger import Where
from likewise.policy import Price


def cost(usage: Usage, where: Where, url: str, replied_as: str, overrides: Sequence[Price]) -> float | None:
    """None if the tokens or the price are not known. Input not reported as cached costs the full price."""
    if usage.input_tokens is None or usage.output_tokens is None:
        return None
    for price in overrides:
        if price.upstream in (None, where.upstream) and fnmatchcase(where.model, price.model):
            return _at(price, usage)
    reported = {name: count for name, count in msgspec.structs.asdict(usage).items() if count}
    # By the URL, since a model's name says nothing of what a gateway or one's own server charges.
    for model in filter(None, (replied_as, where.model)):
        with contextlib.suppress(LookupError, ValueError):
            return float(
                genai_prices.calc_price(
                    genai_prices.Usage(**reported), model, provider_api_url=url
                ).total_price
            )
    return None


def _at(price: Price, usage: Usage) -> float | None:
    read, written, long = (
        n or 0 for n in (usage.cache_read_tokens, usage.cache_write_tokens, usage.cache_write_1h_tokens)
    )
    parts = (
        ((usage.input_tokens or 0) - read - written, price.input),
        (usage.output_tokens or 0, price.output),
        (read, price.cache_read),
        (written - long, price.cache_write),
        (long, price.cache_write_long),
    )
    if any(tokens < 0 or (tokens and rate is None) for tokens, rate in parts):
        return None
    return sum(tokens * (rate or 0) for tokens, rate in parts) / 1e6
