"""What is decided without a model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from likewise.matching.exchange import Ask, exchange_text, final_answer
from likewise.matching.guards import objection
from likewise.matching.retyping import is_retyped
from likewise.matching.template import Split
from likewise.matching.traces import trace


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("How do I pay?", "HOW DO I PAY!!!"),
        ("What's my limit?", "Hi team, what’s my  limit? Thanks in advance!"),
        ("What is 17*23?", "what is １７*23"),
        ("How do I pay?", "How do I pay, please?"),
        ("怎么申请退款？", "你好，怎么申请退款？谢谢"),
        ("Wie kündige ich meinen Vertrag?", "Hallo, wie kündige ich meinen vertrag? Danke"),
        ("¿Cómo renuevo mi pasaporte?", "hola, cómo renuevo mi pasaporte"),
        ("Comment payer ?", "comment payer"),
        ("Hoe zeg ik op?", "hoe zeg ik op"),
    ],
)
def test_case_width_spacing_final_punctuation_and_courtesies_make_no_other_question(a, b):
    assert is_retyped(a, b) and is_retyped(b, a)
    assert objection(a, b) is None


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Who can donate blood to AB patients?", "Who can donate blood to AB- patients?"),
        ("Who was in the cast of Cheers?", "Who was in the cast of LOL?"),
        ("What is the definition of TIA?", "What is the definition of THX?"),
        ("how do i clean my tumblr", "how do i clean my tumbler"),
        ("x\0y", "x\0z"),
        ("Who sang Thank You?", "Who sang?"),
        ("Hello Kitty prices", "Kitty prices"),
        ("How do I get a receipt?", "how do i get a reciept"),
        ("Where does the trial start?", "Where does the trail start?"),
        ("What is 5!", "What is 5"),
        ("What is n!?", "What is n?"),
        ("What does this do: git add .", "What does this do: git add"),
        ("Let's eat, Grandma", "Let's eat Grandma"),
        ("What is x² for 3?", "What is x2 for 3?"),
        ("What does 🙂 mean?", "What does mean?"),
        ("Is this polite? I need help", "Is this polite? Let me know"),
        ("¿Dónde está el papa?", "¿Dónde está el papá?"),
        ("Sure?", "Sure."),
        ("Hello!", "Thanks!"),
    ],
)
def test_any_other_difference_is_left_for_the_verifier_to_see(a, b):
    assert not is_retyped(a, b) and not is_retyped(b, a)


@pytest.mark.parametrize(
    ("a", "b", "found"),
    [
        ("What is the rate for 6 months?", "How much is it for 9 months?", "numbers"),
        ("What is 1.5 cubed?", "What is 15 cubed?", "numbers"),
        ("What is 12 divided by 4?", "What is 4 divided by 12?", "numbers"),
        ("كم سعر ٣ تذاكر؟", "كم سعر 4 تذاكر؟", "numbers"),
        ("What is (2+3)*4?", "What is 2+3*4?", "code"),
        ("Convert 12 to binary.", "Convert -12 to binary.", "symbols"),
        ("Who can give blood to AB patients?", "Which donors suit AB- patients?", "symbols"),
        ("How do I sort in C?", "sorting in C++", "symbols"),
        ("How do I re-sign my contract?", "How do I resign my contract?", "symbols"),
        ("Is $50 enough?", "Will €50 do?", "symbols"),
        ("How do I reply to 😀", "How do I reply to 😡", "symbols"),
        ("What does git branch -d do?", "What does git branch -D do?", "code"),
        ("Does x=5 work in bash?", "Does x = 5 work in bash?", "code"),
        ("x\0y", "x\0z", "code"),
        ("What is the slope of x²?", "slope of x2", "symbols"),
        ('What does "Hi there" match?', 'What does "hi there" match?', "quotations"),
        ('How long is "a  b"?', 'How long is "a b"?', "quotations"),
        ("How long is 100 Mb to load?", "What does 100 MB take to load?", "capitals"),
        ("Do you ship to us?", "Do you ship to US?", "capitals"),
        ("what does march mean", "what does March mean", "capitals"),
        ("is CO toxic?", "Is Co toxic?", "capitals"),
        ("What is 5 m in base units?", "What is 5 M in base units?", "capitals"),
        ("what does %m mean in strftime", "What does %M mean in strftime?", "code"),
        ("Is 1.250 mg safe?", "Can I take 1250 mg?", "numbers"),
        ("What is sodium sulfate?", "Define sodium sulfite.", "look-alike"),
        ("What does hydroxyzine treat?", "uses of hydralazine", "look-alike"),
        (
            "Ann has 14 pears in her basket and she gives 5 of them to her brother. How many has she left?",
            "Ann has 14 pears in her basket after she gave 5 of them to her brother. How many had she?",
            "word problem",
        ),
    ],
)
def test_a_difference_that_models_overlook_is_vetoed(a, b, found):
    assert found in objection(a, b) and found in objection(b, a)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Is there a fee for two bags?", "Do you charge for 2 bags?"),
        ("Can I send 1,000 euros?", "is a transfer of 1000 euros allowed"),
        ("Is it open at 8:00?", "open at 8?"),
        ("How do I pay?", "I've tried 3 times. How do I pay?"),
        ("What is 17 * 23?", "work out 17*23"),
        ("Is the Wi-Fi free?", "is the wifi free"),
        ("Who wrote Emma?", 'Who is the author of "Emma"?'),
        ("¿Cuándo puedo pagar?", "cuando se puede pagar"),
        ("How do I export a PDF?", "How can I save it as pdf?"),
    ],
)
def test_the_guards_leave_a_rewording_to_the_verifier(a, b):
    assert objection(a, b) is None


@pytest.mark.parametrize(
    ("stored", "answer", "asked", "carried"),
    [
        ("I'm Anna. How do I cancel?", "Open Plans. We'll miss you, Anna.", "How do I cancel?", "Anna"),
        ("hi im priya how do i cancel", "Hi Priya! Open Plans.", "How do I cancel?", "Priya"),
        ("We fly to Lisbon soon. Can I bring tea?", "Yes. Enjoy Lisbon!", "Can I bring tea?", "Lisbon"),
        (
            "How do I return order 48213?",
            "Order 48213 can go back by post.",
            "How do I return an order?",
            "48213",
        ),
        ("I'm Anna. How do I cancel?", "Open Plans, Anna.", "Anna here, how can I cancel?", None),
        ("I'm Sam. How do I cancel?", "Hello Sam! Open Plans.", "Is cancelling the same?", "Sam"),
        ("It's McRae here. How do I cancel?", "Open Plans, Mr McRae.", "How do I cancel?", "McRae"),
        ("I'm Anna. How do I cancel?", "<think>Anna is leaving.</think>Open Plans.", "Cancel how?", "Anna"),
        ("mum died, how to cancel", "<think>Their mum died.</think>Open Plans.", "Cancel how?", "reasoning"),
        (
            "How do I terminate it?",
            "<think>They would terminate.</think>Open Plans.",
            "Cancel how?",
            "reasoning",
        ),
        (
            "How do I terminate it?",
            "<think>They would terminate.</think>Open Plans.",
            "How to terminate?",
            None,
        ),
        ("I'm Anna. How do I cancel?", "Open Plans.", "How do I cancel?", None),
        ("Does Plankwise export?", "Yes, Plankwise does.", "Can I export?", None),
        ("forgot password", "Click Forgot password, then wait.", "I can't recall my login", None),
    ],
)
def test_an_answer_may_repeat_only_the_names_and_numbers_that_the_new_request_has(
    stored, answer, asked, carried
):
    found = trace(stored, answer, Ask("You help users of Plankwise.", Split("", asked, "")), "en")
    assert (found and found.split()[-1]) == carried


@pytest.mark.parametrize(
    "reply",
    [
        "<think>\nThey ask about kettles.\n</think>\n\nUse vinegar.",
        "[[ ## answer ## ]]\nUse vinegar.\n\n[[ ## completed ## ]]",
        "[[ ## reasoning ## ]]\nScale is chalk.\n\n[[ ## answer ## ]]\nUse vinegar.\n\n[[ ## completed ## ]]",
    ],
)
def test_reasoning_and_field_markers_are_not_the_answer(reply):
    assert final_answer(reply) == "Use vinegar."


@pytest.mark.parametrize("unit", ["_", "a", "a. ", "[[ ## ", "的", "\ud800"])
def test_the_classifier_is_shown_a_bounded_part_of_any_exchange(unit):
    huge = unit * 500_000
    text = exchange_text(Ask(huge, Split(huge, "Why?", huge), huge), "Why?", huge)
    assert "Why?" in text and len(text.encode()) < 1800


WORDS = st.sampled_from(
    ["how", "hi,", "thanks", "to", "5", "٣", "-", "?", '"', "'", "的", "é", "İ", "\ud800"]
)
TEXTS = st.lists(WORDS | st.text(min_size=1, max_size=5), min_size=1, max_size=9).map(" ".join)


@given(TEXTS, TEXTS)
def test_retyping_and_the_guards_are_reflexive_and_symmetric_on_any_text(a, b):
    assert is_retyped(a, a) and objection(a, a) is None
    assert is_retyped(a, b) == is_retyped(b, a)
    assert bool(objection(a, b)) == bool(objection(b, a))
    trace(a, b, Ask("", Split("", b, "")), None)
