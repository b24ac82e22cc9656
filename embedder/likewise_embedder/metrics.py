"""The embedder's metrics, on a port of their own that needs neither its token nor its CA."""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web

from likewise.errors import ConfigError
from likewise_embedder.batching import BATCH_SECONDS, BATCH_SIZE, Lane
from likewise_telemetry.instruments import Reading, counter, gauge
from likewise_telemetry.service import Telemetry


def _read(lanes: Sequence[Lane]) -> Iterator[Reading]:
    for kind, name, description in (
        (gauge, "queue_depth", "Texts or pairs that wait for a worker."),
        (gauge, "workers", "Batches that can run at once."),
        (counter, "refusals", "Calls that met a full queue."),
    ):
        values = {tuple(lane.labels.values()): getattr(lane, name) for lane in lanes}
        yield kind(f"likewise.embedder.{name}", description, values, *lanes[0].labels)


@asynccontextmanager
async def exported(lanes: Sequence[Lane], address: str | None) -> AsyncIterator[None]:
    telemetry = Telemetry("embedder", partial(_read, lanes), BATCH_SIZE, BATCH_SECONDS)
    telemetry.start()
    # Its import would slow the first lookups, and beside the models' it is short.
    await telemetry.loaded.wait()
    app = web.Application()
    app.add_routes([web.get("/metrics", telemetry.scrape)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        if address:
            await _listen(runner, address)
        yield
    finally:
        await runner.cleanup()
        await telemetry.close()


async def _listen(runner: web.AppRunner, address: str) -> None:
    host, _, port = address.rpartition(":")
    try:
        if address.startswith("unix:"):
            await web.UnixSite(runner, address.removeprefix("unix:")).start()
        else:
            await web.TCPSite(runner, host.strip("[]") or None, int(port)).start()
    except (OSError, ValueError, OverflowError) as error:
        raise ConfigError(
            f"Cannot listen on {address}. --metrics needs a free HOST:PORT or unix:PATH."
        ) from error
