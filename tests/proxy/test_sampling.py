"""Requests that set a temperature."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.provider import completion, replying
from tests.support.served import eventually

QUESTION = "Define loam."


@pytest.mark.parametrize(("temperature", "count"), [(1, 16), (0.2, 3)])
def test_samples_in_flight_each_get_a_call_of_their_own(caller, provider, temperature, count):
    gate, texts = threading.Event(), {f"Loam is a soil of class {number}." for number in range(count)}
    provider.script.extend(replying(completion(text), after=gate) for text in texts)
    with ThreadPoolExecutor(count) as pool:
        answers = [pool.submit(caller.ask, QUESTION, temperature=temperature) for _ in texts]
        try:
            eventually(lambda: len(provider.calls) == count, 20)
        finally:
            gate.set()
    assert {each.result().text for each in answers} == texts
    assert caller.ask(QUESTION, temperature=temperature).text in texts


def test_a_high_temperature_is_relayed_unless_the_policy_allows_it(served, caller):
    def second(temperature):
        return [caller.ask(QUESTION, temperature=temperature) for _ in range(2)][1].reason

    assert [second(each) for each in (1.3, 2, "1.5", 10**400, 1)] == ["temperature"] * 4 + ["exact"]
    served.apply(bypass={"temperatureAbove": 1.5})
    assert [second(1.3), second(1.6)] == ["exact", "temperature"]
    served.apply(bypass={"temperatureAbove": 0})
    assert [second(0), second(1)] == ["exact", "temperature"]
