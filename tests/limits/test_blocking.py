"""No message and no reply holds the event loop, on which every other caller waits."""

import gzip
import sys

import pytest

from tests.support.provider import DONE, chunk, completion, replying, streaming
from tests.support.served import chat, reason_of

QUESTION = "Define loam."


def test_a_pattern_that_would_backtrack_without_end_gives_its_verdict(served, caller):
    served.apply(bypass={"patterns": [r"(\w+\s?)+ diagnosis", "(?i).*confidential.*"]})
    harmless, line = "a" * 72, "The fern wants shade. " * 3000
    caller.ask(harmless), caller.ask(line)
    prompts = harmless, line, f"{line} CONFIDENTIAL", "Ωμέγα diagnosis"
    assert [caller.ask(each).reason == "pattern" for each in prompts] == [False, False, True, True]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says which thread is a process's first")
@pytest.mark.parametrize(
    "handler",
    [
        replying(completion("my password is a " * 53_000)),
        streaming(
            gzip.compress(chunk(content="pin ") * 20_000 + chunk("stop") + DONE),
            headers={"Content-Encoding": "gzip"},
        ),
    ],
    ids=["repetitive", "compressed"],
)
def test_a_large_reply_is_read_on_another_thread(served, caller, provider, handler):
    sidecar = served.parts()["sidecar"]

    def loop_less_others():
        return sum(each.user_time * (1 if each.id == sidecar.pid else -1) for each in sidecar.threads())

    caller.ask(QUESTION)
    before = loop_less_others()
    for seed in range(3):
        provider.script.append(handler)
        caller.post(json=chat(QUESTION, stream=True, seed=seed), headers={"Likewise-Match": "exact"})
    assert loop_less_others() < before
    assert reason_of(caller.post(json=chat(QUESTION, stream=True, seed=0))) == "exact"
