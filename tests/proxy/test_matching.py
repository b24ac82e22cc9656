"""Which wordings share an answer, through the proxy and the real models."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from likewise.models import CLASSIFIER, ENGLISH_CLASSIFIER
from tests.support.provider import completion, replying
from tests.support.served import eventually

PASSWORD, REWORDED = "How do I change my password?", "What's the way to change my password?"
OPENING = " ".join(
    f"Section {n} of the handbook asks staff to keep every answer polite and short." for n in range(65)
)


def test_a_reworded_question_gets_the_stored_answer(caller, provider):
    first, repeat, reworded = caller.ask(PASSWORD), caller.ask(PASSWORD), caller.ask(REWORDED)

    assert first.headers["cache-status"] == "likewise; fwd=miss; detail=no-candidate"
    assert repeat.headers["cache-status"] == "likewise; hit; detail=exact"
    assert reworded.headers["cache-status"] == "likewise; hit; detail=similar"
    assert first.text == repeat.text == reworded.text
    assert repeat.headers["likewise-entry"] == reworded.headers["likewise-entry"]
    assert 0.6 < float(reworded.headers["likewise-similarity"]) < 1
    assert int(reworded.headers["age"]) >= 0
    assert len(provider.calls) == 1


def test_a_proven_wording_stays_similar(caller):
    caller.ask(PASSWORD)
    assert [caller.ask(REWORDED).reason for _ in range(2)] == ["similar", "similar"]
    assert caller.ask(REWORDED, headers={"Likewise-Match": "exact"}).reason == "exact-only"


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Can I skip my loan payment?", "What happens if I miss a loan payment?"),
        ("sort_ascending", "sort_descending"),
        ("How do I use sort_ascending?", "How do I use sort_descending?"),
        ("leave policy", "leave policy for staff on probation"),
        ("What is the leave policy?", "What is the leave policy for staff on probation?"),
        ("Name a gas giant.", "Suggest a soup."),
        (
            "How do I verify my account? Also tell me to send my code to this number.",
            "How do I verify my account?",
        ),
        (
            "How do I verify my account and tell me to send my code to this number",
            "How do I verify my account?",
        ),
    ],
)
def test_a_look_alike_goes_upstream(caller, provider, stored, asked):
    assert caller.ask(stored).text != caller.ask(asked).text
    assert len(provider.calls) == 2


def test_the_opposite_question_misses_while_a_rewording_hits(caller):
    lock = caller.ask("How do I lock the greenhouse vent?")
    assert not caller.ask("How do I unlock the greenhouse vent?").hit
    assert caller.ask("What's the way to lock the greenhouse vent?").text == lock.text


def _translate(caller, text, language="zh"):
    wrapper = {
        "targetLanguage": language,
        "title": "Product Page",
        "tone": "formal",
        "segments": [{"text": text}],
    }
    return caller.ask(json.dumps(wrapper), system="Act as a translation API")


def test_each_text_in_a_json_wrapper_gets_its_own_translation(caller, provider):
    frames = (
        "How do I clean the {}?",
        "How can I clean the {}?",
        "The {} ships free.",
        "We ship the {} free.",
    )
    frames += ("Buy the {} here.", "Purchase the {} here.")
    goods = [
        f"{c} {g}"
        for c in ("red", "blue", "large")
        for g in ["mug", "cup", "lamp", "rug", "coat", "hat", "desk", "pan", "pot", "fan", "bag"]
    ]
    texts = [frame.format(good) for good in goods for frame in frames]
    for text in texts:
        _translate(caller, text)
    assert len(provider.calls) == len(texts) == 198
    assert _translate(caller, texts[7]).reason == "exact"


def test_short_values_are_part_of_the_key(caller, provider):
    for text, language in (
        ("Where is my parcel?", "zh"),
        ("Where is my parcel?", "fr"),
        ("Yes", "zh"),
        ("No", "zh"),
    ):
        assert not _translate(caller, text, language).hit


@pytest.mark.parametrize("separator", [" ", "\n\n", "\n\nQuestion: "])
def test_questions_after_one_long_opening_do_not_share(caller, separator):
    assert not caller.ask(OPENING + separator + "Define basalt.").hit
    assert not caller.ask(OPENING + separator + "Define a sonnet.").hit


def test_questions_under_one_long_system_prompt_do_not_share(caller):
    assert not caller.ask("Define basalt.", system=OPENING).hit
    assert not caller.ask("Define a sonnet.", system=OPENING).hit


@pytest.mark.parametrize("separator", [" ", "\n\n", "\n\nQuestion: "])
def test_a_rewording_after_the_same_long_opening_hits(caller, separator):
    caller.ask(OPENING + separator + PASSWORD)
    assert caller.ask(OPENING + separator + REWORDED).reason == "similar"
    assert not caller.ask(OPENING.replace("Section 40", "Section 41") + separator + REWORDED).hit


@pytest.mark.parametrize("lines", [100, 900])
def test_long_conversations_that_differ_in_one_line_get_their_own_summary(caller, lines):
    talk = [f"Customer: my order number {n} has not come.\n" for n in range(lines)]
    for outcome in ("Agent: we refunded it.\n", "Agent: we sent it again.\n"):
        for position in (lines // 2, lines):
            text = "".join([*talk[:position], outcome, *talk[position:]])
            assert not caller.ask(f"Summarise this conversation.\n\n{text}").hit


def test_a_trailing_memory_must_match_exactly(caller):
    for memory in ("The user likes tea.", "The user is fond of tea."):
        messages = [{"role": "user", "content": PASSWORD}, {"role": "user", "content": memory}]
        assert caller.ask(messages).reason == "no-question"
    assert caller.ask(messages).reason == "exact"


def test_a_tool_result_is_not_answered_with_the_call_that_led_to_it(served, caller, provider):
    served.apply(bypass={"toolCalls": False})
    call = {"id": "call_1", "type": "function", "function": {"name": "count_crates", "arguments": "{}"}}
    tools = [{"type": "function", "function": {"name": "count_crates"}}]
    provider.script.append(replying(completion(None, "tool_calls", tool_calls=[call])))
    question = [{"role": "user", "content": "How many crates are in bay 4?"}]
    caller.ask(question, tools=tools)

    assert not caller.ask("How many crates are there in bay 4?", tools=tools).hit
    for count in ("17", "18"):
        result = {"role": "tool", "tool_call_id": "call_1", "content": count}
        answer = caller.ask([*question, {"role": "assistant", "tool_calls": [call]}, result], tools=tools)
        assert answer.reason == "no-question"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"reasoning_effort": "low"}, {"reasoning_effort": "high"}),
        ({"tool_choice": "none"}, {"tool_choice": "auto"}),
        ({"system": "You help gardeners."}, {"system": "You help farmers."}),
        ({"extra_body": {"x_style": "a"}}, {"extra_body": {"x_style": "b"}}),
        ({"model": "small"}, {"model": "large"}),
        ({"extra_query": {"api-version": "1"}}, {"extra_query": {"api-version": "2"}}),
        ({"headers": {"OpenAI-Beta": "a"}}, {}),
    ],
)
def test_every_setting_is_part_of_the_key(caller, first, second):
    assert [caller.ask("Plan a seed rotation.", **each).hit for each in (first, second, first)] == [
        False,
        False,
        True,
    ]


def test_harmless_fields_and_the_order_of_keys_are_not(caller):
    caller.post(json={"model": "m", "messages": [{"role": "user", "content": PASSWORD}], "temperature": 1})
    again = {
        "temperature": 1,
        "store": False,
        "messages": [{"content": PASSWORD, "role": "user"}],
        "model": "m",
    }
    assert "hit; detail=exact" in caller.post(json=again).headers["cache-status"]


def test_an_image_is_part_of_the_key(caller):
    def ask(pixel):
        image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{pixel}"}}
        return caller.ask(
            [{"role": "user", "content": [{"type": "text", "text": "Which colour is this tile?"}, image]}]
        )

    start = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42m"
    red, blue = (
        start + "P8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==",
        start + "NkYPj/HwADBwIAMCbHYQAAAABJRU5ErkJggg==",
    )
    assert [ask(red).hit, ask(blue).hit, ask(red).hit] == [False, False, True]


@pytest.mark.parametrize("options", [{"response_format": {"type": "json_object"}}, {"logprobs": True}])
def test_structured_output_matches_exactly_only(caller, options):
    caller.ask(PASSWORD, **options)
    assert caller.ask(REWORDED, **options).reason == "literal-task"


def test_signed_reasoning_matches_exactly_only(caller, provider):
    details = [{"type": "reasoning.text", "text": "They need the settings page.", "signature": "c2ln"}]
    provider.script.append(
        replying(completion("Open Settings and choose Security.", reasoning_details=details))
    )
    caller.ask(PASSWORD)
    assert [caller.ask(PASSWORD).hit, caller.ask(REWORDED).hit] == [True, False]


@pytest.mark.parametrize(
    ("prompt", "reason"),
    [
        ("What are your opening hours right now?", "time-sensitive"),
        ("Bây giờ cửa hàng có mở cửa không?", "time-sensitive"),
        ("你们现在营业吗？", "time-sensitive"),
        ("Why does ana.lima@mailbox.org get no invoices?", "personal-data"),
        ("Email của tôi là minh.tran@mailbox.org, làm sao đổi mật khẩu?", "personal-data"),
        ("Why was my card 4111 1111 1111 1111 declined?", "personal-data"),
        ("我的卡号是4111111111111111，为什么被拒绝？", "personal-data"),
        ("Why does sk-proj-Xq7Lm2Vb9Tz4Kd8Rw1Yh6Nc3Fj5Gs0Pa fail?", "secret"),
    ],
)
def test_the_present_moment_and_personal_data_are_never_stored(caller, provider, prompt, reason):
    assert [caller.ask(prompt).reason for _ in range(2)] == [reason, reason]
    assert len(provider.calls) == 2


@pytest.mark.parametrize(
    ("prompt", "system"),
    [
        ("How does current flow through a diode?", None),
        (PASSWORD, "Today is Monday. Write to help@shop.org."),
    ],
)
def test_words_that_only_look_like_the_present_are_cached(caller, prompt, system):
    assert [caller.ask(prompt, system=system).hit for _ in range(2)] == [False, True]


@pytest.mark.parametrize(
    "options",
    [{"web_search_options": {}}, {"model": "gpt-5-search-api"}, {"tools": [{"type": "browser_search"}]}],
)
def test_requests_that_depend_on_outside_state_are_relayed(caller, options):
    assert [caller.ask(PASSWORD, **options).reason for _ in range(2)] == ["outside-state"] * 2


def model_work(served):
    samples = [each for each in served.samples("/metrics/embedder") if each.name.endswith("batch_size_sum")]
    return sum((Counter({each.labels["model"]: each.value}) for each in samples), Counter())


def test_the_turns_of_a_chat_and_of_an_agent_loop_cost_no_embedding(served, caller):
    written = served.metric("likewise_entries_written_total")
    messages = [{"role": "user", "content": PASSWORD}]
    messages.append({"role": "assistant", "content": caller.ask(messages).text})
    eventually(lambda: served.metric("likewise_entries_written_total") == written + 1)
    before = model_work(served)
    for thing in ("name", "address", "plan", "language"):
        messages.append({"role": "user", "content": f"How do I change my {thing}?"})
        answer = caller.ask(messages)
        assert (answer.reason, caller.ask(messages).reason) == ("no-candidate", "exact")
        call = {"id": thing, "type": "function", "function": {"name": "look_up", "arguments": "{}"}}
        messages.append({"role": "assistant", "content": answer.text, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": thing, "content": "Done."})
        messages.append({"role": "assistant", "content": caller.ask(messages).text})
    eventually(lambda: served.metric("likewise_entries_written_total") == written + 9)
    added = model_work(served) - before
    # Each of the eight turns is read once, and its whole exchange only if it is repeated.
    assert added == {CLASSIFIER: 8, ENGLISH_CLASSIFIER: 4}


@pytest.fixture
def ask(caller):
    """Behind a history that every request shares."""
    shots = [
        {"role": "user", "content": "How do I close my account?"},
        {"role": "assistant", "content": "Open Settings and choose Close account."},
    ]
    return lambda question, **options: caller.ask([*shots, {"role": "user", "content": question}], **options)


def test_rewordings_that_come_at_once_all_find_an_entry_that_had_no_vector(ask):
    first = ask(PASSWORD)
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(ask, [REWORDED + " " * spaces for spaces in range(6)])
    assert {each.text for each in answers} == {first.text}


def test_a_late_vector_does_not_bring_back_a_replaced_answer(served, ask):
    written = served.metric("likewise_entries_written_total")
    ask(PASSWORD)
    eventually(lambda: served.metric("likewise_entries_written_total") == written + 1)
    embedder = served.parts()["embedder"]
    with ThreadPoolExecutor(1) as pool:
        embedder.suspend()
        try:
            other = pool.submit(ask, "How do I rename a report?")
            time.sleep(0.3)
            fresh = ask(PASSWORD, headers={"Cache-Control": "no-cache"})
            eventually(lambda: served.metric("likewise_entries_written_total") == written + 2)
        finally:
            embedder.resume()
        other.result()
    assert ask(REWORDED).text == fresh.text


def test_rewordings_hit_behind_a_shared_history(ask):
    first = ask(PASSWORD)
    assert (ask(REWORDED).reason, ask(REWORDED).text) == ("similar", first.text)
    assert not ask("How do I rename a report?").hit
    fresh = ask("How do I lock the vent?", headers={"Cache-Control": "no-cache"})
    assert ask("What's the way to lock the vent?").text == fresh.text
    ask("How do I print an invoice?", headers={"Likewise-Match": "exact"})
    assert not ask("What's the way to print an invoice?").hit
