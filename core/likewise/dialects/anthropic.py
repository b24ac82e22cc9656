"""Anthropic Messages."""

from typing import Any

from likewise.dialects import replies, shapes
from likewise.dialects.anthropic_stream import GOOD_ENDINGS, AnthropicFolder, unfold
from likewise.dialects.base import Call, Json, Summary, Turn, Usage

MARKER = "cache_control"
HARMLESS = frozenset({"stream", "metadata", "service_tier", MARKER})
_OUTSIDE = {"container", "mcp_servers", "thread", "diagnostics", "resumption", "fallback_credit_token"}


class Anthropic:
    provider = "anthropic"
    keyed_headers: tuple[str, ...] = ("anthropic-version", "anthropic-beta")

    def caches(self, path: str) -> bool:
        return path.endswith("/messages")

    def read(self, path: str, body: Json) -> Call:
        keyed = shapes.without(body, HARMLESS)
        for name in ("tools", "system", "messages"):
            if isinstance(body.get(name), list):
                keyed[name] = [shapes.unmarked(each, MARKER) for each in body[name]]
        model, stream = shapes.model_and_stream(body)
        return Call(
            model=model,
            keyed=keyed,
            end_users=shapes.end_users(body),
            outside_state=_reaches_outside(body["messages"])
            or any(body[name] not in (None, []) for name in body.keys() & _OUTSIDE)
            # Such a request only warms the provider's cache.
            or body.get("max_tokens") == 0
            or any(map(_is_servers, body.get("tools") or ())),
            stream=stream,
            temperature=shapes.temperature(body),
            token_limit=replies.count(body.get("max_tokens")),
            wants_json=bool(body.get("output_format") or (body.get("output_config") or {}).get("format")),
        )

    def turn(self, call: Call) -> Turn:
        body = call.keyed
        return shapes.last_turn(
            body,
            "messages",
            system=shapes.joined([body.get("system"), *shapes.instructions(body["messages"])]),
            literal=call.wants_json,
        )

    def prompt_parts(self, call: Call) -> list[tuple[str, str]]:
        body = call.keyed
        return shapes.labelled(
            {"tools": body.get("tools"), "system prompt": body.get("system")}, body["messages"]
        )

    def folder(self) -> AnthropicFolder:
        return AnthropicFolder()

    def summarize(self, reply: Json) -> Summary:
        kinds = {block["type"] for block in reply["content"]}
        text, calls_tools = "".join(shapes.texts(reply["content"])), "tool_use" in kinds
        return Summary(
            complete=reply["stop_reason"] in GOOD_ENDINGS
            and not any(map(reply.get, ("error", "container", "incomplete_content")))
            and (calls_tools or bool(text.strip())),
            text=text,
            answers=[] if calls_tools else [text],
            calls_tools=calls_tools,
            bound_to_wording=bool(kinds - {"text", "tool_use"}) or replies.is_signed(reply["content"]),
            usage=_usage(reply.get("usage") or {}),
            model=str(reply.get("model") or ""),
        )

    def pack(self, reply: Json) -> bytes:
        unfold(reply)
        return replies.pack(reply, "id")

    def replay(self, packed: bytes, call: Call, nonce: str) -> bytes:
        if not call.stream:
            return replies.identified(packed, b"id", f"msg_{nonce}")
        return replies.form(packed, unfold, ()).filled({"id": f"msg_{nonce}"})


def _is_servers(tool: Json) -> bool:
    return tool.get("type") not in (None, "custom")


def _reaches_outside(content: Any) -> bool:
    """By a link, or by a server tool that is added in the middle of the conversation."""
    for block in content if type(content) is list else ():
        inner, source = block.get("tool_changes") or block.get("content"), block.get("source")
        if block.get("type") == "tool_addition":
            tool = block["tool"]
            if tool["type"] != "tool_reference" and _is_servers(tool.get("definition") or tool):
                return True
        if type(source) is dict and (source.get("type") == "url" or _reaches_outside(source.get("content"))):
            return True
        if type(inner) is list and _reaches_outside(inner):
            return True
    return False


def _usage(usage: Json) -> Usage:
    read, written = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
    return Usage(
        replies.total(usage.get("input_tokens"), read, written),
        replies.count(usage.get("output_tokens")),
        replies.count(read),
        replies.count(written),
        replies.count((usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens")),
    )
