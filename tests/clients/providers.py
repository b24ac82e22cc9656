"""The three providers' routes. As at the real ones, any other path is a 404."""

import re

from aiohttp import web

from tests.dialects.apis import TEXT, Anthropic, Chat, Gemini, Responses

_USAGE = {"input_tokens": 10, "output_tokens": 20, "total_tokens": 30}
_ROUTES = {
    "POST /v1/chat/completions": Chat.answer(None, "text")[0],
    "POST /v1/responses": Responses.answer(None, "text", usage=_USAGE)[0],
    "POST /v1/messages": Anthropic.answer(None, "text")[0] | {"content": [{"type": "text", "text": TEXT}]},
    "POST /v1(beta)?/models/[^/]+:generateContent": Gemini.answer(None, "text")[0],
    "GET /v1(beta)?/models/[^/]+": {"inputTokenLimit": 100_000, "outputTokenLimit": 8000},
}
_LIVE = "/ws/google.ai.generativelanguage.v1(beta)?.GenerativeService.BidiGenerateContent"


async def answer(request):
    path = request.raw_path.partition("?")[0]
    if re.fullmatch(_LIVE, path):
        return await _live(request)
    for route, reply in _ROUTES.items():
        if re.fullmatch(route, f"{request.method} {path}"):
            return web.json_response(reply)
    return web.json_response({"error": {"message": f"There is no {path}."}}, status=404)


async def _live(request):
    peer = web.WebSocketResponse()
    await peer.prepare(request)
    turn = {"modelTurn": {"parts": [{"text": TEXT}]}, "turnComplete": True}
    async for message in peer:
        await peer.send_json({"setupComplete": {}} if "setup" in message.json() else {"serverContent": turn})
    return peer
