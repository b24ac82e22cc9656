"""Gemini's `generateContent` and `streamGenerateContent`, on Google AI and on Vertex AI."""

import re
from typing import Any

from likewise.dialects import replies, shapes
from likewise.dialects.base import Call, Json, Summary, Turn, Usage
from likewise.dialects.gemini_stream import GeminiFolder

HARMLESS = frozenset({"labels", "serviceTier", "store", "cacheControl"})
_METHOD = re.compile(r"(?P<resource>.*/(?P<model>[^/:]+))(:|%3[Aa])(?P<method>g|streamG)enerateContent")
_SSE = {"alt=sse", "$alt=sse", "%24alt=sse"}
_FRAMING = _SSE | {"alt=json", "$alt=json", "%24alt=json"}
_SNAKE = re.compile(r"_([a-z])")
_TEXT_ONLY, _PLAIN_CONTENT = {"text"}, {"parts", "role"}
_LITERAL = ("responseSchema", "responseJsonSchema", "responseFormat", "responseLogprobs", "translationConfig")


class Gemini:
    provider = "gcp.gemini"
    keyed_headers: tuple[str, ...] = ()

    def caches(self, path: str) -> bool:
        return bool(_METHOD.fullmatch(path))

    def read(self, path: str, body: Json) -> Call:
        path, _, query = path.partition("?")
        route, parameters = _METHOD.fullmatch(path), query.split("&")
        if route is None:
            raise ValueError("not a method that is cached")
        sse, streams = not _SSE.isdisjoint(parameters), route["method"] == "streamG"
        keyed = shapes.without(_camel(body), HARMLESS)
        contents = keyed["contents"] = [_content(each) for each in _listed(keyed["contents"])]
        system = keyed["systemInstruction"] = _content(keyed.pop("systemInstruction", None) or {})
        config = keyed["generationConfig"] = _camel(keyed.pop("generationConfig", None) or {})
        tools = [_camel(tool) for tool in _listed(keyed.get("tools"))]
        return Call(
            model=route["model"],
            keyed=keyed,
            end_users=(),
            outside_state=any(map(keyed.get, ("cachedContent", "continuationToken")))
            or any(tool.keys() - {"functionDeclarations"} for tool in tools)
            or "AUDIO" in map(str.upper, _listed(config.get("responseModalities")))
            or _holds_link([part for each in (system, *contents) for part in each["parts"]]),
            stream=sse or streams,
            json_array=streams and not sse,
            target=(route["resource"], "&".join([each for each in parameters if each not in _FRAMING])),
            temperature=shapes.temperature(config),
            token_limit=replies.count(config.get("maxOutputTokens")),
            wants_json=config.get("responseMimeType") == "application/json",
        )

    def turn(self, call: Call) -> Turn:
        body, config = call.keyed, call.keyed["generationConfig"]
        return shapes.last_turn(
            body,
            "contents",
            content="parts",
            system=shapes.joined([body["systemInstruction"]["parts"]]),
            literal=config.get("responseMimeType") not in (None, "text/plain")
            or any(map(config.get, _LITERAL)),
        )

    def prompt_parts(self, call: Call) -> list[tuple[str, str]]:
        body = call.keyed
        opening = {"system prompt": body["systemInstruction"]["parts"], "tools": body.get("tools")}
        return shapes.labelled(opening, body["contents"])

    def folder(self) -> GeminiFolder:
        return GeminiFolder()

    def summarize(self, reply: Json) -> Summary:
        # A blocked prompt is paid for, and has no candidates.
        candidates, usage = reply.get("candidates") or [], reply.get("usageMetadata") or {}
        parts, thoughts = [_parts(candidate) for candidate in candidates], usage.get("thoughtsTokenCount")
        texts = ["".join(shapes.texts(each)) for each in parts]
        calling = [any("functionCall" in part for part in each) for each in parts]
        return Summary(
            complete=replies.are_all_there(candidates)
            and not reply.get("error")
            and all(map(_is_complete, candidates)),
            text="\n\n".join(texts),
            answers=[text for text, calls in zip(texts, calling, strict=True) if not calls],
            calls_tools=any(calling),
            bound_to_wording=replies.is_signed(parts),
            usage=Usage(
                replies.total(usage.get("promptTokenCount"), usage.get("toolUsePromptTokenCount")),
                replies.total(usage.get("candidatesTokenCount", 0 if thoughts else None), thoughts),
                replies.count(usage.get("cachedContentTokenCount")),
            ),
            model=str(reply.get("modelVersion") or ""),
        )

    def pack(self, reply: Json) -> bytes:
        return replies.pack(reply, "responseId")

    def replay(self, packed: bytes, call: Call, nonce: str) -> bytes:
        frame = b"[%b]" if call.json_array else b"data: %b\r\n\r\n" if call.stream else b"%b"
        return frame % replies.identified(packed, b"responseId", nonce)


class Vertex(Gemini):
    provider = "gcp.vertex_ai"

    def caches(self, path: str) -> bool:
        return ("/projects/" in path or "/publishers/" in path) and super().caches(path)


def _camel(fields: Json) -> Json:
    """Google takes each name in snake case too."""
    if fields.keys() == _TEXT_ONLY:
        return fields
    renamed = fields
    if "_" in "".join(fields):
        renamed = {_SNAKE.sub(lambda found: found[1].upper(), name): value for name, value in fields.items()}
    if len(renamed) < len(fields):
        raise ValueError("a field is given twice")
    return shapes.without(renamed, ())


def _listed(value: Any) -> list[Any]:
    """Google takes a lone value for a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def _content(content: Json) -> Json:
    plain = {"parts": list(map(_camel, _listed(content.get("parts")))), "role": content.get("role") or "user"}
    return plain if content.keys() <= _PLAIN_CONTENT else shapes.without(content | plain, ())


def _holds_link(parts: list[Json]) -> bool:
    for part in parts:
        if part.get("fileData"):
            return True
        if "functionResponse" in part and _holds_link(_content(part["functionResponse"])["parts"]):
            return True
    return False


def _parts(candidate: Json) -> list[Json]:
    return (candidate.get("content") or {}).get("parts") or []


def _is_complete(candidate: Json) -> bool:
    calls = [part["functionCall"] for part in _parts(candidate) if "functionCall" in part]
    return (
        candidate.get("finishReason") == "STOP"
        # Arguments that were streamed in pieces are no call that a JSON caller could read.
        and not any(call.get("willContinue") or call.get("partialArgs") for call in calls)
        and bool(calls or shapes.joined([_parts(candidate)]).strip())
    )
