"""The policy of one machine, from a file that is followed as it changes."""

import asyncio
import logging
from collections.abc import AsyncIterator
from pathlib import Path

from likewise.errors import ConfigError
from likewise.manifest import MAX_FILE_BYTES, parse_policy
from likewise.policy import Policy

POLL_SECONDS = 0.15
log = logging.getLogger(__name__)


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"cannot read the file ({error.strerror})") from error


def _parse(data: bytes) -> Policy:
    policy = parse_policy(data)
    if policy.spec.tenant.source == "PodLabel":
        raise ConfigError("spec.tenant.from: one machine has no pod labels; use Header or Namespace")
    return policy


def load_policy(path: Path) -> Policy:
    try:
        return _parse(_read(path))
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from error


async def policy_changes(path: Path) -> AsyncIterator[Policy]:
    """Polls, which also sees a file that was replaced or that sits behind a swapped link."""
    seen = handled = None
    # A pipe can be read only once.
    while not (path.is_fifo() or path.is_char_device()):
        await asyncio.sleep(POLL_SECONDS)
        try:
            content: bytes | str = _read(path)
        except ConfigError as error:
            content = str(error)
        # The first half of a policy can be valid and lack its `scope`, so the file must stand still first.
        settled, seen = content == seen, content
        if settled and content != handled:
            handled = content
            try:
                if isinstance(content, str):
                    raise ConfigError(content)
                yield _parse(content)
            except ConfigError as error:
                log.error("%s: %s. The last good policy stays in force.", path, error)
