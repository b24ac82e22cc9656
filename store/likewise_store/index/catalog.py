"""The collections of one data folder. Each is opened on first use, so the index starts at once."""

import asyncio
import fcntl
import hashlib
import logging
import re
import shutil
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from grpc import StatusCode

from likewise.errors import ConfigError
from likewise_store.index.collection import MANIFEST, Collection, Manifest
from likewise_store.index.shard import LAST_FREE_BYTES, MIN_FREE_BYTES, WASTE, require_room, scrap
from likewise_store.index.translate import invalid
from likewise_store.index.wire import Refusal

MAX_COLLECTIONS = 256
_UPKEEP_SECONDS = 2
_NAME = re.compile(r'[^<>:"/\\|?*\x00-\x1f]{1,255}')
# A load that fails for one of these says nothing against the files: no memory, descriptors or disk.
_SHORTAGE = re.compile(r"os error (12|23|24|28)\b|Errno (12|23|24|28)\b")
_STORAGE_FAULT = "Service runtime error"

log = logging.getLogger(__name__)


@contextmanager
def panics_as_errors() -> Iterator[None]:
    """A panic in Edge arrives as a `BaseException` of a class that cannot be imported."""
    try:
        yield
    except BaseException as error:
        if type(error).__name__ == "PanicException":
            raise RuntimeError("Edge panicked") from error
        raise


def cause(error: Exception) -> str:
    """What may be logged of an error. Edge's own words can quote a payload."""
    if isinstance(error, OSError | Refusal):
        return str(error)
    code = re.search(r"os error \d+", str(error))
    return code[0] if code else type(error).__name__


class Catalog:
    def __init__(self, data_dir: Path) -> None:
        self._root = data_dir / "collections"
        self._known: dict[str, Manifest] = {}
        self._open: dict[str, Collection] = {}
        try:
            self._root.mkdir(parents=True, exist_ok=True)
            self._lock = (data_dir / "index.lock").open("w")
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ConfigError(
                f"Another index is using {data_dir}. Stop it, or choose another folder."
            ) from None
        except OSError as error:
            raise ConfigError(f"Cannot keep the index in {data_dir}: {error.strerror}.") from None
        for waste in self._root.glob(f"*{WASTE}"):
            shutil.rmtree(waste, ignore_errors=True)
        for folder in self._root.glob("[0-9a-f]" * 32):
            try:
                manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
                self._known[manifest.name] = manifest
            except (OSError, ValueError, msgspec.DecodeError) as error:
                self._set_aside(folder, error)

    def names(self) -> list[str]:
        return list(self._known)

    def get(self, name: str) -> Collection:
        if name in self._known and name not in self._open:
            require_room(self._root, LAST_FREE_BYTES)  # Loading replays the last writes.
            try:
                with panics_as_errors():
                    self._open[name] = Collection.load(self._folder(name), self._known[name])
            except Exception as error:
                if _SHORTAGE.search(str(error)):
                    raise
                self._give_up(name, error)
        if name not in self._open:
            raise Refusal(StatusCode.NOT_FOUND, "The collection does not exist")
        return self._open[name]

    async def create(self, name: str, vectors: dict[str, int]) -> None:
        if not _NAME.fullmatch(name):
            raise invalid("A collection's name has 1 to 255 characters, and none of <>:\"/\\|?*")
        if name in self._known:
            raise Refusal(StatusCode.ALREADY_EXISTS, "The collection already exists")
        if len(self._known) >= MAX_COLLECTIONS:
            raise Refusal(StatusCode.RESOURCE_EXHAUSTED, f"At most {MAX_COLLECTIONS} collections fit")
        require_room(self._root, MIN_FREE_BYTES)
        shutil.rmtree(self._folder(name), ignore_errors=True)
        manifest = Manifest(name, vectors)
        self._open[name] = Collection.create(self._folder(name), manifest)
        self._known[name] = manifest
        await self._open[name].save()

    async def drop(self, name: str) -> bool:
        folder = self._folder(name)
        wastes = scrap(folder), scrap(folder.with_suffix(".damaged"))
        self._close(name)
        existed = self._known.pop(name, None) is not None
        for waste in wastes:
            await asyncio.to_thread(shutil.rmtree, waste, ignore_errors=True)
        return existed

    def examine(self, name: str, error: Exception) -> None:
        """Some damage shows only on use. Left in place, it would fail the collection's calls for ever."""
        text = str(error)
        if name in self._open and text.startswith(_STORAGE_FAULT) and not _SHORTAGE.search(text):
            self._give_up(name, error)

    async def keep_up(self) -> None:
        async def repeat(work: Callable[[Collection], Awaitable[None]]) -> None:
            while True:
                await asyncio.sleep(_UPKEEP_SECONDS)
                await self.tend(work)

        # Apart, so that a long compaction leaves no write unsynced.
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(repeat(Collection.sync))
            tasks.create_task(repeat(Collection.compact))

    async def tend(self, work: Callable[[Collection], Awaitable[None]]) -> None:
        for name, collection in list(self._open.items()):
            try:
                with panics_as_errors():
                    await work(collection)
            except Exception as error:
                if self._open.get(name) is collection:
                    log.warning("Upkeep of %s failed: %s", name, cause(error))
                    self.examine(name, error)
            await asyncio.sleep(0.001)

    def close(self) -> None:
        for name in list(self._open):
            self._close(name)
        self._lock.close()

    def _close(self, name: str) -> None:
        try:
            if collection := self._open.pop(name, None):
                with panics_as_errors():
                    collection.close()
        except Exception as error:
            log.warning("Closing %s failed: %s", name, cause(error))

    def _give_up(self, name: str, error: Exception) -> None:
        self._close(name)
        del self._known[name]
        self._set_aside(self._folder(name), error)

    def _folder(self, name: str) -> Path:
        """Hashed, so no name leaves the folder or meets another on a disk that ignores letter case."""
        return self._root / hashlib.sha256(name.encode()).hexdigest()[:32]

    @staticmethod
    def _set_aside(folder: Path, error: Exception) -> None:
        """The collection then counts as missing, and the control plane makes it anew."""
        aside = folder.with_suffix(".damaged")
        log.error(
            "A collection is damaged, so its entries are lost. Its files are now in %s (%s)",
            aside,
            cause(error),
        )
        shutil.rmtree(aside, ignore_errors=True)
        if folder.exists():
            folder.rename(aside)
