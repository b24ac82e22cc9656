import base64
import json
import random

import pytest

from likewise.dialects.base import Usage
from likewise.prefix import Workload


def prose(name, sentences):
    return " ".join(
        f"Sentence {n} of {name} says something worth a good few tokens." for n in range(sentences)
    )


TABLE = "\n".join(f"{n},bolt,{n * 7 % 90}" for n in range(1200))
NESTED = json.dumps({f"k{n}": [n, n + 1] for n in range(500)}, indent=1)
LAYOUTS = {
    "a time before a table": (True, lambda n: [("system prompt", f"It is 10:{n * 7}. Catalogue:\n{TABLE}")]),
    "a time before JSON": (True, lambda n: [("system prompt", f"It is 10:{n * 7}.\n{NESTED}")]),
    "an image before the rules": (
        True,
        lambda n: [
            (
                "message 1",
                base64.b64encode(random.Random(n).randbytes(150_000)).decode() + " " + prose("rules", 300),
            )
        ],
    ),
    "a sliding history": (
        False,
        lambda n: [
            ("system prompt", prose("persona", 90)),
            *((f"message {m}", prose(f"turn {n + m}", 12)) for m in range(2, 10)),
        ],
    ),
    "retrieved passages": (
        False,
        lambda n: [
            ("message 1", "\n".join(prose(f"page {p}", 30) for p in random.Random(n).sample(range(30), 5)))
        ],
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_advice_is_given_only_where_it_can_be_followed(name):
    (expected, prompt), workload = LAYOUTS[name], Workload(1024)
    for number in range(20):
        workload.observe(prompt(number), Usage())
    assert (workload.finding() is not None) == expected
