from contextlib import ExitStack

import pytest

from likewise_store.store import Store
from tests.store.harness import Index


@pytest.fixture
def new_index():
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(Index(*arguments, **options))


@pytest.fixture(scope="module")
def shared_index():
    with Index() as index:
        yield index.start()


@pytest.fixture
async def connect():
    stores = []

    def connect(url, key=None, **options):
        stores.append(Store.connect(url, api_key=key and (lambda: key), **options))
        return stores[-1]

    yield connect
    for store in stores:
        await store.close()
