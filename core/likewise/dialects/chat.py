"""OpenAI Chat Completions, as OpenAI, vLLM, Ollama, DeepSeek and others speak it."""

import re
from functools import lru_cache

import msgspec

from likewise.dialects import replies, shapes
from likewise.dialects.base import Call, Json, Summary, Turn, Usage, is_json
from likewise.dialects.chat_stream import GOOD_ENDINGS, ChatFolder, unfold, unfold_without_usage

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
_OUTSIDE_SETTINGS = ("web_search_options", "search_parameters", "audio")
_MAY_REACH_OUTSIDE = {*_SEARCH_SWITCHES, *_OUTSIDE_SETTINGS, "modalities", "prompt_cache_options", "tools"}
_SEARCH_MODEL = re.compile(r"(?<![a-z])(search|sonar)|deep-?research|:online", re.IGNORECASE)
# Settings under which a reply is made of the prompt's own tokens, or is forced into a shape.
_LITERAL = ("logprobs", "echo", "prediction", "structured_outputs", "grammar", "json_schema", "n_probs")
_MAY_ASK_FOR_JSON = {"response_format", "structured_outputs", "guided_json", "json_schema"}
# The last two spell out the whole prompt, of which only the question may be stored.
_NEVER_STORED = ("error", "prompt_logprobs", "prompt_token_ids")
JSON_FORMATS = ("json_object", "json_schema")
MARKER = "prompt_cache_breakpoint"


class OpenAI:
    provider = "openai"
    keyed_headers: tuple[str, ...] = ("openai-beta",)


class Chat(OpenAI):
    def caches(self, path: str) -> bool:
        return path.endswith("/chat/completions")

    def read(self, path: str, body: Json) -> Call:
        keyed = shapes.without(body, HARMLESS)
        messages = keyed["messages"] = [shapes.unmarked(message, MARKER) for message in body["messages"]]
        model, stream = shapes.model_and_stream(body)
        return Call(
            model=model,
            keyed=keyed,
            end_users=shapes.end_users(body),
            outside_state=reaches_outside(model, body) or _holds_link(messages),
            stream=stream,
            omits_usage=stream and not (body.get("stream_options") or {}).get("include_usage"),
            temperature=shapes.temperature(body),
            token_limit=replies.count(body.get("max_completion_tokens") or body.get("max_tokens")),
            wants_json=not _MAY_ASK_FOR_JSON.isdisjoint(body) and _wants_json(body),
            echoed={"metadata": body.get("metadata") or {}},
        )

    def turn(self, call: Call) -> Turn:
        body, messages = call.keyed, call.keyed["messages"]
        return shapes.last_turn(
            body,
            "messages",
            system=shapes.joined(shapes.instructions(messages)),
            literal=(body.get("response_format") or {"type": "text"})["type"] != "text"
            or any(value for name, value in body.items() if name in _LITERAL or name.startswith("guided_")),
        )

    def prompt_parts(self, call: Call) -> list[tuple[str, str]]:
        opening = {"tools": call.keyed.get("tools"), "response format": call.keyed.get("response_format")}
        return shapes.labelled(opening, call.keyed["messages"])

    def folder(self) -> ChatFolder:
        return ChatFolder()

    def summarize(self, reply: Json) -> Summary:
        choices = reply["choices"]
        messages = [choice["message"] for choice in choices]
        return Summary(
            complete=replies.are_all_there(choices)
            and not any(map(reply.get, _NEVER_STORED))
            and all(map(_is_complete, choices)),
            text=shapes.joined(message.get("content") for message in messages),
            answers=[
                "".join(shapes.texts(each.get("content"))) for each in messages if not _calls_tools(each)
            ],
            calls_tools=any(map(_calls_tools, messages)),
            bound_to_wording=replies.is_signed(messages),
            usage=read_usage(reply.get("usage") or {}, "prompt_tokens", "completion_tokens"),
            model=str(reply.get("model") or ""),
        )

    def pack(self, reply: Json) -> bytes:
        unfold(reply)
        # What a reply repeats of these is its first caller's. The API itself repeats only `metadata`.
        kept = {
            name: value for name, value in reply.items() if name not in HARMLESS or name == "service_tier"
        }
        return replies.pack(kept | {"metadata": None} if "metadata" in reply else kept, "id")

    def replay(self, packed: bytes, call: Call, nonce: str) -> bytes:
        if not call.stream and b'"metadata"' not in packed:
            return replies.identified(packed, b"id", f"chatcmpl-{nonce}")
        render = unfold_without_usage if call.omits_usage else unfold if call.stream else msgspec.json.encode
        form = replies.form(packed, render, ("metadata",))
        return form.filled({"id": f"chatcmpl-{nonce}", **(call.echoed if "metadata" in form.stored else {})})


def read_usage(usage: Json, asked: str, answered: str) -> Usage:
    details = usage.get(f"{asked}_details") or {}
    prompt, output, whole = (replies.count(usage.get(name)) for name in (asked, answered, "total_tokens"))
    if prompt is not None and output is not None and whole is not None:
        # Some servers count reasoning in the total only.
        output = max(output, whole - prompt)
    return Usage(
        prompt,
        output,
        # The first is DeepSeek's. Its misses are the rest of the prompt, and not writes.
        replies.count(usage.get("prompt_cache_hit_tokens", details.get("cached_tokens"))),
        replies.count(details.get("cache_write_tokens")),
    )


@lru_cache(maxsize=64)
def _searches(model: str) -> bool:
    return _SEARCH_MODEL.search(model) is not None


def reaches_outside(model: str, body: Json) -> bool:
    if _MAY_REACH_OUTSIDE.isdisjoint(body):
        return _searches(model)
    return (
        _searches(model)
        or any(body.get(name) is not None for name in _OUTSIDE_SETTINGS)
        or any(map(body.get, _SEARCH_SWITCHES))
        or "audio" in (body.get("modalities") or ())
        or any(map((body.get("prompt_cache_options") or {}).get, ("prewarm", "comparison_response_id")))
        or any(tool["type"] not in ("function", "custom", "namespace") for tool in body.get("tools") or ())
    )


def _wants_json(body: Json) -> bool:
    forced = body.get("structured_outputs") or {}
    return (body.get("response_format") or {}).get("type") in JSON_FORMATS or any(
        (body.get("guided_json"), body.get("json_schema"), forced.get("json"), forced.get("json_object"))
    )


def _holds_link(messages: list[Json]) -> bool:
    parts = [
        part for message in messages if type(message.get("content")) is list for part in message["content"]
    ]
    return any(part["type"].endswith("_url") and shapes.is_link(part[part["type"]]) for part in parts)


def _calls_tools(message: Json) -> bool:
    return bool(message.get("tool_calls") or message.get("function_call"))


def has_whole_arguments(function: Json) -> bool:
    arguments = function.get("arguments")
    return not (arguments and isinstance(arguments, str)) or is_json(arguments)


def _is_complete(choice: Json) -> bool:
    message = choice["message"]
    functions = [
        message.get("function_call"),
        *(call.get("function") for call in message.get("tool_calls") or ()),
    ]
    return (
        choice["finish_reason"] in GOOD_ENDINGS
        and not (choice.get("error") or message.get("refusal"))
        and all(map(has_whole_arguments, filter(None, functions)))
        and (_calls_tools(message) or bool(shapes.joined([message.get("content")]).strip()))
    )
