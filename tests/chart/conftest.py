import pytest

from tests.support.cluster import Cluster


@pytest.fixture(scope="package")
def plane():
    """A control plane of their own, since these tests install and remove objects of the whole cluster."""
    cluster = Cluster()
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.close()
