"""A service's telemetry, from start to stop. Nothing waits for it but a scrape."""

import asyncio
import contextlib
import logging
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from aiohttp import web

from likewise_telemetry import traces
from likewise_telemetry.instruments import Histogram, Read

if TYPE_CHECKING:
    from likewise_telemetry.sdk import Sdk

PROMETHEUS_TEXT = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
LAST_EXPORT_SECONDS = 1
Result = TypeVar("Result")
log = logging.getLogger(__name__)


def _aside(work: Callable[[], Result]) -> asyncio.Future[Result]:
    """Unlike with `asyncio.to_thread`, the process does not wait for the work when it ends."""
    result: Future[Result] = Future()

    def run() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(work())
            except Exception as error:
                result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(result)


def _export_seconds() -> float:
    milliseconds = os.environ.get("OTEL_METRIC_EXPORT_INTERVAL", "").strip()
    return (milliseconds.isdecimal() and int(milliseconds) / 1000) or 60


class Telemetry:
    """Start it once the service listens, and close it last."""

    def __init__(self, service: str, read: Read, *histograms: Histogram) -> None:
        self._service, self._read, self._histograms = service, read, histograms
        self._sdk: Sdk | None = None
        self._running: asyncio.Task[None] | None = None
        self.loaded = asyncio.Event()

    def start(self) -> None:
        self._running = asyncio.create_task(self._run())

    async def close(self) -> None:
        if self._running:
            self._running.cancel()
        traces.tracing = None
        if sdk := self._sdk:
            last: list[Callable[[], object]] = []
            if sdk.pusher:
                last.append(partial(sdk.push, list(self._read())))
            if sdk.tracing:
                last.append(sdk.tracing.provider.shutdown)
            with contextlib.suppress(TimeoutError):
                sent = asyncio.gather(*map(_aside, last), return_exceptions=True)
                await asyncio.wait_for(sent, LAST_EXPORT_SECONDS)

    async def scrape(self, _: web.Request) -> web.Response:
        await self.loaded.wait()
        text = await _aside(partial(self._sdk.text, list(self._read()))) if self._sdk else b""
        return web.Response(body=text, headers=PROMETHEUS_TEXT)

    def _load(self) -> "Sdk":
        from likewise_telemetry.sdk import Sdk

        return Sdk(self._service, self._histograms)

    async def _run(self) -> None:
        try:
            if os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() != "true":
                self._sdk = await _aside(self._load)
                traces.tracing = self._sdk.tracing
        except Exception:
            log.exception("There is no telemetry: check the OTEL_* variables.")
        self.loaded.set()
        while self._sdk and self._sdk.pusher:
            await asyncio.sleep(_export_seconds())
            try:
                await _aside(partial(self._sdk.push, list(self._read())))
            except Exception:
                log.exception("The metrics could not be exported.")
