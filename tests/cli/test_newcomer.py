"""`likewise demo` and `likewise explain`."""

import os
import re

import pytest

from tests.support.served import likewise

WIDE = {**os.environ, "COLUMNS": "200"}


def test_the_demo_shows_hits_and_misses_with_reasons_and_times(tmp_path):
    result = likewise("demo", cwd=tmp_path, env=WIDE)
    rows = re.findall(r"^(.+?) +(hit|miss) +([a-z-]+) +[\d.]+ ms", result.stdout, re.MULTILINE)
    assert result.returncode == 0, result.stderr
    assert ("How do I change my password?", "hit", "exact") in rows
    assert ("What's the way to change my password?", "hit", "similar") in rows
    assert ("How do I unlock the greenhouse vent?", "miss", "guard") in rows
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("asked", "shown"),
    [
        ("What's the way to lock the greenhouse vent?", ["cosine", "Hit (similar)"]),
        ("How do I unlock the greenhouse vent?", ["stop", "Miss (guard)"]),
        ("Is the [red]vent[/red] locked right now?", ["Miss (time-sensitive)"]),
    ],
)
def test_explain_shows_the_steps_and_the_verdict(asked, shown):
    output = likewise("explain", "How do I lock the greenhouse vent?", asked, env=WIDE).stdout
    assert all(each in output for each in shown), output
