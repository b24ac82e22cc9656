"""Azure OpenAI: OpenAI's two APIs, where the path may name a deployment in place of a model."""

import re

from likewise.dialects.base import Call, Json
from likewise.dialects.chat import Chat
from likewise.dialects.responses import Responses

_DEPLOYMENT = re.compile(r"/deployments/([^/]+)/")


class AzureChat(Chat):
    provider = "azure.ai.openai"

    def read(self, path: str, body: Json) -> Call:
        call = super().read(path, body)
        if not call.model and (deployment := _DEPLOYMENT.search(path)):
            call.model = deployment[1]
        return call


class AzureResponses(Responses):
    provider = AzureChat.provider
