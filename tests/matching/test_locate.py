"""Questions that a policy names."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from likewise.matching.locate import locate
from likewise.matching.template import Split
from likewise.policy import Question


def at(path):
    return Question.model_validate({"jsonPath": path})


@given(st.text(max_size=40), st.booleans(), st.sampled_from([None, 2]))
def test_only_the_named_string_is_cut_out_whatever_it_holds(text, escaped, indent):
    def message(question):
        body = {"copy": f"a{text}", "the turns": [{"q": f"a{text}"}, {"q": question}], "z": f"a{text}"}
        return json.dumps(body, ensure_ascii=escaped, indent=indent)

    found = locate(message(f"a{text}"), at("$['the turns'][-1].q"))
    assert found.question == f"a{text}".strip()
    assert found.before + found.after == message("")


def test_a_question_that_equals_its_key_is_found():
    assert locate('{"why": "why"}', at("$.why")) == Split('{"why": "', "why", '"}')


@pytest.mark.parametrize(
    "text",
    [
        *(
            "Why?",
            "{}",
            "[]",
            '{"q": 4}',
            '{"q": ["Why?"]}',
            '{"q": "Why?"} x',
            '{"q": " "}',
            '{"q": "\\ud800 a"}',
        ),
        *('{"q": "\ud800 a"}', json.dumps({"q": "why " * 200}), '{"q":' * 5000 + "1" + "}" * 5000),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_message_that_does_not_fit_the_path_has_no_question(text):
    assert locate(text, at("$.q")) is None


def test_a_pattern_must_be_found_exactly_once():
    question = Question(pattern=r"Q: (?P<question>.+)|nothing")
    assert locate("Notes\nQ: Why?\nA:", question) == Split("Notes\nQ: ", "Why?", "\nA:")
    assert [locate(text, question) for text in ("Why?", "Q: Why?\nQ: How?", "nothing")] == [None] * 3


def test_a_pattern_that_would_backtrack_without_end_gives_its_verdict():
    question = Question(pattern=r"(?P<question>(\w+\s?)+)\?")
    assert locate("a" * 72, question) is None
    assert locate("密: où est il?", question) == Split("密: ", "où est il", "?")


@pytest.mark.parametrize(
    "fields",
    [
        *({"jsonPath": path} for path in ("q", "$", "$..q", "$.a[*]")),
        *({"pattern": pattern} for pattern in ("Q: (.+)", "(?P<question>")),
        {"jsonPath": "$.q", "pattern": "(?P<question>.+)"},
    ],
)
def test_a_way_that_cannot_name_one_question_is_rejected(fields):
    with pytest.raises(ValidationError):
        Question.model_validate(fields)
