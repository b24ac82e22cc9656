"""One module for each LLM API, behind `base.Dialect`."""

from likewise.dialects.anthropic import Anthropic
from likewise.dialects.azure import AzureChat, AzureResponses
from likewise.dialects.base import Dialect
from likewise.dialects.chat import Chat
from likewise.dialects.gemini import Gemini, Vertex
from likewise.dialects.responses import Responses
from likewise.policy import Api

_DIALECTS: dict[Api, tuple[Dialect, ...]] = {
    Api.OPENAI: (Chat(), Responses()),
    Api.AZURE_OPENAI: (AzureChat(), AzureResponses()),
    Api.ANTHROPIC: (Anthropic(),),
    Api.GEMINI: (Vertex(), Gemini()),
}


def dialect_for(api: Api, path: str) -> Dialect | None:
    for dialect in _DIALECTS[api]:
        if dialect.caches(path):
            return dialect
    return None
