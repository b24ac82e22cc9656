"""Starts a part as a child process, restarts it when it dies or hangs, and stops it."""

import asyncio
import contextlib
import logging
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from likewise.errors import ConfigError

HUNG_SECONDS = 30
PROBE_SECONDS = 3
STOP_SECONDS = 8
_PROBE_PAUSE = 2
log = logging.getLogger(__name__)


async def start(arguments: Sequence[str], descriptors: Sequence[int] = ()) -> Process:
    # Its own process group keeps Ctrl-C from it, so that the parts stop in order.
    command = (sys.executable, "-P", "-m", "likewise_cli.tethered", *arguments)
    return await asyncio.create_subprocess_exec(*command, stdin=PIPE, process_group=0, pass_fds=descriptors)


async def stop(process: Process, seconds: float = STOP_SECONDS) -> None:
    with contextlib.suppress(ProcessLookupError):
        process.terminate()
        process.send_signal(signal.SIGCONT)
        try:
            await asyncio.wait_for(process.wait(), seconds)
        except TimeoutError:
            process.kill()
    await process.wait()


@dataclass
class Part:
    name: str
    arguments: Callable[[], Sequence[str]]
    answers: Callable[[], Awaitable[bool]]
    """Gives up after `PROBE_SECONDS`."""
    descriptors: Sequence[int] = ()
    """Open files that each of its processes inherits."""
    start_seconds: float | None = None
    """Before its first answer a part may be fetching models, for however long that takes."""
    stop_seconds: float = STOP_SECONDS
    _has_worked: bool = False
    _pause: float = 0

    async def run(self) -> None:
        """Ends only when cancelled, or when the part refuses to start in the first place."""
        while True:
            process = await start([self.name, *self.arguments()], self.descriptors)
            watchdog = asyncio.create_task(self._kill_if_hung(process))
            try:
                status = await process.wait()
            finally:
                watchdog.cancel()
                await stop(process, self.stop_seconds)
            if status > 0 and not self._has_worked:
                raise ConfigError(f"the {self.name} could not start; its message is above")
            log.warning("The %s ended with status %d; starting it again.", self.name, status)
            await asyncio.sleep(self._pause)
            # Callers may be waiting, so only a part that ends by itself before it answers is slowed down.
            self._pause = min(2 * self._pause + 0.1, 5) if status >= 0 else 0.05

    async def _kill_if_hung(self, process: Process) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self.start_seconds):
                while not await self.answers():
                    await asyncio.sleep(0.2)
            self._has_worked, self._pause = True, 0
            # Counted in probes, not by the clock, which also runs while the whole machine is suspended.
            unanswered = 0
            while unanswered < HUNG_SECONDS / (_PROBE_PAUSE + PROBE_SECONDS):
                await asyncio.sleep(_PROBE_PAUSE)
                unanswered = 0 if await self.answers() else unanswered + 1
        log.warning("The %s does not answer; killing it.", self.name)
        process.kill()


async def answers(host: str, port: int, route: str) -> bool:
    """Without an HTTP library, which would double the memory of a pod's supervisor."""
    with contextlib.suppress(OSError):
        async with asyncio.timeout(PROBE_SECONDS):
            reader, writer = await asyncio.open_connection(host, port)
            with contextlib.closing(writer):
                writer.write(f"GET {route} HTTP/1.0\r\n\r\n".encode())
                return b" 200 " in await reader.readline()
    return False
