import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from likewise.matching.template import MAX_QUESTION_BYTES, split

QUESTION = "How do I lock the vent?"
PASSAGES = "The vents of the greenhouse open at dawn and close at dusk. " * 200
LAYOUTS = [
    "%s",
    f"{PASSAGES}%s",
    f"{PASSAGES}\n\n%s",
    f"{PASSAGES}\r\n\r\n%s\r\n",
    f"%s\n\n{PASSAGES}",
    f"{PASSAGES}\n%s\nAnswer in a friendly way.",
    f"Context: {PASSAGES}\nQuestion: %s\nAnswer:",
    f"Context: {PASSAGES}\r\nQuestion: %s\r\nHelpful Answer:",
    f"Context: {PASSAGES} Question: %s Answer:",
    f"Question: %s\n\nContext: {PASSAGES}",
    f"---\n{PASSAGES}\n---\nAnswer the query.\nQuery: %s\nAnswer: ",
    f"## Context\n{PASSAGES}\n\n## Question\n%s\n\n## Answer",
    f"{PASSAGES}\n**User question:** %s",
    "Q: Is it warm?\nA: Yes.\nQ: Is it dry?\nA: No.\n\n%s",
    f"<docs>{PASSAGES}</docs>\n<question>\n  %s\n</question>",
    f"{PASSAGES}\n问题：%s",
    json.dumps({"context": PASSAGES, "question": "%s", "locale": "en"}),
    json.dumps({"query": "%s", "passages": [PASSAGES]}, indent=2),
]


@pytest.mark.parametrize("layout", LAYOUTS, ids=range(len(LAYOUTS)))
def test_the_question_is_found_in_the_common_layouts(layout):
    found = split(layout % QUESTION)
    assert (found.before, found.question, found.after) == layout.replace("%s", QUESTION).partition(QUESTION)


@pytest.mark.parametrize("text", [f"  {QUESTION}\n", f"Hi,\n\n{QUESTION}\nThanks!", f"Question: {QUESTION}"])
def test_spaces_and_courtesies_are_no_template(text):
    assert split(text).question == text


@pytest.mark.parametrize(
    "text",
    [
        "",
        " \n ",
        "???",
        "word " * 500,
        "字" * 400,
        json.dumps({"targetLanguage": "zh", "segments": [{"text": QUESTION}]}),
        json.dumps({"question": QUESTION, "query": "Why?"}),
        json.dumps({"question": "怎么修改密码？"}),
        f"Review this.\n```\n# {QUESTION}\n```",
    ],
    ids=range(9),
)
def test_there_is_no_split_without_one_clear_question(text):
    assert split(text) is None


PIECES = ["Question: ", "Q:", "\n", "\r\n", " ", "?", ". ", "<query>", "</query>", '{"q":"', '"}', "\ud800"]


@given(
    st.lists(st.sampled_from([*PIECES, QUESTION, PASSAGES]) | st.text(max_size=9), max_size=12).map("".join)
)
def test_no_character_is_left_out_and_no_question_is_too_long(text):
    if found := split(text):
        assert found.before + found.question + found.after == text
        assert 0 < len(found.question) <= MAX_QUESTION_BYTES
