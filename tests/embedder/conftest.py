import pytest

from likewise_embedder import cpu
from tests.embedder.models import SMALL
from tests.embedder.running import Embedder


@pytest.fixture(scope="package")
def small():
    return cpu.load(SMALL, "embedder")


@pytest.fixture(scope="package")
def server():
    with Embedder("--device", "cpu") as server:
        yield server
        assert "Traceback" not in server.log
