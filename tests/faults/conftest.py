from contextlib import ExitStack

import pytest

from tests.faults.pair import Clock, Pair
from tests.support.served import Served


@pytest.fixture(scope="module")
def _pair(_provider, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    clocks = [Clock(folder / name) for name in ("first", "second")]
    with ExitStack() as stack:
        yield Pair(stack.enter_context(Served(folder, _provider.url, env=clocks[0].env)), clocks, stack)


@pytest.fixture
def pair(_pair, provider):
    """Each test finds it with the default policy and the right time."""
    yield _pair
    for clock in _pair.clocks:
        clock.set(0)
    _pair.served.apply()
    _pair.hear(1)
    _pair.wait_until_ready()
    assert "Traceback" not in _pair.served.log
