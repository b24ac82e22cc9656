"""From Qdrant's gRPC messages to Edge's objects. What is not understood is refused, never ignored."""

import math
import re
import uuid
from collections.abc import Sequence
from typing import Any

import qdrant_edge as edge
from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet
from grpc import StatusCode

from likewise_store.index.wire import Refusal
from likewise_store.messages import pb

_MAX_LIMIT = 1000


def only(message: Message, *understood: str) -> None:
    extra = [field.name for field, _ in message.ListFields() if field.name not in understood]
    extra += [str(field.field_number) for field in UnknownFieldSet(message)]  # type: ignore[attr-defined]
    if extra:
        raise unsupported(f"{message.DESCRIPTOR.name}.{extra[0]}")


def unsupported(what: str) -> Refusal:
    return Refusal(StatusCode.UNIMPLEMENTED, f"The embedded index does not support {what}")


def invalid(message: str) -> Refusal:
    return Refusal(StatusCode.INVALID_ARGUMENT, message)


def point_id(id: pb.PointId) -> str:
    only(id, "uuid")
    try:
        return str(uuid.UUID(id.uuid))
    except ValueError:
        raise invalid("A point's id must be a UUID") from None


def field_name(name: str) -> str:
    if not re.fullmatch(r"\w{1,64}", name, re.ASCII):
        raise unsupported("payload keys other than plain words")
    return name


def limit(request: pb.QueryPoints | pb.ScrollPoints) -> int:
    wanted = request.limit if request.HasField("limit") else 10
    if not 1 <= wanted <= _MAX_LIMIT:
        raise invalid(f"The limit must be from 1 to {_MAX_LIMIT}")
    return wanted


def with_payload(request: pb.GetPoints | pb.QueryPoints | pb.ScrollPoints, default: bool) -> bool:
    only(request.with_payload, "enable")
    return request.with_payload.enable if request.HasField("with_payload") else default


def dense(vector: pb.Vector | pb.VectorInput, size: int | None) -> list[float]:
    """Checked here because Edge logs a write before it looks at it."""
    only(vector, "dense")
    values = vector.dense.data[:]
    if size is None:
        raise invalid("The collection has no vector of that name")
    if len(values) != size or not math.isfinite(sum(values)):
        raise invalid(f"A vector must be {size} finite numbers")
    return values


def conditions(where: pb.Filter) -> list[Any]:
    only(where, "must")
    return [_condition(condition) for condition in where.must]


def selected(points: pb.PointsSelector) -> list[Any]:
    only(points, "filter")
    if not points.HasField("filter"):
        raise invalid("A delete needs a filter")
    return conditions(points.filter)


def none_of(where: pb.Filter) -> edge.Filter | None:
    only(where, "must_not")
    return edge.Filter(must_not=[_condition(each) for each in where.must_not]) if where.must_not else None


def all_of(must: Sequence[Any]) -> edge.Filter | None:
    return edge.Filter(must=list(must)) if must else None


def _condition(condition: pb.Condition) -> Any:
    only(condition, "field", "has_id")
    if condition.HasField("has_id"):
        return edge.HasIdCondition({point_id(id) for id in condition.has_id.has_id})
    field = condition.field
    if field.HasField("range"):
        only(field, "key", "range")
        only(field.range, "lt", "lte", "gt", "gte")
        bounds = {bound.name: value for bound, value in field.range.ListFields()}
        return edge.FieldCondition(field_name(field.key), range=edge.RangeFloat(**bounds))
    only(field, "key", "match")
    return edge.FieldCondition(field_name(field.key), match=_match(field.match))


def _match(match: pb.Match) -> edge.MatchValue | edge.MatchAny:
    only(match, "keyword", "integer", "keywords")
    if match.HasField("keywords"):
        return edge.MatchAny(match.keywords.strings[:])
    if kind := match.WhichOneof("match_value"):
        return edge.MatchValue(getattr(match, kind))
    raise invalid("A condition needs a match or a range")
