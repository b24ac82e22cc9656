"""Writes the pages that follow from the code: `python docs/generate.py`. A test keeps them current."""

import json
from pathlib import Path

from likewise.policy import Spec
from likewise.reasons import Reason

NOTE = "<!-- Written by docs/generate.py; edit the code that it reads. -->"
BOUNDS = {"minimum": "≥ {}", "exclusiveMinimum": "> {}", "maximum": "≤ {}", "maxItems": "at most {}"}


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


def pages():
    schema = Spec.model_json_schema()
    yield (
        "policy.md",
        [
            "# Policy reference",
            NOTE,
            "",
            "The fields under `spec` of a `SemanticCachePolicy` ([example](../examples/policy.yaml)).",
            "An unknown field is an error. Durations take `ms`, `s`, `m`, `h` and `d`, as in `1h30m`.",
            "",
            "| Field | Type | Default | Meaning |",
            "|---|---|---|---|",
            *_rows(schema, schema["$defs"], ""),
        ],
    )
    yield (
        "reasons.md",
        [
            "# Reasons",
            NOTE,
            "",
            "Each request has one: the `detail` in its `Cache-Status`, and the `reason` label in metrics.",
            "",
            "| Reason | Outcome | Meaning |",
            "|---|---|---|",
            *(
                f"| `{reason}` | {'hit' if reason.is_hit else 'miss'} | {reason.sentence} |"
                for reason in Reason
            ),
        ],
    )


if __name__ == "__main__":
    for name, lines in pages():
        Path(__file__).with_name(name).write_text("\n".join(lines) + "\n")
