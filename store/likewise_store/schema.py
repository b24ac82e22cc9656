"""How entries lie in a Qdrant collection: its layout, its points and the filters that pick them."""

import math
import struct
from collections.abc import Iterable
from fractions import Fraction

import msgspec

from likewise.entry import FORMAT_VERSION, Entry, Selector
from likewise_store.messages import pb
from likewise_store.values import read_payload, write_payload

VECTOR = "question"
# Times are stored as whole nanoseconds: Qdrant's JSON reader can change the last bit of a float.
_NANOS = 10**9

# Every field that a filter names is indexed, as strict mode demands. Only `context` gets a graph.
_KEYWORD = pb.KeywordIndexParams(enable_hnsw=False)
_LOOKUP = pb.IntegerIndexParams(lookup=True, range=False, enable_hnsw=False)
_RANGE = pb.IntegerIndexParams(lookup=False, range=True, enable_hnsw=False)
_TENANT = pb.KeywordIndexParams(is_tenant=True)
INDEXES = {
    "context": (pb.FieldTypeKeyword, pb.PayloadIndexParams(keyword_index_params=_TENANT)),
    "marks": (pb.FieldTypeKeyword, pb.PayloadIndexParams(keyword_index_params=_KEYWORD)),
    "format": (pb.FieldTypeInteger, pb.PayloadIndexParams(integer_index_params=_LOOKUP)),
    "number": (pb.FieldTypeInteger, pb.PayloadIndexParams(integer_index_params=_RANGE)),
    "created_at": (pb.FieldTypeInteger, pb.PayloadIndexParams(integer_index_params=_RANGE)),
    "expires_at": (pb.FieldTypeInteger, pb.PayloadIndexParams(integer_index_params=_RANGE)),
}


def collection(name: str, dimension: int, replicas: int, shards: int) -> pb.CreateCollection:
    vectors = pb.VectorParamsMap(map={VECTOR: pb.VectorParams(size=dimension, distance=pb.Cosine)})
    return pb.CreateCollection(
        collection_name=name,
        vectors_config=pb.VectorsConfig(params_map=vectors),
        # No search crosses contexts, so each large context gets a graph and the whole gets none.
        hnsw_config=pb.HnswConfigDiff(m=0, payload_m=16),
        on_disk_payload=True,
        replication_factor=replicas,
        shard_number=shards,
    )


def floats(vector: bytes) -> tuple[float, ...]:
    return struct.unpack(f"<{len(vector) // 4}f", vector)


def nanos(seconds: float) -> int:
    return round(Fraction(seconds) * _NANOS)


def write_point(point: pb.PointStruct, entry: Entry, vector: bytes | None) -> None:
    point.id.uuid = entry.id
    # Qdrant requires the map of vectors even when it is empty.
    point.vectors.vectors.SetInParent()
    if vector is not None:
        point.vectors.vectors.vectors[VECTOR].dense.data.extend(floats(vector))
    payload = {
        "format": FORMAT_VERSION,
        "context": entry.context,
        "question": entry.question,
        "reply": entry.reply.decode(),
        "marks": sorted(entry.marks),
        "number": entry.number,
        "created_at": nanos(entry.created_at),
        "expires_at": nanos(entry.expires_at),
    }
    write_payload(point.payload, payload)


def read_point(point: pb.RetrievedPoint | pb.ScoredPoint, now: float) -> Entry | None:
    """None for a point that has expired, is damaged or has another format."""
    fields = read_payload(point.payload)
    if fields.get("format") != FORMAT_VERSION:
        return None
    try:
        fields["id"] = point.id.uuid
        fields["reply"] = str.encode(fields["reply"])
        fields["created_at"] /= _NANOS
        fields["expires_at"] /= _NANOS
        entry = msgspec.convert(fields, Entry)
    except (KeyError, TypeError, msgspec.ValidationError):
        return None
    return entry if entry.expires_at > now else None


def read_vector(point: pb.RetrievedPoint | pb.ScoredPoint) -> list[float]:
    vector = point.vectors.vectors.vectors.get(VECTOR)
    # Older servers fill `data`, and newer ones `dense`.
    return [] if vector is None else (vector.dense.data or vector.data)[:]


def within(key: str, bounds: pb.Range) -> pb.Condition:
    return pb.Condition(field=pb.FieldCondition(key=key, range=bounds))


def matching(key: str, match: pb.Match) -> pb.Condition:
    return pb.Condition(field=pb.FieldCondition(key=key, match=match))


def of_context(context: str) -> pb.Condition:
    return matching("context", pb.Match(keyword=context))


def live(now: float) -> list[pb.Condition]:
    unexpired = within("expires_at", pb.Range(gt=_bound(now * _NANOS)))
    return [matching("format", pb.Match(integer=FORMAT_VERSION)), unexpired]


def expired(now: float) -> pb.Condition:
    return within("expires_at", pb.Range(lte=_bound(now * _NANOS)))


def created_by(time: int) -> pb.Condition:
    return within("created_at", pb.Range(lte=_bound(time)))


def created_within(after: float, until: float) -> pb.Condition:
    return within("created_at", pb.Range(gt=_bound(nanos(after)), lte=until * _NANOS))


def created_before(time: float) -> pb.Condition:
    return within("created_at", pb.Range(lt=math.nextafter(nanos(time), 0)))


def _bound(time: float) -> float:
    """Bounds travel as doubles, which are coarser than a nanosecond. Rounding up errs towards dead."""
    return math.nextafter(time, math.inf)


def selected(selector: Selector) -> list[pb.Condition]:
    return [matching("marks", pb.Match(keywords=pb.RepeatedStrings(strings=group))) for group in selector]


def numbered_below(selector: Selector, number: int) -> list[pb.Condition]:
    return [*selected(selector), within("number", pb.Range(lt=number))]


def among(ids: Iterable[pb.PointId]) -> pb.Condition:
    return pb.Condition(has_id=pb.HasIdCondition(has_id=ids))
