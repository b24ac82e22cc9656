"""`python -m training`: trains adapters, calibrates them on their int8 graphs and writes them."""

import logging
import sys
from pathlib import Path
from random import Random
from typing import Annotated

import typer

from likewise.errors import ConfigError
from likewise.models import DEFAULT_VERIFIER, MULTILINGUAL_VERIFIER
from likewise_embedder.card import ADAPTERS
from training import own_pairs

log = logging.getLogger("training")


def main(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            help="The adapters to train.", show_default=f"all, or with --pairs {DEFAULT_VERIFIER}"
        ),
    ] = None,
    pairs: Annotated[
        Path | None,
        typer.Option(help="Your own labelled pairs, as for `likewise eval`, to teach a verifier."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            file_okay=False,
            help="Where the adapters' folders go. With --pairs, the new adapter's own folder.",
            show_default="those that ship",
        ),
    ] = None,
    seed: int = 0,
    scale: Annotated[float, typer.Option(min=0, help="Multiplies the number of examples.")] = 1,
) -> None:
    """Train the adapters that ship with Likewise, or a verifier on your own pairs."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    log.setLevel(logging.INFO)
    if pairs:
        if output is None:
            raise ConfigError("--pairs needs --output, the folder for the new adapter")
        if names not in (None, [DEFAULT_VERIFIER], [MULTILINGUAL_VERIFIER]):
            raise ConfigError(f"--pairs trains either {DEFAULT_VERIFIER} or {MULTILINGUAL_VERIFIER}")
        own = own_pairs.read(pairs, Random(seed))

    # Only now, so that a mistake in the input is reported at once.
    from training.recipes import RECIPES, teach, train

    if pairs and output:
        teach((names or [DEFAULT_VERIFIER])[0], *own, output, seed, scale)
        log.info("Wrote %s. Try it with `likewise eval FILE --verifier %s`.", output, output.absolute())
        return
    if unknown := set(names or ()) - RECIPES.keys():
        raise ConfigError(f"there is no adapter {min(unknown)}; choose from {', '.join(RECIPES)}")
    for name in (name for name in RECIPES if name in (names or RECIPES)):
        log.info("%s", name)
        train(name, output or ADAPTERS, seed, scale)
        RECIPES[name].calibrate((output or ADAPTERS) / name)


if __name__ == "__main__":
    try:
        typer.run(main)
    except ConfigError as error:
        sys.exit(f"Error: {error}")
