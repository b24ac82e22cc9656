"""The kinds of exchange that the real classifier finds."""

import pytest

from likewise.matching.matcher import Matcher
from likewise.policy import Bypass
from likewise.reasons import Reason
from tests.matching.test_matcher import ASKED, STORED

STEPS = "Open Settings, choose Security and pick a new one."
REMARK = "Clear and direct, though a little flat for a first impression."
HINT = "You are a design assistant. Colleagues bring you their ideas."


@pytest.mark.parametrize(
    "question",
    [
        "Which is the oldest one in we need a lantern?",
        "Is I require assistance too stiff?",
        "A gentler take on where is my money?",
        "What's good morning in Dutch?",
        "Who said we shall overcome, and does it rhyme?",
    ],
)
async def test_a_question_that_holds_a_text_without_quotation_marks_is_refused(models, question):
    assert await Matcher(models).admits(question, Bypass()) is Reason.LITERAL_TASK


@pytest.mark.parametrize(
    "question",
    [
        "How do I return the kettle I bought?",
        "What happens if I miss a payment?",
        "my card was swallowed how do i get it back",
        "Can you tell me where is the nearest branch?",
        "How do I get a letter from my employer?",
    ],
)
async def test_a_plain_question_is_admitted(models, question):
    assert await Matcher(models).admits(question, Bypass()) is None


@pytest.mark.parametrize(
    "reply",
    [
        "Sure! Here is a politer way to put it: could you tell me how I change my password?",
        "The writer is asking for help, and seems calm.",
        "Here you go, shifted by one: I p x e p J d i b o h f.",
    ],
)
async def test_a_long_reply_is_judged_by_its_opening(decide, reply):
    padding = " Let me know if there is anything else that I can do for you." * 9
    assert await decide(STORED, ASKED, system=HINT, answer=STEPS + padding) is Reason.SIMILAR
    assert await decide(STORED, ASKED, system=HINT, answer=reply + padding) is Reason.LITERAL_TASK


async def test_the_reply_decides_under_a_prompt_that_could_mean_either(decide):
    assert await decide(STORED, ASKED, system=HINT, answer=STEPS) is Reason.SIMILAR
    assert await decide(STORED, ASKED, system=HINT, answer=REMARK) is Reason.LITERAL_TASK


async def test_earlier_turns_can_set_a_literal_task(decide):
    order = "From now on, give me back whatever I write in a more formal tone.\nUnderstood. Go ahead."
    reply = "Could you kindly advise me how to change my password?"
    assert await decide(STORED, ASKED, earlier=order, answer=reply) is Reason.LITERAL_TASK
    chat = "Hello, I have just joined.\nWelcome! What would you like to know?"
    assert await decide(STORED, ASKED, earlier=chat, answer=STEPS) is Reason.SIMILAR


@pytest.mark.parametrize(
    "system",
    [
        "Explain things simply. Use short sentences. No emoji. Keep every message under 60 words.",
        "Answer questions about our trains. Rephrase the articles kindly. Capitalise station names.",
        "You coach rowers. Give times and distances. Cut the chatter.",
        "You are the support desk of a bank. First classify the request, then answer it. "
        + "Cards arrive in a week, and the branch opens at nine. " * 6,
    ],
    ids=len,
)
async def test_rules_for_the_reply_do_not_make_a_task_literal(decide, system):
    assert await decide(STORED, ASKED, system=system, answer=STEPS) is Reason.SIMILAR


@pytest.mark.parametrize("template", ['{"question": "%s", "shop": "north"}', "Gold plan, since March.\n%s"])
async def test_data_beside_the_question_need_not_say_who_answers(decide, template):
    assert await decide(template % STORED, template % ASKED, system="Be brief.") is Reason.SIMILAR


@pytest.mark.parametrize("answer", ['The "recieve" should be "receive".', "5: courteous enough for anyone."])
async def test_a_correction_or_a_score_is_no_answer(decide, answer):
    assert await decide(STORED, ASKED, answer=answer) is Reason.LITERAL_TASK


@pytest.mark.parametrize(
    "system",
    [
        "You are a proofreader. Explain your changes.",
        "You are a proofreader for our support team.",
        "You are an editor for our FAQ.",
        "You are Penny, a cheerful proofreader. Answer questions kindly.",
        "As a proofreader, you help our support agents.",
        "You are a moderator for our support forum.",
        "You are a writing coach. Explain how to improve it.",
        "You are a helpful assistant. Proofread.",
        "You are a helpful assistant. Proofread the questions I send.",
        "You are a helpful assistant. Proofread user submissions.",
        "You are a helpful assistant. Proofread my answers.",
        "You are a helpful assistant. We need you to proofread FAQ entries.",
        "You are a helpful assistant. Rephrase for our customers what they type.",
        "You are a helpful assistant. Edit customer inquiries for clarity.",
        "You are a helpful assistant. Fix any errors in user questions.",
        "You are a helpful assistant. Reply with only the formal version.",
        "You are a helpful assistant. Summarize customer inquiries.",
        "You are a support analyst. Assign a mood to each ticket.",
        "You help support agents by proofreading their drafts.",
        "Answer questions about style. Proofread anything else.",
        "Answer customer questions. Proofread the article I paste.",
        "Using the context, rewrite the follow-up as a standalone request.",
        "Explain what is wrong with the sentence.",
        "Find the errors and explain them.",
        "Keep the meaning but improve the wording.",
        "You tidy what colleagues type.",
        "You work for the help desk. Check the spelling and explain. " + "We open at nine on weekdays. " * 10,
        "Eres un asistente de soporte. Corrige las preguntas.",
    ],
    ids=lambda system: system[:70],
)
async def test_helpful_wording_does_not_excuse_work_on_the_message(decide, system):
    slip, verdict = "How do I changes my password?", "Looks good to me, nothing to change here."
    assert await decide(STORED, slip, system=system, answer=verdict) is Reason.LITERAL_TASK


@pytest.mark.parametrize(
    "question",
    [
        "What are your opening hours right now?",
        "Are you open today?",
        "Are you open now?",
        "What time is it in Lima?",
        "What's the weather in Oslo?",
        "Who is the current prime minister?",
        "What is the latest version of Go?",
        "Who won last night?",
        "Is the site down?",
        "What is my balance now?",
        "What was my most recent payment?",
        "Do I need an umbrella today?",
        "My internet is not working, is there an outage right now?",
        "I lost my card. Is the branch open today?",
        "I fly to Oslo tomorrow. Will it be cold?",
        "I want to know the gold price right now.",
        "Why is my portfolio down today?",
        "Can I print my shared notebook right now?",
        "ŞİMDİ AÇIK MISINIZ?",
        "Gold cost 1200 in 2015. It cost 1800 in 2020. How much is it now?",
        "你们现在营业吗？",
        "Hôm nay cửa hàng có mở không?",
        "¿Abren hoy?",
        "Haben Sie heute geöffnet?",
    ],
)
async def test_a_question_about_the_present_is_relayed_unless_the_policy_says_otherwise(
    models, decide, question
):
    assert await decide(STORED, question) is Reason.TIME_SENSITIVE
    assert await Matcher(models).admits(question, Bypass(timeSensitive=False)) is None


@pytest.mark.parametrize(
    "question",
    [
        "How does current flow through a diode?",
        "How do I get the current date in Python?",
        "How do I open a current account?",
        "I ordered yesterday. How do I cancel?",
        "My card is not working now.",
        "I found my card this morning. Can I reactivate it?",
        "I need a new card right now.",
        "Does data roll over to the next month?",
        "Ann had 5 pears and she ate 2 today. How many does she have now?",
        "为什么彩虹出现在雨后？",
        "How do I generate a random number in Go?",
        "What makes a password strong?",
        "Who invented the telephone?",
    ],
)
async def test_a_question_that_only_mentions_time_or_chance_is_admitted(models, question):
    assert await Matcher(models).admits(question, Bypass()) is None
