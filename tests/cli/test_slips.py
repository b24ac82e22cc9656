"""Slips in what users type, and text that would mislead the program that reads it."""

import csv
import io

import pytest

from likewise.errors import ConfigError
from likewise_cli.evaluation.dataset import parse
from likewise_cli.evaluation.table import guarded
from tests.support.served import eventually


@pytest.mark.parametrize(
    ("policy", "known"),
    [
        ({"tenant": {"from": "Header", "key": "x-tenant", "allowed": ["north", "south"]}}, "north, south"),
        ({}, "default"),
    ],
)
def test_a_purge_of_an_unknown_tenant_is_refused(served, command, policy, known):
    served.apply(**policy)
    wrong, right = (
        command("invalidate", f"--tenant={name}", f"--grpc-port={served.grpc_port}")
        for name in ("nroth", known.partition(",")[0])
    )
    assert (wrong.returncode, wrong.stdout, right.returncode) == (2, "", 0)
    assert f"nroth is not a tenant of the policy, which has {known}" in wrong.stderr


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "the file is empty"),
        (b"\xef\xbb\xbf\r\n", "the file is empty"),
        (b"a,same\nx,1", "line 1 has a column for `a` but none for `b`"),
        (b"Export\nid;Question\n1;x", "line 2 has a column for `prompt` but none for `answer`"),
        (b"one,other\nx,y", "none of the first 20 rows is a header"),
        (b'Export\n{"a": "x", "b": "y", "same": true}', "the JSON begins only at line 2"),
    ],
)
def test_a_table_that_cannot_be_read_is_blamed_for_what_it_lacks(data, message):
    with pytest.raises(ConfigError, match=f"^{message}"):
        parse(data)


@pytest.mark.parametrize("text", ["x;=1+1;", "x\t@SUM(1)", "Steps:\n- fill\n\n+ boil", 'x;"=1"', "=1;'tis"])
def test_a_sampled_cell_is_no_formula_under_any_separator_and_is_read_back(text):
    csv.writer(out := io.StringIO()).writerows([("a", "b", "same"), ("Why?", guarded(text), "no")])
    for separator in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(out.getvalue()), delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert parse(out.getvalue().encode()).pairs[0].b == text


def test_control_characters_in_a_models_name_are_spelled_out_in_metrics(served, caller):
    caller.ask("Define loam.", model="odd\x1b[2J\r\0\u202eé")
    names = eventually(
        lambda: {
            name for each in served.samples() if (name := each.labels.get("model", "")).startswith("odd")
        }
    )
    assert names == {r"odd\x1b[2J\r\x00\u202eé"}
