"""What the cache needs to know of an LLM API. Keying, matching and storage never look further."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

import msgspec

Json: TypeAlias = dict[str, Any]

MALFORMED = (ValueError, TypeError, LookupError, AttributeError, RecursionError)
"""What a dialect raises on JSON of the wrong shape. Dialects assume the shape, and callers catch these."""
_OBJECT = msgspec.json.Decoder(Json)


def read_object(body: bytes) -> Json:
    """Refuses a name that is given twice: the provider might answer the value that is not in the key."""
    fields = _OBJECT.decode(body)
    # Each name has a colon, so a dropped one shows in their number. Text may write its own as escapes.
    escaped = body.count(b"\\u003a") + body.count(b"\\u003A") if b"\\u003" in body else 0
    if body.count(b":") + escaped != msgspec.json.encode(fields).count(b":"):
        raise ValueError("a name is given twice")
    return fields


def is_json(text: str) -> bool:
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except MALFORMED:
        return False
    return True


class Call(msgspec.Struct, kw_only=True):
    model: str
    keyed: Json
    """The request without the fields known to leave the answer unchanged."""
    end_users: tuple[str, ...]
    outside_state: bool
    stream: bool
    omits_usage: bool = False
    """The caller expects no `usage`, so the provider need not send any."""
    json_array: bool = False
    """The stream is one JSON array, and not server-sent events."""
    target: tuple[str, str] | None = None
    """The path and query to key by, where several ask for the same answer."""
    continuable: bool = False
    """The provider keeps the prompt under the reply's id, for later requests to build on."""
    temperature: float = 0
    """Zero if the request sets none."""
    token_limit: int | None = None
    wants_json: bool = False
    echoed: Json = {}
    """Fields of the request that a reply repeats."""

    @property
    def content_type(self) -> str:
        return (
            "text/event-stream; charset=utf-8" if self.stream and not self.json_array else "application/json"
        )

    def is_answered_by(self, reply: "Summary", events: int) -> bool:
        """Some servers call a reply complete that was cut off or is broken. `events` are its stream's."""
        # The limit is for each choice, and the count for all together.
        allowed = (self.token_limit or 0) * max(len(reply.answers), 1)
        # Without a count, each event but the closing one is taken for a token.
        if allowed and (reply.usage.output_tokens or events - 1) >= allowed:
            return False
        return reply.complete and (not self.wants_json or all(map(is_json, reply.answers)))


class Turn(msgspec.Struct, kw_only=True):
    system: str
    text: str
    """All that the user said last, for screening."""
    rest: Json | None
    """`Call.keyed` without `text`. None where it is unclear what the question is."""
    literal: bool
    """The request's settings show that the very words matter."""
    continues: bool
    """A conversation comes before it."""
    earlier: str = ""
    """The text of that conversation's first and last turns, one a line."""


class Usage(msgspec.Struct, frozen=True):
    """None is "not reported"."""

    input_tokens: int | None = None
    """With those read from and written to the provider's prefix cache."""
    output_tokens: int | None = None
    """With those spent on reasoning."""
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cache_write_1h_tokens: int | None = None
    """The part of `cache_write_tokens` that is kept for an hour, at a higher price."""


class Summary(msgspec.Struct, kw_only=True):
    complete: bool
    text: str
    answers: Sequence[str] = ()
    """The final text of each choice that calls no tool."""
    calls_tools: bool
    bound_to_wording: bool
    """Holds something, such as signed reasoning, that is valid only after the very same request."""
    usage: Usage
    model: str = ""
    """As the reply names it."""
    id: str = ""
    """Given where the provider may keep the reply under it."""


class Folder(Protocol):
    """A `msgspec.Struct`, so that what it holds can be measured."""

    def add(self, data: bytes) -> Json | None:
        """Takes each event's data, then nothing at the body's end, and gives the reply once it is whole."""


class Dialect(Protocol):
    provider: str
    """OpenTelemetry's `gen_ai.provider.name`."""
    keyed_headers: tuple[str, ...]

    def caches(self, path: str) -> bool: ...

    def read(self, path: str, body: Json) -> Call:
        """`path` ends with the query, if there is one."""

    def turn(self, call: Call) -> Turn: ...

    def prompt_parts(self, call: Call) -> list[tuple[str, str]]:
        """The prompt as labelled texts, in the order in which the provider's prefix cache reads them."""

    def folder(self) -> Folder: ...

    def summarize(self, reply: Json) -> Summary: ...

    def pack(self, reply: Json) -> bytes:
        """The form in which a reply is stored. One that could not be played as a stream is malformed."""

    def replay(self, packed: bytes, call: Call, nonce: str) -> bytes:
        """The body of a hit, as JSON or as a stream. `nonce` makes its id fresh."""
