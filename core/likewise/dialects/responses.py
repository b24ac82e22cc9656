"""OpenAI Responses."""

import msgspec

from likewise.dialects import chat, shapes
from likewise.dialects.base import Call, Json, Summary, Turn
from likewise.dialects.responses_stream import ResponsesFolder, unfold

HARMLESS = chat.HARMLESS - {"store"}
_OUTSIDE = ("previous_response_id", "conversation", "background", "prompt")
_PLAIN_ITEMS = ("message", "reasoning", "function_call", "custom_tool_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
# A reply repeats these, here with its value for a request that leaves them out. They are never stored.
_ECHOED: Json = {
    "tools": [],
    "metadata": {},
    **dict.fromkeys(("instructions", "input", "user", "safety_identifier")),
    **dict.fromkeys(("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention")),
}
# vLLM can spell out the whole prompt in the last two.
_NEVER_STORED = ("error", "prompt", "input_messages")


class Responses(chat.OpenAI):
    def caches(self, path: str) -> bool:
        return path.endswith("/responses")

    def read(self, path: str, body: Json) -> Call:
        keyed = shapes.without(body, HARMLESS | {"input"})
        given = body.get("input") or []
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        keyed["input"] = [shapes.unmarked(item, chat.MARKER) for item in items]
        continuable = body.get("store") is not False
        if continuable:
            # Whoever has the id can fetch it from the provider.
            keyed["metadata"] = body.get("metadata")
        model, stream = shapes.model_and_stream(body)
        return Call(
            model=model,
            keyed=keyed,
            end_users=shapes.end_users(body),
            outside_state=chat.reaches_outside(body) or _refers_outside(body, items),
            stream=stream,
            continuable=continuable,
            # llama.cpp calls a reply "completed" even when this cut it off.
            token_limit=shapes.count(body.get("max_output_tokens")),
            echoed={name: body.get(name) or absent for name, absent in _ECHOED.items()},
        )

    def turn(self, call: Call) -> Turn:
        body = call.keyed
        return shapes.last_turn(
            body,
            "input",
            system=shapes.joined([body.get("instructions"), *shapes.instructions(body["input"])]),
            literal=_format(body).get("type", "text") != "text"
            or any(map(body.get, ("top_logprobs", "moderation")))
            or "message.output_text.logprobs" in (body.get("include") or ()),
        )

    def prompt_parts(self, call: Call) -> list[tuple[str, str]]:
        body = call.keyed
        opening = {
            "tools": body.get("tools"),
            "response format": _format(body).get("schema"),
            "system prompt": body.get("instructions"),
        }
        return shapes.labelled(opening, body["input"])

    def folder(self) -> ResponsesFolder:
        return ResponsesFolder()

    def summarize(self, reply: Json) -> Summary:
        items = reply["output"]
        contents = [item["content"] for item in items if item["type"] == "message"]
        text, calls_tools = shapes.joined(contents), any(item["type"].endswith("_call") for item in items)
        return Summary(
            complete=reply["status"] == "completed"
            and not any(map(reply.get, _NEVER_STORED))
            and all(item.get("status") in (None, "completed") for item in items)
            and all(part["type"] != "refusal" for content in contents for part in content)
            and (calls_tools or bool(text.strip())),
            text=text,
            calls_tools=calls_tools,
            bound_to_wording=shapes.is_signed(items) or any(i["type"] not in _PLAIN_ITEMS for i in items),
            usage=chat.read_usage(reply.get("usage") or {}, "input_tokens", "output_tokens"),
            model=str(reply.get("model") or ""),
        )

    def pack(self, reply: Json) -> bytes:
        kept = {name: None if name in _ECHOED else value for name, value in reply.items()}
        if "schema" in _format(reply):
            kept["text"] = {**reply["text"], "format": None}
        return msgspec.json.encode(kept)

    def replay(self, packed: bytes, call: Call, nonce: str) -> bytes:
        reply = msgspec.json.decode(packed)
        reply.update({name: value for name, value in call.echoed.items() if name in reply})
        if "schema" in _format(call.keyed) and reply.get("text"):
            reply["text"]["format"] = _format(call.keyed)
        # The provider could not continue from an id that it did not make.
        if not call.continuable:
            reply["id"] = f"resp_{nonce}"
        return unfold(reply) if call.stream else msgspec.json.encode(reply)


def _format(fields: Json) -> Json:
    return (fields.get("text") or {}).get("format") or {}


def _refers_outside(body: Json, items: list[Json]) -> bool:
    lists = [item.get(name) for item in items for name in ("content", "output")]
    parts = [part for each in lists if isinstance(each, list) for part in each]
    kinds = [item.get("type") or ("message" if "role" in item else "item_reference") for item in items]
    return (
        any(map(body.get, _OUTSIDE))
        or any(kind not in _PLAIN_ITEMS + _RESULTS for kind in kinds)
        or any(shapes.is_link(part.get(name)) for part in parts for name in part if name.endswith("_url"))
    )
