"""A container's variables, as far as its spec shows them."""

import re
from typing import Any

Json = dict[str, Any]
_REFERENCE = re.compile(r"\$\$|\$\(([^()]+)\)")
_LONGEST = 8192


def listed(parent: Json, key: str) -> list[Any]:
    return parent.get(key) or []


def references(entry: Json) -> list[str]:
    return [name for name in _REFERENCE.findall(entry.get("value") or "") if name]


def escaped(text: str) -> str:
    """Keeps the kubelet from expanding anything in the text."""
    return text.replace("$", "$$")


class Environment:
    def __init__(self, container: Json) -> None:
        self.container = container
        self.name: str = container["name"]

    @property
    def entries(self) -> list[Json]:
        return listed(self.container, "env")

    def entry(self, name: str) -> Json | None:
        """Of two with one name, the later counts."""
        return next((entry for entry in reversed(self.entries) if entry["name"] == name), None)

    def sources(self, name: str) -> list[Json]:
        """The `envFrom` sources that may hold this variable, the strongest last."""
        return [
            each for each in listed(self.container, "envFrom") if name.startswith(each.get("prefix") or "")
        ]

    def may_have(self, name: str) -> bool:
        return bool(self.entry(name) or self.sources(name))

    def literals(self) -> dict[str, str]:
        """The values that follow from the spec alone, with `$(NAME)` expanded."""
        known: dict[str, str] = {}
        for entry in self.entries:
            value, needed = entry.get("value") or "", references(entry)
            shown = not entry.get("valueFrom") and all(name in known for name in needed)
            # References can double a value with each entry.
            if shown and sum(len(known[name]) for name in needed) <= _LONGEST:
                known[entry["name"]] = _REFERENCE.sub(lambda m: known[m[1]] if m[1] else "$", value)
            else:
                known.pop(entry["name"], None)
        return known

    def put(self, name: str, value: str) -> None:
        """An entry keeps its place, because later ones may refer to it."""
        if entry := self.entry(name):
            entry.pop("valueFrom", None)
            entry["value"] = value
        else:
            self.container["env"] = [*self.entries, {"name": name, "value": value}]
