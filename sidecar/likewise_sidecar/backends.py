"""The embedder and the index, each behind a breaker. Failing open is decided here, once."""

import asyncio
import importlib
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from likewise.breaker import Breaker
from likewise.errors import Unavailable
from likewise.matching.matcher import Ask, Matcher
from likewise.reasons import Reason
from likewise_sidecar.embedder_client import EmbedderClient

if TYPE_CHECKING:
    from likewise_store.store import Store

log = logging.getLogger(__name__)


class Down(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Dependency:
    def __init__(self, name: str, reason: Reason) -> None:
        self.name = name
        self.reason = reason
        self.breaker = Breaker()
        self.failures = 0

    def check(self) -> None:
        if not self.breaker.allows(time.monotonic()):
            raise Down(self.reason)

    @asynccontextmanager
    async def until(self, deadline: float) -> AsyncIterator[None]:
        """Turns a failure, or the passing of the deadline on the loop's clock, into `Down`."""
        try:
            async with asyncio.timeout_at(deadline):
                yield
        except (Unavailable, TimeoutError) as error:
            was_open = self.breaker.is_open
            self.failures += 1
            self.breaker.failed(time.monotonic())
            if self.breaker.is_open and not was_open:
                log.warning(
                    "The %s is failing (%s); requests go upstream.", self.name, str(error) or "too slow"
                )
            raise Down(self.reason) from error

    def succeeded(self) -> None:
        if self.breaker.is_open:
            log.info("The %s answers again.", self.name)
        self.breaker.succeeded()


class Backends:
    def __init__(self, models: EmbedderClient) -> None:
        self.models = models
        self.matcher = Matcher(models)
        self.embedder = Dependency("embedder", Reason.EMBEDDER_DOWN)
        self.index = Dependency("index", Reason.INDEX_DOWN)
        self._store: Store | None = None

    async def connect(self, url: str, api_key: Callable[[], str], ca: bytes | None = None) -> None:
        # qdrant-client takes most of a second to import, and the proxy must relay meanwhile.
        module = await asyncio.to_thread(importlib.import_module, "likewise_store.store")
        self._store = module.Store.connect(url, api_key=api_key, ca=ca)

    @property
    def store(self) -> "Store":
        if self._store is None:
            raise Down(Reason.INDEX_DOWN)
        return self._store

    async def vector(self, ask: Ask, deadline: float) -> bytes | Reason:
        """The question's vector, or why it may not be matched by meaning."""
        self.embedder.check()
        async with self.embedder.until(deadline):
            refusal = await self.matcher.admits(ask)
            return refusal or await self.models.embed(ask.split.question) or Reason.NO_QUESTION

    async def close(self) -> None:
        await self.models.close()
        if self._store:
            await self._store.close()
