"""`likewise explain`. The demo is tested on the installed package."""

import os

import pytest

from tests.support.served import likewise

WIDE = {**os.environ, "COLUMNS": "200"}


@pytest.mark.parametrize(
    ("asked", "shown"),
    [
        ("What's the way to lock the greenhouse vent?", ["cosine", "Hit (similar)"]),
        ("How do I unlock the greenhouse vent?", ["stop", "small verifier", "Miss (not-entailed)"]),
        ("Is the [red]vent[/red] locked right now?", ["Miss (time-sensitive)"]),
    ],
)
def test_explain_shows_the_steps_and_the_verdict(asked, shown):
    output = likewise("explain", "How do I lock the greenhouse vent?", asked, env=WIDE).stdout
    assert all(each in output for each in shown), output
