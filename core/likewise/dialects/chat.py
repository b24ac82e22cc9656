"""OpenAI Chat Completions, as OpenAI, vLLM, Ollama, DeepSeek and others speak it."""

import re
from itertools import takewhile
from typing import Any

import msgspec

from likewise.dialects.base import Call, Json, Summary, Turn, Usage
from likewise.dialects.chat_stream import ChatFolder, unfold

HARMLESS = frozenset(
    {
        "stream",
        "stream_options",
        "metadata",
        "user",
        "safety_identifier",
        "service_tier",
        "store",
        "prompt_cache_key",
        "prompt_cache_retention",
        "prompt_cache_options",
    }
)
_SEARCH_SWITCHES = ("enable_search", "plugins", "data_sources")
_SEARCH_SETTINGS = ("web_search_options", "search_parameters")
_SEARCH_MODEL = re.compile(r"search|sonar|:online", re.IGNORECASE)
# Settings under which a reply is made of the prompt's own tokens, or is forced into a shape.
_LITERAL = ("logprobs", "echo", "prediction", "structured_outputs")
# The last two spell out the whole prompt, of which only the question may be stored.
_NEVER_STORED = ("error", "prompt_logprobs", "prompt_token_ids")
_SIGNED = re.compile(r"signature|encrypted|redacted|reasoning_details|thinking_blocks")


class Chat:
    keyed_headers: tuple[str, ...] = ("openai-beta",)

    def caches(self, path: str) -> bool:
        return path.endswith("/chat/completions")

    def read(self, path: str, body: Json) -> Call:
        # Only the outer keys are sorted: the order of a schema's properties shapes the answer.
        keyed = {name: body[name] for name in sorted(body) if name not in HARMLESS}
        messages = keyed["messages"] = [_without_markers(message) for message in body["messages"]]
        model, stream = body.get("model", ""), body.get("stream")
        if not messages or not isinstance(model, str) or not isinstance(stream, bool | None):
            raise ValueError("not a chat request")
        users = (body.get("user"), body.get("safety_identifier"), (body.get("metadata") or {}).get("user_id"))
        return Call(
            model=model,
            keyed=keyed,
            end_users=tuple([str(user) for user in users if user is not None]),
            outside_state=bool(_SEARCH_MODEL.search(model)) or _reaches_outside(body),
            stream=bool(stream),
            stream_usage=bool((body.get("stream_options") or {}).get("include_usage")),
        )

    def turn(self, call: Call) -> Turn:
        body, messages = call.keyed, call.keyed["messages"]
        end = max((i + 1 for i, message in enumerate(messages) if message["role"] == "user"), default=0)
        said = list(takewhile(lambda message: message["role"] == "user", reversed(messages[:end])))
        texts = [text for message in reversed(said) for text in _texts(message)]
        rest = None
        if end == len(messages) and len(said) == len(texts) == 1:
            content = said[0]["content"]
            parts = content if isinstance(content, list) else ()
            blank = [{**part, "text": None} if part["type"] == "text" else part for part in parts]
            rest = {**body, "messages": [*messages[:-1], {**said[0], "content": blank}]}
        instructions = [message for message in messages if message["role"] in ("system", "developer")]
        return Turn(
            system="\n\n".join(text for message in instructions for text in _texts(message)),
            text="\n\n".join(texts),
            rest=rest,
            literal=(body.get("response_format") or {"type": "text"})["type"] != "text"
            or any(value for name, value in body.items() if name in _LITERAL or name.startswith("guided_")),
        )

    def folder(self) -> ChatFolder:
        return ChatFolder()

    def summarize(self, reply: Json) -> Summary:
        choices = reply["choices"]
        messages = [choice["message"] for choice in choices]
        usage = reply.get("usage") or {}
        return Summary(
            complete=bool(choices)
            and not any(map(reply.get, _NEVER_STORED))
            and all(map(_is_complete, choices)),
            text="\n\n".join(text for message in messages for text in _texts(message)),
            calls_tools=any(map(_calls_tools, messages)),
            bound_to_wording=any(map(_is_signed, messages)),
            usage=Usage(_count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))),
        )

    def pack(self, reply: Json) -> bytes:
        return msgspec.json.encode({name: value for name, value in reply.items() if name != "id"})

    def replay(self, packed: bytes, call: Call, nonce: str) -> bytes:
        reply = b'{"id":"chatcmpl-%b",%b' % (nonce.encode(), packed[1:])
        return unfold(msgspec.json.decode(reply), with_usage=call.stream_usage) if call.stream else reply


def _without_markers(message: Json) -> Json:
    message = dict(sorted(message.items()))
    if isinstance(message.get("content"), list):
        message["content"] = [
            {name: value for name, value in sorted(part.items()) if name != "prompt_cache_breakpoint"}
            for part in message["content"]
        ]
    return message


def _texts(message: Json) -> list[str]:
    content = message.get("content")
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content or () if part["type"] == "text"]


def _reaches_outside(body: Json) -> bool:
    parts = [part for m in body["messages"] if isinstance(m.get("content"), list) for part in m["content"]]
    return bool(
        any(body.get(name) is not None for name in (*_SEARCH_SETTINGS, "audio"))
        or any(map(body.get, _SEARCH_SWITCHES))
        or "audio" in (body.get("modalities") or ())
        or (body.get("prompt_cache_options") or {}).get("prewarm")
        or any(tool["type"] not in ("function", "custom") for tool in body.get("tools") or ())
        or any(map(_is_link, parts))
    )


def _is_link(part: Json) -> bool:
    """What lies behind a URL can change while the URL does not."""
    if not part["type"].endswith("_url"):
        return False
    media = part[part["type"]]
    return not (media if isinstance(media, str) else media["url"]).startswith("data:")


def _calls_tools(message: Json) -> bool:
    return bool(message.get("tool_calls") or message.get("function_call"))


def _is_complete(choice: Json) -> bool:
    message = choice["message"]
    return (
        choice["finish_reason"] in ("stop", "tool_calls", "function_call")
        and not (choice.get("error") or message.get("refusal"))
        and (_calls_tools(message) or any(text.strip() for text in _texts(message)))
    )


def _is_signed(value: Any) -> bool:
    if isinstance(value, dict):
        return any(
            inner and (_SIGNED.search(name.lower()) or _is_signed(inner)) for name, inner in value.items()
        )
    return isinstance(value, list) and any(map(_is_signed, value))


def _count(value: object) -> int | None:
    return value if type(value) is int and value >= 0 else None
