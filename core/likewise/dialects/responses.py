"""OpenAI Responses."""

import msgspec

from likewise.dialects import chat, replies, shapes
from likewise.dialects.base import Call, Json, Summary, Turn
from likewise.dialects.responses_stream import ResponsesFolder, unfold

HARMLESS = chat.HARMLESS - {"store"}
_OUTSIDE = ("previous_response_id", "conversation", "background", "prompt")
_PLAIN_ITEMS = ("message", "reasoning", "function_call", "custom_tool_call")
_SELF_CONTAINED = (*_PLAIN_ITEMS, "function_call_output", "custom_tool_call_output")
# A reply repeats these, here with its value for a request that leaves them out. They are never stored.
_ECHOED: Json = {
    "tools": [],
    "metadata": {},
    **dict.fromkeys(("instructions", "input", "user", "safety_identifier")),
    **dict.fromkeys(("prompt_cache_key", "prompt_cache_options", "prompt_cache_retention")),
}
_VARYING = (*_ECHOED, "text")
# vLLM can spell out the whole prompt in the last two.
_NEVER_STORED = ("error", "prompt", "input_messages")


class Responses(chat.OpenAI):
    def caches(self, path: str) -> bool:
        return path.endswith("/responses")

    def read(self, path: str, body: Json) -> Call:
        keyed = shapes.without(body, HARMLESS)
        keyed.pop("input", None)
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
            outside_state=chat.reaches_outside(model, body) or _refers_outside(body, items),
            stream=stream,
            continuable=continuable,
            temperature=shapes.temperature(body),
            token_limit=replies.count(body.get("max_output_tokens")),
            wants_json=_format(body).get("type") in chat.JSON_FORMATS,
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
            and all(map(chat.has_whole_arguments, items))
            and all(part["type"] != "refusal" for content in contents for part in content)
            and (calls_tools or bool(text.strip())),
            text=text,
            answers=[] if calls_tools else ["".join(shapes.texts(each)) for each in contents[-1:]],
            calls_tools=calls_tools,
            bound_to_wording=replies.is_signed(items) or any(i["type"] not in _PLAIN_ITEMS for i in items),
            usage=chat.read_usage(reply.get("usage") or {}, "input_tokens", "output_tokens"),
            model=str(reply.get("model") or ""),
            id=str(reply.get("id")),
        )

    def pack(self, reply: Json) -> bytes:
        kept = {name: None if name in _ECHOED else value for name, value in reply.items()}
        if "schema" in _format(reply):
            kept["text"] = {**reply["text"], "format": None}
        unfold(kept)
        return msgspec.json.encode(kept)

    def replay(self, packed: bytes, call: Call, nonce: str) -> bytes:
        form = replies.form(packed, unfold if call.stream else msgspec.json.encode, _VARYING)
        fields = {name: call.echoed.get(name, stored) for name, stored in form.stored.items()}
        if "schema" in _format(call.keyed) and (text := fields.get("text")):
            fields["text"] = {**text, "format": _format(call.keyed)}
        # The provider could not continue from an id that it did not make.
        if not call.continuable:
            fields["id"] = f"resp_{nonce}"
        return form.filled(fields)


def _format(fields: Json) -> Json:
    return (fields.get("text") or {}).get("format") or {}


def _refers_outside(body: Json, items: list[Json]) -> bool:
    for item in items:
        if (item.get("type") or ("message" if "role" in item else "item_reference")) not in _SELF_CONTAINED:
            return True
        for parts in (item.get("content"), item.get("output")):
            if type(parts) is list and any(map(_is_link, parts)):
                return True
    return any(map(body.get, _OUTSIDE))


def _is_link(part: Json) -> bool:
    return any(shapes.is_link(value) for name, value in part.items() if name.endswith("_url"))
