"""A policy's regular expressions: written as for Python's `re`, and run by RE2 in linear time.

RE2's `\\w`, `\\d`, `\\s` and `\\b` know only ASCII. So each character of a text is padded on both sides with
an ASCII one of its category, and each class of the pattern becomes a test of those three.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from re import _parser  # type: ignore[attr-defined]
from typing import Any

import re2

_MEMORY_BYTES = 2 * 1024 * 1024
_SLICE = 8192
_DIGIT, _WORD, _SPACE, _NEWLINE, _OTHER = _PADS = "0w \n#"
_CATEGORIES = {"DIGIT": {_DIGIT}, "WORD": {_DIGIT, _WORD}, "SPACE": {_SPACE, _NEWLINE}}
_UNSUPPORTED = {
    "ASSERT": "a lookahead or lookbehind; match that text itself",
    "ASSERT_NOT": "a negative lookahead or lookbehind; list what may stand there",
    "GROUPREF": "a backreference; repeat the group's pattern",
    "GROUPREF_EXISTS": "a conditional group; write alternatives with |",
    "ATOMIC_GROUP": "an atomic group; write (?:...)",
    "POSSESSIVE_REPEAT": "a possessive repeat; leave out its last +",
}


class Regex:
    def __init__(self, source: str) -> None:
        """Raises ValueError with what to change."""
        self._dollars: set[bool] = set()
        try:
            self.groups = re.compile(source).groupindex
            tree = _parser.parse(source)
            translated = self._sequence(tree, tree.state.flags)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"write a valid regular expression ({error})") from error
        if len(self._dollars) > 1:
            raise _refusal("$ both with and without the m flag; write \\Z for the end of the text")
        self.multiline = True in self._dollars
        options = re2.Options()
        options.dot_nl, options.log_errors, options.max_mem = True, False, _MEMORY_BYTES
        try:
            self._compiled = re2.compile(f"(?m)(?:...)*?(?:{translated})".encode(), options)
        except re2.error as error:
            raise _refusal("counts that come to more than 1000, or too many of them; write + or *") from error

    def span(self, text: str, group: str) -> tuple[int, int] | None:
        """Where the group stands, if the pattern is found exactly once."""
        padded = _padded(text, self.multiline)
        match = self._compiled.match(padded)
        if not match or self._compiled.match(padded, match.end()):
            return None
        start, end = match.span(self.groups[group])
        return None if start < 0 else (len(padded[:start].decode()) // 3, len(padded[:end].decode()) // 3)

    def _sequence(self, nodes: Iterable[tuple[Any, Any]], flags: int) -> str:
        return "".join([self._node(str(kind), value, flags) for kind, value in nodes])

    def _node(self, kind: str, value: Any, flags: int) -> str:
        match kind:
            case "LITERAL" | "NOT_LITERAL":
                return _class((("LITERAL", value),), kind == "NOT_LITERAL", flags)
            case "ANY":
                return "..." if flags & re.DOTALL else r".[^\n]."
            case "IN":
                members = tuple((str(name), member) for name, member in value if str(name) != "NEGATE")
                return _class(members, len(members) < len(value), flags)
            case "AT":
                return self._position(str(value), flags)
            case "BRANCH":
                return f"(?:{'|'.join([self._sequence(each, flags) for each in value[1]])})"
            case "SUBPATTERN":
                number, added, removed, nodes = value
                outer = flags & ~re.ASCII if added & re.UNICODE else flags
                return f"({'' if number else '?:'}{self._sequence(nodes, (outer | added) & ~removed)})"
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, nodes = value
                counts = f"{{{least},{'' if most == _parser.MAXREPEAT else most}}}"
                return f"(?:{self._sequence(nodes, flags)}){counts}{'?' if kind == 'MIN_REPEAT' else ''}"
        raise _refusal(_UNSUPPORTED.get(kind, _UNSUPPORTED["ASSERT_NOT"]))

    def _position(self, name: str, flags: int) -> str:
        if name == "AT_END":
            self._dollars.add(bool(flags & re.MULTILINE))
            return "$"
        if name == "AT_BEGINNING":
            return "^" if flags & re.MULTILINE else r"\A"
        if name.endswith("BOUNDARY") and flags & re.ASCII:
            raise _refusal("\\b or \\B under the a flag; leave out the flag")
        return {"AT_BEGINNING_STRING": r"\A", "AT_END_STRING": r"\z", "AT_BOUNDARY": r"\b"}.get(name, r"\B")


compiled = lru_cache(maxsize=256)(Regex)


def search_any(sources: Iterable[str], text: str) -> bool:
    padded = cache(lambda multiline: _padded(text, multiline))
    return any(each._compiled.match(padded(each.multiline)) for each in map(compiled, sources))


def _refusal(what: str) -> ValueError:
    return ValueError(f"a pattern must run in linear time, so it cannot hold {what}")


@lru_cache(maxsize=1024)
def _class(members: tuple[tuple[str, Any], ...], negated: bool, flags: int) -> str:
    pads: set[str] = set()
    ranges, named = [], ""
    for kind, value in members:
        if kind != "CATEGORY":
            ranges.append(value if kind == "RANGE" else (value, value))
            continue
        inverse, _, name = str(value).removeprefix("CATEGORY_").rpartition("_")
        if flags & re.ASCII:
            named += f"[:{'^' if inverse else ''}{name.lower()}:]"
        else:
            pads |= set(_PADS) - _CATEGORIES[name] if inverse else _CATEGORIES[name]
    if ranges and flags & re.IGNORECASE:
        # Python's idea of case is wider than RE2's, as with the Turkish i.
        written = "".join([f"\\U{low:08x}-\\U{high:08x}" for low, high in ranges])
        others = map(ord, re.findall(f"[{written}]", _cased(), flags & (re.IGNORECASE | re.ASCII)))
        ranges += [(code, code) for code in others]
    listed = named + "".join([f"\\x{{{low:x}}}-\\x{{{high:x}}}" for low, high in ranges])
    by_pad = "".join(sorted(pads))
    if negated:
        return "".join([f"[^{each}]" if each else "." for each in (by_pad, listed)]) + "."
    return f"(?:{'|'.join(filter(None, (by_pad and f'[{by_pad}].', listed and f'.[{listed}]')))})."


@cache
def _cased() -> str:
    blocks = ("".join(map(chr, range(start, start + 256))) for start in range(0, 0x20000, 256))
    return "".join([block for block in blocks if block.lower() != block.upper()])


class _Padding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        char = chr(code)
        word = _DIGIT if char.isdecimal() else _WORD if char.isalnum() or char == "_" else None
        pad = word or (_SPACE if char.isspace() else _OTHER)
        padded = pad + char + pad
        if len(self) < _SLICE:
            self[code] = padded
        return padded


def _padded(text: str, multiline: bool) -> bytes:
    """`$` sees a newline by its left pad. Without the m flag, it must see only one that ends the text."""
    padding = _Padding({ord("\n"): "\n\n\n" if multiline else " \n\n"})
    body = text.removesuffix("\n")
    # In slices, so that other threads get their turn.
    pieces = [
        body[at : at + _SLICE].translate(padding).encode(errors="replace")
        for at in range(0, len(body), _SLICE)
    ]
    return b"".join([*pieces, b"\n\n\n" * (len(text) - len(body))])
