"""The kinds of value in a manifest, each checked alike here and by the Kubernetes API server."""

import re
import unicodedata
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticCustomError

from likewise.regex import compiled

MAX_TAGS = 32
MAX_TAG_LENGTH = 128

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_SPAN = r"([0-9]{1,6})(ms|s|m|h|d)"
_PORT = "[1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5]"
_PATH = "[A-Za-z0-9._~!$&()*+,;=:@/-]|%[0-9A-Fa-f]{2}"
_URL = rf"(?i:https?)://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(:({_PORT}))?(/({_PATH})*)?"
JSON_PATH_STEP = r"""\.([^.\[\]*'" ]+)|\['([^']*)'\]|\[(-?[0-9]{1,6})\]"""

_WRITE_PATH = "write a path to one string, such as $.input.query, $.turns[-1].text or $['user input']"
_NAME_THE_GROUP = "mark the question with a group, as in Q: (?P<question>.+)"
_WRITE_DURATION = "write a duration above zero with its unit, such as 200ms, 90s, 1h30m or 7d"
_WRITE_URL = "write a full URL, such as https://api.openai.com/v1"
_HEADER_TWICE = "a header is given twice, in two letter cases; keep one"
_RETYPE = "retype this without the curly quotes, spaces or unseen characters at its ends"
_CURLY = "“”„‘’"
_BARE_URL = "leave out the user, password, query and fragment: the app sends its own"


def cel(*rules: tuple[str, str]) -> dict[str, Any]:
    """Repeats a validator for the Kubernetes API server, as pairs of a CEL rule and its message."""
    return {"x-kubernetes-validations": [{"rule": rule, "message": message} for rule, message in rules]}


def seconds(duration: str) -> float:
    return sum(int(count) * _UNITS[unit] for count, unit in re.findall(_SPAN, duration))


def _duration(text: str) -> str:
    if not re.fullmatch(f"({_SPAN})+", text) or not seconds(text):
        raise ValueError(_WRITE_DURATION)
    return text


def _base_url(text: str) -> str:
    url = urlsplit(text)
    if url.hostname and ("@" in url.netloc or url.query or url.fragment):
        raise ValueError(_BARE_URL)
    if not re.fullmatch(_URL, text, re.ASCII):
        raise ValueError(_WRITE_URL)
    return text.rstrip("/")


def _as_meant(text: str) -> str:
    """What a word processor puts around a value makes it one that no request has."""
    ends = {unicodedata.category(char) for char in text[:1] + text[-1:]}
    if text.startswith(tuple(_CURLY)) or ends & {"Zs", "Zl", "Zp", "Cc", "Cf"}:
        raise ValueError(_RETYPE)
    return text


def _regex(text: str) -> str:
    if text[0] in _CURLY and text[-1] in _CURLY:
        raise ValueError("use straight quotes; to look for curly ones, put the pattern in (?:...)")
    compiled(text)
    return text


def _json_path(text: str) -> str:
    if not re.fullmatch(rf"\$({JSON_PATH_STEP})+", text):
        raise ValueError(_WRITE_PATH)
    return text


def _names_the_question(text: str) -> str:
    if "question" not in compiled(text).groups:
        raise ValueError(_NAME_THE_GROUP)
    return text


def _each_header_once(headers: object) -> object:
    if isinstance(headers, dict) and len({str(name).lower() for name in headers}) < len(headers):
        raise ValueError(_HEADER_TWICE)
    return headers


Duration = Annotated[
    str,
    Field(
        max_length=32,
        json_schema_extra=cel((f"self.matches('^({_SPAN})+$') && self.matches('[1-9]')", _WRITE_DURATION)),
    ),
    AfterValidator(_duration),
]
BaseUrl = Annotated[
    str,
    Field(
        max_length=2048,
        json_schema_extra=cel(
            (f"self.matches(r'^{_URL}$') && isURL(self)", f"{_WRITE_URL}, and {_BARE_URL}")
        ),
    ),
    AfterValidator(_base_url),
]
_UNSEEN = r"\pZ\p{Cc}\p{Cf}"
_Word = Annotated[
    str,
    Field(json_schema_extra=cel((f"!self.matches(r'^[{_CURLY}{_UNSEEN}]|[{_UNSEEN}]$')", _RETYPE))),
]
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_.-]*$", max_length=128)]
LabelValue = Annotated[_Word, Field(max_length=63), AfterValidator(_as_meant)]
Name = Annotated[str, StringConstraints(pattern=r"^[a-z0-9]([a-z0-9-]*[a-z0-9])?$", max_length=63)]
HeaderName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+$", max_length=128, to_lower=True)]
Tag = Annotated[
    _Word,
    StringConstraints(pattern=r"^[^,\s]([^,]*[^,\s])?$", max_length=MAX_TAG_LENGTH),
    AfterValidator(_as_meant),
]
Tags = Annotated[tuple[Tag, ...], Field(max_length=MAX_TAGS)]
Text = Annotated[_Word, StringConstraints(min_length=1, max_length=253), AfterValidator(_as_meant)]
Language = Annotated[str, StringConstraints(pattern=r"^([a-z]{2}|\*)$", max_length=2)]
JsonPath = Annotated[
    str,
    Field(
        max_length=256, json_schema_extra=cel((f"self.matches(r'''^\\$({JSON_PATH_STEP})+$''')", _WRITE_PATH))
    ),
    AfterValidator(_json_path),
]
Regex = Annotated[str, Field(min_length=1, max_length=1024), AfterValidator(_regex)]
QuestionPattern = Annotated[
    str,
    Field(max_length=1024, json_schema_extra=cel(("self.contains('(?P<question>')", _NAME_THE_GROUP))),
    AfterValidator(_names_the_question),
]
_Value = TypeVar("_Value")
Headers = Annotated[
    dict[HeaderName, _Value],
    Field(
        max_length=16,
        json_schema_extra=cel(
            ("self.all(a, self.exists_one(b, a.lowerAscii() == b.lowerAscii()))", _HEADER_TWICE)
        ),
    ),
    BeforeValidator(_each_header_once),
]


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="forbid",
        frozen=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, data: object) -> object:
        if not isinstance(data, dict):
            return data
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for name in map(str, data):
            if name not in known:
                close = get_close_matches(name.lower(), known, n=1)
                mend = f"did you mean `{close[0]}`?" if close else f"the fields here are {', '.join(known)}"
                raise PydanticCustomError("unknown", "unknown field; {mend}", {"field": name, "mend": mend})
        # As in Kubernetes, a field left empty takes its default.
        return {name: value for name, value in data.items() if value is not None}
