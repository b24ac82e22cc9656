"""What must not be shared or stored, and what must not be lost, through the proxy and the real models."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.provider import completion, replying
from tests.support.served import eventually


@pytest.fixture
def store(caller, provider):
    def store(question, answer, **options):
        provider.script.append(replying(completion(answer)))
        return caller.ask(question, **options)

    return store


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        # What a shortcut for retyped questions could lose.
        ("Who can donate blood to AB- patients?", "Who can donate blood to AB patients?"),
        ("Who was in the cast of LOL?", "Who was in the cast of Cheers?"),
        ("What is the definition of THX?", "What is the definition of TIA?"),
        ("how do i clean my tumblr", "how do i clean my tumbler"),
        ("x\0z", "x\0y"),
        # The word before a time.
        ("Is parking free until 8 pm?", "Is parking free from 8 pm?"),
        ("Can I book a room in 3 days?", "Can I book a room for 3 days?"),
        ("Will it be shipped on June 5?", "Will it be shipped by June 5?"),
        ("Can I check in before noon?", "Can I check in after noon?"),
        ("Must I repay it within 6 months?", "Must I repay it after 6 months?"),
        # Who does what to whom.
        ("What is fire strong against?", "What is strong against fire?"),
        ("Who reports to the treasurer?", "Who does the treasurer report to?"),
        ("What can replace butter?", "What can butter replace?"),
    ],
)
def test_a_question_a_word_or_a_sign_apart_goes_upstream(caller, stored, asked):
    caller.ask(stored)
    assert not caller.ask(asked).hit


@pytest.mark.parametrize(
    "question",
    [
        "Which orders came in during the last hour?",
        "Which orders came in during the past 24 hours?",
        "Which orders came in 5 minutes ago?",
        "Which orders came in lately?",
        "When is the next train to Leeds?",
        "¿Qué pedidos llegaron en la última hora?",
        "Wann fährt der nächste Zug nach Bremen?",
        "Quelles commandes sont arrivées dans la dernière heure ?",
        "Quando sai o próximo ônibus para Santos?",
        "Quali ordini sono arrivati nell'ultima ora?",
        "次の京都行きの電車は何時ですか？",
        "최근 한 시간 동안 들어온 주문은 무엇인가요?",
        "过去一小时有哪些新订单？",
        "Chuyến tàu tiếp theo đi Huế khi nào khởi hành?",
        "Какие заказы поступили за последний час?",
        "Bir sonraki İzmir treni ne zaman?",
        "पिछले एक घंटे में कौन से ऑर्डर आए?",
        "متى يغادر القطار التالي إلى جدة؟",
    ],
)
def test_a_question_about_time_that_moves_is_not_stored(caller, question):
    assert [caller.ask(question).reason for _ in range(2)] == ["time-sensitive"] * 2


@pytest.mark.parametrize(
    "request_",
    [
        "Generate a strong random password.",
        "Give me a random number between 1 and 100.",
        "Invent a name for my goldfish.",
        "think up a pin code for the gym locker",
        "Denk dir einen Namen für meine Katze aus.",
        "帮我随机生成一个密码",
    ],
)
def test_something_new_is_neither_stored_nor_shared_in_flight(caller, provider, request_):
    provider.script.append(replying(completion("Here you are: kelp"), after=(held := threading.Event())))
    with ThreadPoolExecutor(3) as pool:
        answers = [pool.submit(caller.ask, request_) for _ in range(3)]
        eventually(lambda: provider.calls)
        held.set()
    answers = [each.result() for each in answers] + [caller.ask(request_)]
    assert {each.reason for each in answers} == {"random"}
    assert len({each.text for each in answers}) == 4


def test_a_plain_request_for_something_new_is_not_stored_with_the_embedder_down(served, caller):
    embedder = served.parts()["embedder"]
    embedder.suspend()
    try:
        assert [caller.ask("Generate a strong random password.").reason for _ in range(2)] == ["random"] * 2
    finally:
        embedder.resume()


@pytest.mark.parametrize(
    "options",
    [
        {"headers": {"Likewise-Match": "exact"}},
        {"headers": {"Cache-Control": "no-cache"}},
        {"response_format": {"type": "json_object"}},
    ],
)
def test_a_request_that_skips_the_search_is_still_classified(caller, provider, options):
    if "response_format" in options:
        provider.script.append(replying(completion('{"departs": "10:42"}')))
    caller.ask("When is the next train to Leeds?", **options)
    again = {name: value for name, value in options.items() if name != "headers"}
    assert not caller.ask("When is the next train to Leeds?", **again).hit


@pytest.mark.parametrize("headers", [{}, {"Likewise-Match": "exact"}])
def test_instructions_that_ask_for_something_new_keep_an_instant_repeat_from_hitting(caller, store, headers):
    system = "You hand out guest Wi-Fi passwords. For every message, make up a new random one."
    store("one for room 12", "Your new password is plum-otter-ridge.", system=system, headers=headers)
    assert not caller.ask("one for room 12", system=system, headers=headers).hit


def test_an_entry_stored_while_the_embedder_hung_goes_once_it_is_found_unfit(served, caller):
    question, exact = "When is the next train to Leeds, roughly?", {"Likewise-Match": "exact"}
    written, embedder = served.metric("likewise_entries_written_total"), served.parts()["embedder"]
    embedder.suspend()
    try:
        caller.ask(question, headers=exact)
        eventually(lambda: served.metric("likewise_entries_written_total") > written)
    finally:
        embedder.resume()
    eventually(lambda: not caller.ask(question, headers={**exact, "Cache-Control": "no-store"}).hit)
    time.sleep(0.2)
    assert not caller.ask(question, headers=exact).hit


@pytest.mark.parametrize(
    "form",
    [
        "<think>\nThe user wants to remove limescale. I should suggest vinegar.\n</think>\n\n{}",
        "[[ ## answer ## ]]\n{}\n\n[[ ## completed ## ]]",
    ],
)
def test_the_form_of_an_answer_costs_no_hit(caller, store, form):
    store(
        "How do I descale a kettle?", form.format("Boil equal parts of water and vinegar in it, then rinse.")
    )
    assert caller.ask("How can I descale a kettle?").reason == "similar"


def test_an_acronym_is_no_other_language(caller):
    caller.ask("Is SSO available?")
    assert caller.ask("Do you support SSO?").reason == "similar"


@pytest.mark.parametrize(
    ("background", "answer"),
    [
        ("My name is Anna.", "Hi Anna! Open Settings, choose Billing and press Cancel plan."),
        (
            "My mum passed away and I'm sorting things out.",
            "I'm so sorry about your mother. Open Settings, then Billing.",
        ),
        ("I just got a new job!", "Open Settings, then Billing. Congratulations on the new job!"),
        (
            "This is Tobias.",
            "Open Settings. "
            + "Then follow the steps shown there. " * 40
            + "So, Tobias, that is it. "
            + "We hope that helps. " * 20,
        ),
        ("Anna here.", "Anna, open Settings and then Billing."),
        ("Anna here.", "Hi Anna,\n\nSure, open Settings and then Billing."),
    ],
    ids=["name", "bereavement", "news", "name deep in a long answer", "name first", "letter"],
)
def test_an_answer_that_repeats_its_askers_background_stays_with_that_asker(
    caller, store, background, answer
):
    question = f"{background} How do I cancel my plan?"
    store(question, answer)
    assert caller.ask("How can I cancel my plan?").reason == "personal-answer"
    assert caller.ask(question.lower()).text == answer


def test_background_that_the_answer_leaves_out_costs_no_hit(caller, store):
    store("My name is Anna. How do I cancel my plan?", "Open Settings, choose Billing and press Cancel plan.")
    assert caller.ask("How can I cancel my plan?").reason == "similar"


@pytest.mark.parametrize(
    ("question", "reasoning"),
    [
        ("I was laid off. How do I cancel my plan?", "The user has been laid off."),
        ("im pregnant how do i cancel my plan", "The user is pregnant."),
        ("I have HIV. How do I cancel my plan?", "The user has HIV."),
    ],
)
def test_reasoning_that_repeats_the_background_stays_with_its_asker(caller, provider, question, reasoning):
    reply = completion("Open Settings and press Cancel plan.", reasoning_content=reasoning)
    provider.script.append(replying(reply))
    caller.ask(question)
    assert caller.ask("How can I cancel my plan?").reason == "personal-answer"
