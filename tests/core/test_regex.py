"""A policy's patterns mean what they mean to Python's `re`, or are refused."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from likewise.errors import ConfigError
from likewise.manifest import validate
from likewise.policy import Bypass, Question
from likewise.regex import compiled, search_any

ATOMS = [
    r"a",
    r"é",
    r"I",
    r"k",
    r"ß",
    r"密",
    r"7",
    r"\.",
    r"\n",
    r".",
    r"\w",
    r"\W",
    r"\d",
    r"\D",
    r"\s",
    r"\S",
    r"[^a]",
    r"[a-zé]",
    r"[^\W\d_]",
    r"[\W\d]",
    r"[^\s密]",
    r"[^İ-ſ]",
    r"\U0001F600",
]
atoms = st.sampled_from(ATOMS)
repeats = st.tuples(atoms, st.sampled_from(["", "", "*", "+", "?", "{2}", "{,2}", "+?"])).map("".join)
positions = st.sampled_from([r"\b", r"\B", "^", "$", r"\A", r"\Z"])
sequences = st.lists(repeats | repeats | positions, min_size=1, max_size=3).map("".join)
branches = st.tuples(sequences, st.sampled_from(["", "i", "s", "-i"]), sequences, sequences).map(
    lambda parts: "{}(?{}:{}|{})".format(*parts)
)
flags = st.sampled_from(["", "(?i)", "(?m)", "(?s)", "(?x)", "(?ims)"])
texts = st.text("aAéÉiIıİkK\u212aßẞſ密7٧²_.# w0\n\x1c\xa0\u0301😀", min_size=1, max_size=6)


@settings(max_examples=400)
@given(flags, sequences | branches, st.lists(texts, min_size=8, max_size=8))
@example("", r"\bé\b", ["café", "é!", "密é"])
@example("", "a$", ["a\n", "a\n\n", "a\nb"])
@example("(?m)", "^$", ["a\nb", "a\n\nb", "a\n"])
@example("(?i)", "[^i]", ["İ", "ı", "j"])
@example("(?ai)", r"k|\d|[^\W\d]\s", ["\u212a", "K", "٧", "é ", "a\x0b", "a\x1c"])
@example("(?a)", r"a(?u:\w)", ["aé", "a."])
def test_a_pattern_is_found_where_python_finds_it(flags, source, texts):
    for text in texts:
        assert search_any([flags + source], text) == bool(re.search(flags + source, text)), text


@given(flags, sequences, sequences, st.lists(texts, min_size=8, max_size=8))
@example("", "Q: ", ".+$", ["密😀 Q: né?\n", "Q: a\nQ: b", "Q: \n"])
def test_a_group_stands_where_python_puts_it(flags, before, inside, texts):
    source = f"{flags}({before})(?P<question>.{inside})"
    for text in texts:
        found = [each.span("question") for each in re.finditer(source, text)]
        assert compiled(source).span(text, "question") == (found[0] if len(found) == 1 else None), text


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("(?<=Q: )x", "lookbehind; match that text itself"),
        ("x(?!y)", "negative lookahead"),
        (r"(a)\1", "backreference"),
        ("(a)?(?(1)b|c)", "conditional"),
        ("(?>a)", "atomic"),
        ("a++", "possessive"),
        ("(a{50}){50}", "more than 1000"),
        (r"(?a:\b)", "leave out the flag"),
        ("a$|(?m:b$)", r"write \\Z"),
    ],
)
def test_what_cannot_run_in_linear_time_is_refused_with_the_mend(source, message):
    with pytest.raises(ConfigError, match=rf"patterns\[1\]: .*linear time.*{message}"):
        validate(Bypass, {"patterns": ["fine", source]})
    with pytest.raises(ConfigError, match=f"pattern: .*linear time.*{message}"):
        validate(Question, {"pattern": f"{source}(?P<question>.+)"})
