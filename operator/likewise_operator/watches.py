"""kopf's watches. They make the operator quick; direct reads make it right."""

import asyncio
import contextlib
import itertools
import logging
import threading
from collections.abc import Callable, Mapping
from typing import Any

import kopf

from likewise_operator.kube import PAGE, Kind, Object

SERVER_SECONDS = 30
CLIENT_SECONDS = 40
RETRY_SECONDS = 3
log = logging.getLogger(__name__)

Listener = Callable[[Object, bool], None]
"""Gets an object, and whether it was deleted."""


async def watch(listeners: Mapping[Kind, Listener]) -> None:
    """kopf takes over the signals and the tasks of the loop that it runs on, so it gets a thread."""
    loop, stop = asyncio.get_running_loop(), threading.Event()
    registry = kopf.OperatorRegistry()

    @kopf.on.login(registry=registry)
    def login(**arguments: Any) -> kopf.ConnectionInfo | None:
        return kopf.login_via_client(**arguments)

    @kopf.on.cleanup(registry=registry)
    async def give_up(**_: Any) -> None:
        # After a watch has failed, kopf can wait for ever for the others to end.
        own = asyncio.get_running_loop()
        own.call_later(RETRY_SECONDS, own.stop)

    def relay(kind: Kind, listener: Listener) -> None:
        async def deliver(body: Object, deleted: bool) -> None:
            listener(body, deleted)

        @kopf.on.event(kind.version, kind.plural, id=kind.plural, registry=registry)
        async def hear(event: Any, **_: Any) -> None:
            if not stop.is_set():
                work = deliver(event["object"], event["type"] == "DELETED")
                await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))

    for kind, listener in listeners.items():
        relay(kind, listener)
    logging.getLogger("kopf._core.reactor.running").setLevel(logging.ERROR)
    threading.Thread(target=_run, args=(registry, stop), name="kopf", daemon=True).start()
    try:
        await asyncio.Future()
    finally:
        stop.set()


def _run(registry: kopf.OperatorRegistry, stop: threading.Event) -> None:
    while not stop.is_set():
        settings = kopf.OperatorSettings()
        settings.posting.enabled = False
        settings.scanning.disabled = True
        settings.process.ultimate_exiting_timeout = None
        settings.watching.server_timeout = SERVER_SECONDS
        settings.watching.client_timeout = CLIENT_SECONDS
        settings.watching.connect_timeout = 5
        settings.watching.chunk_size = PAGE
        settings.networking.request_timeout = CLIENT_SECONDS
        settings.networking.error_backoffs = itertools.repeat(RETRY_SECONDS)
        work = kopf.operator(
            registry=registry,
            settings=settings,
            standalone=True,
            clusterwide=True,
            identity="likewise",  # type: ignore[arg-type]
        )
        with contextlib.suppress(Exception), contextlib.closing(asyncio.new_event_loop()) as loop:
            # kopf has logged the cause. The tasks that it leaves behind are no further news.
            loop.set_exception_handler(lambda *_: None)
            loop.run_until_complete(work)
        log.warning("The watches have ended; starting them again.")
        stop.wait(1)
