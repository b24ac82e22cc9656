"""Writes what follows from the code: `python docs/generate.py`. A test keeps it current."""

import json
from pathlib import Path

from likewise.policy import Spec
from likewise.reasons import Reason

DOCS = Path(__file__).parent
BEGIN = "<!-- Written by docs/generate.py; edit the code that it reads. -->"
END = "<!-- End of the written part. -->"
BOUNDS = {"minimum": "≥ {}", "exclusiveMinimum": "> {}", "maximum": "≤ {}", "maxItems": "at most {}"}
SCREENED = "[What is never cached](matching.md#what-is-never-cached)"
# Every reason of a miss needs a line, so that a new one is not left without.
REMEDIES = {
    "route": "Nothing. [These routes](api.md#routes) are cached",
    "browser": "Call from a server",
    "disabled": "Set `mode: Serve`",
    "no-policy": "Check that the policy is `Ready` and [the pod reaches the operator]"
    "(#meshes-and-network-policies). After a new install or an edit of `upstreams`, restart the app",
    "too-large": "See the [limits](api.md#limits)",
    "malformed": "Send JSON, plain or as gzip, deflate or zstd, and check the upstream's `api`",
    "overloaded": "Run more replicas of the app",
    "tenant-missing": "Set the header or the pod label that `tenant.key` names",
    "tenant-unknown": "Add it",
    "no-collection": "Raise `operator.maxCollections`",
    "vary-missing": "Send it",
    "bad-tags": "See the [limits](api.md#limits)",
    "settling": "The policy's `Holding` condition says until when",
    "outside-state": "Nothing. [These requests](api.md#what-must-match) count",
    "temperature": "Normal. `bypass.temperatureAbove` sets the limit",
    "time-sensitive": f"{SCREENED}; `bypass.timeSensitive` turns it off",
    "random": f"{SCREENED}. To reuse such an answer, store it in the app",
    "personal-data": f"{SCREENED}; `bypass.personalData` turns it off",
    "secret": f"{SCREENED}; it cannot be turned off",
    "pattern": "Narrow the pattern",
    "no-cache": "Look for the app's `Cache-Control` header",
    "credential": "Check the key. Hits resume once the provider accepts it",
    "shadow": "Set `mode: Serve` when the [measured errors](errors.md#shadow) allow",
    "audit": "Nothing. `match.auditRate` sets the share",
    "over-budget": "`likewise report` names the pool, which [resumes by itself]"
    "(errors.md#pools-and-the-error-budget)",
    "embedder-down": "Check its pods. If they are busy, [add some](#the-embedder) or raise `lookupTimeout`",
    "verifier-down": "Check [the judge and its key, or the model's name](verifiers.md)",
    "index-down": "Check Qdrant's pods, memory and disk, and that the pod reaches port 6334",
    "internal-error": "Report it, with the sidecar's log",
    "exact-only": "For Responses, [send `store: false`](api.md#responses-and-store)",
    "no-question": "[Name the question](verifiers.md#naming-the-question), if there is one",
    "literal-task": "`likewise explain A B --system PROMPT --answer TEXT` shows how sure that is",
    "personal-answer": "Normal. Fewer answers are personal if the system prompt asks for none to be",
    "no-candidate": "Normal in a cold cache. If it lasts, look for [what differs](api.md#what-must-match) "
    "between requests: a date in the system prompt, the end user, a rotating key",
    "guard": "Normal. `likewise explain A B` shows the difference",
    "language": "[Name a verifier](verifiers.md#another-verifier-for-a-language)",
    "not-entailed": "Normal. [`likewise eval`](eval.md) shows what a lower `match.minEntailment` would cost",
    "unsure": "Normal while it [learns](errors.md#learned)",
}


def _rows(schema, definitions, prefix):
    def resolve(field):
        field = {**field, **next(iter(field.get("anyOf", ())), {})}
        return {**definitions[field["$ref"].rpartition("/")[2]], **field} if "$ref" in field else field

    for name, field in schema["properties"].items():
        field = resolve(field)
        item = resolve(field["items"]) if "items" in field else field
        kind = " or ".join(f"`{word}`" for word in item.get("enum", ())) or item["type"]
        bounds = [text.format(field[key]) for key, text in BOUNDS.items() if key in field]
        kind = ", ".join([kind if item is field else f"list of {kind}", *bounds])
        default = field.get("default")
        shown = f"`{json.dumps(default).strip(chr(34))}`" if isinstance(default, str | int | float) else ""
        shown = "required" if name in schema.get("required", ()) else shown
        yield f"| `{prefix}{name}` | {kind} | {shown} | {field['description']} |"
        if "properties" in item and prefix + name != "rules[].match":
            yield from _rows(item, definitions, f"{prefix}{name}{'' if item is field else '[]'}.")


def _fields():
    schema = Spec.model_json_schema()
    yield "| Field | Type | Default | Meaning |\n|---|---|---|---|"
    yield from _rows(schema, schema["$defs"], "")


def _reasons():
    yield "| Reason | Meaning | What to do |\n|---|---|---|"
    for reason in Reason:
        remedy = "Nothing: a hit" if reason.is_hit else REMEDIES[reason]
        yield f"| `{reason}` | {reason.sentence} | {remedy} |"


TABLES = {"policy.md": _fields, "operations.md": _reasons}


def current(name):
    """The page, with its table written anew."""
    before, rest = (DOCS / name).read_text().split(BEGIN)
    return "\n".join([before + BEGIN, "", *TABLES[name](), "", END + rest.split(END)[1]])


if __name__ == "__main__":
    for name in TABLES:
        (DOCS / name).write_text(current(name))
