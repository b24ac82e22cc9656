"""The data folder of one machine: the hash key, the invalidation log, the statistics and the index.

A full disk stops neither an invalidation nor the statistics. A log that cannot be written is deleted, which
takes no room and is just as safe: without it, the next start counts every entry as invalidated.
"""

import asyncio
import fcntl
import logging
import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from likewise.errors import ConfigError, Unavailable
from likewise.invalidation import Log
from likewise_control import clock
from likewise_control.registry import Published

RETRY_SECONDS = 1
log = logging.getLogger(__name__)


class DataFolder:
    def __init__(self, path: Path) -> None:
        self._log_file = path / "invalidations.json"
        self._pools_file = path / "pools.json"
        self._writing = asyncio.Lock()
        self._unsaved: dict[Path, bytes] = {}
        self.index = path / "index"
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.index.mkdir(mode=0o700, exist_ok=True)
            self._lock = (path / "lock").open("w")
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            was_used = self._pools_file.exists() or any(self.index.iterdir())
            if not (key_file := path / "hash.key").exists():
                if was_used:
                    log.warning(
                        "%s is missing, so no earlier entry can be found. A new key is made.", key_file
                    )
                _write(key_file, secrets.token_bytes(32))
            self.secret = key_file.read_bytes()
            self.log = self._open_log(was_used)
            self._pools_file.touch(mode=0o600)
            self.pools = self._pools_file.read_text("utf-8", "replace")
        except BlockingIOError as error:
            raise ConfigError(
                f"another `likewise serve` uses {path}; choose another with --data-dir"
            ) from error
        except OSError as error:
            raise ConfigError(
                f"cannot use {path} ({error.strerror}); choose another with --data-dir"
            ) from error
        if len(self.secret) != 32:
            raise ConfigError(f"{key_file} is damaged; restore it, or delete {path} to start empty")

    def _open_log(self, was_used: bool) -> Log:
        try:
            return Log.decode(self._log_file.read_bytes())
        except ValueError:
            log.warning("%s is damaged, so every entry counts as invalidated.", self._log_file)
        except FileNotFoundError:
            if was_used:
                log.warning("%s is missing, so every entry counts as invalidated.", self._log_file)
        fresh = Log.begin(clock.now())
        self._save(self._log_file, fresh.encode())
        return fresh

    async def update(self, policy: Published, change: Callable[[Log], Log]) -> Log:
        async with self._writing:
            changed = change(self.log)
            try:
                # A file that only keeps records for too long is still safe.
                is_outdated = changed.head != self.log.head
                await asyncio.to_thread(self._save, self._log_file, changed.encode(), or_delete=is_outdated)
            except OSError as error:
                raise Unavailable(f"cannot write {self._log_file}: {error.strerror}") from error
            self.log = changed
            return changed

    async def save_pools(self, pools: str) -> None:
        async with self._writing:
            await asyncio.to_thread(self._save, self._pools_file, pools.encode())
            self.pools = pools

    async def keep_saving(self) -> None:
        """Writes what found no room, once there is some."""
        while True:
            await asyncio.sleep(RETRY_SECONDS)
            async with self._writing:
                for path, data in list(self._unsaved.items()):
                    with suppress(OSError):
                        await asyncio.to_thread(self._save, path, data)

    def _save(self, path: Path, data: bytes, *, or_delete: bool = False) -> None:
        try:
            _write(path, data)
            self._unsaved.pop(path, None)
        except OSError as error:
            if path not in self._unsaved:
                log.warning("Cannot write %s (%s); it is kept in memory meanwhile.", path, error.strerror)
            self._unsaved[path] = data
            if or_delete:
                path.unlink(missing_ok=True)
                _sync(path.parent)


def _write(path: Path, data: bytes) -> None:
    """Whole or not at all, and on the disk when it returns."""
    draft = path.with_suffix(".new")
    draft.touch(mode=0o600)
    draft.write_bytes(data)
    _sync(draft)
    draft.replace(path)
    _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
