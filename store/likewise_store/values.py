"""Between Python values and the JSON-like `Value` of Qdrant's gRPC API."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from google.protobuf.internal.containers import MessageMap
    from qdrant_client.grpc import Value

_FIELDS = {str: "string_value", int: "integer_value", float: "double_value", bool: "bool_value"}


def read_payload(payload: Mapping[str, Value]) -> dict[str, Any]:
    return {key: _read(payload[key]) for key in payload}


def write_payload(target: MessageMap[str, Value], payload: Mapping[str, Any]) -> None:
    """Fills `target` in place: building a message and handing it over would copy a large reply twice."""
    for key, value in payload.items():
        _write(target[key], value)


def _read(value: Value) -> Any:
    match value.WhichOneof("kind"):
        case "list_value":
            return [_read(item) for item in value.list_value.values]
        case "struct_value":
            return read_payload(value.struct_value.fields)
        case "null_value" | None:
            return None
        case kind:
            return getattr(value, kind)


def _write(target: Value, value: Any) -> None:
    if field := _FIELDS.get(type(value)):
        setattr(target, field, value)
    elif isinstance(value, list):
        target.list_value.SetInParent()
        for item in value:
            _write(target.list_value.values.add(), item)
    elif isinstance(value, dict):
        target.struct_value.SetInParent()
        write_payload(target.struct_value.fields, value)
    else:
        target.null_value = "NULL_VALUE"  # type: ignore[assignment]
