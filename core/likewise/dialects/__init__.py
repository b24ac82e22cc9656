"""One module for each LLM API, behind `base.Dialect`."""

from likewise.dialects.base import Dialect
from likewise.dialects.chat import Chat
from likewise.policy import Api

_DIALECTS: dict[Api, tuple[Dialect, ...]] = {Api.OPENAI: (Chat(),)}


def dialect_for(api: Api, path: str) -> Dialect | None:
    for dialect in _DIALECTS.get(api, ()):
        if dialect.caches(path):
            return dialect
    return None
