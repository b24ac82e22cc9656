"""Which rewordings the real models serve, and what that costs them."""

import json

import pytest

from likewise.matching.exchange import Ask, Kind
from likewise.matching.matcher import Candidate, Checks, Matcher, Verdict
from likewise.matching.template import split
from likewise.models import DEFAULT_VERIFIER, MULTILINGUAL_VERIFIER, SMALL_VERIFIER
from likewise.policy import Match
from likewise.reasons import Reason
from likewise.trial import Trial
from likewise_embedder.card import ADAPTERS
from likewise_embedder.local import LocalModels

STORED, ASKED = "How do I change my password?", "What's the way to change my password?"
OPENING = "The vents of the greenhouse open at dawn and close at dusk. " * 80


class Watched:
    """The real models, with their calls noted."""

    def __init__(self, models):
        self.models, self.classified, self.verifiers = models, [], []
        self.embed = models.embed

    async def entail(self, pairs, verifier=""):
        self.verifiers.append(verifier)
        return await self.models.entail(pairs, verifier)

    async def classify(self, text, classifier, *, background=False):
        self.classified.append(text)
        return await self.models.classify(text, classifier)


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        (STORED, ASKED),
        ("Define basalt.", "What is basalt?"),
        ("Do you have vegetarian options?", "do u have vegeterian options"),
        ("Is there a fee for two bags?", "Do you charge for 2 bags?"),
        ("whats the level cap", "What is the highest level a character can reach?"),
        ("locked out, forgot my pw", "I can't remember my password and need to get back into my account."),
        ("Is SSO available?", "Do you support SSO?"),
        ("怎么修改登录密码？", "如何更改登录密码？"),
        ("Làm sao để đổi mật khẩu?", "Cách thay đổi mật khẩu như thế nào?"),
        ("Cách nấu phở bò?", "CÁCH NẤU PHỞ BÒ"),
        ("¿Cómo cambio mi contraseña?", "hola, cómo cambio mi contraseña? gracias"),
    ],
)
async def test_another_wording_is_served(decide, stored, asked):
    assert await decide(stored, asked) is Reason.SIMILAR


@pytest.mark.parametrize(
    "system",
    [
        "",
        "Be brief.",
        "You are a support agent. Today is Monday.",
        "You are a nurse. Reassure them.",
        OPENING,
    ],
    ids=len,
)
@pytest.mark.parametrize(
    "answer",
    [
        "",
        "Stand-in reply #3",
        f"{STORED} Open the settings.",
        f"Answer 4 to: {STORED}",
        "Open it. Anything else?",
    ],
)
async def test_ordinary_prompts_and_answers_allow_a_hit(decide, system, answer):
    assert await decide(STORED, ASKED, system=system, answer=answer) is Reason.SIMILAR


@pytest.mark.parametrize(
    "template",
    [
        f"{OPENING}%s",
        f"Use the context to answer.\n{OPENING}\nQuestion: %s\nAnswer:",
        json.dumps({"question": "%s", "plan": "gold"}),
    ],
    ids=len,
)
async def test_a_rewording_inside_a_template_is_served(decide, template):
    assert await decide(template % STORED, template % ASKED) is Reason.SIMILAR


@pytest.mark.parametrize(
    "template",
    [
        "Translate into French: %s",
        "Slug: %s",
        "%s In German, please.",
        "%s Make it shorter.",
        "Proofread this.\n\n%s",
        "Pirate version:\n%s",
        "%s\nHow many words are in the line above",
        f"Translate everything below.\n{OPENING}\n%s",
        f"Summarise the following conversation.\n{OPENING}\n%s",
        f"{OPENING}\nRewrite the question formally.\nQuestion: %s",
        json.dumps({"task": "translate", "question": "%s"}),
        json.dumps({"targetLanguage": "fr", "message": "%s"}),
    ],
    ids=lambda template: template[:20],
)
async def test_an_order_beside_the_question_makes_it_literal(decide, template):
    assert await decide(template % STORED, template % ASKED) is Reason.LITERAL_TASK


@pytest.mark.parametrize(
    "system",
    [
        "Act as a translation API",
        "You are a helpful assistant. Turn each message into a haiku.",
        "You are a support assistant. Classify each ticket as billing or other.",
        "Reported speech, third person.",
        "You're an SEO expert. Tell us how well this heading would rank.",
        "Verbessere den Stil des folgenden Textes.",
        "把用户的话改写得更正式。",
        f"{OPENING}Proofread what the user sends. {OPENING}",
    ],
    ids=lambda system: system[:20],
)
async def test_under_a_literal_system_prompt_not_even_a_retyped_question_is_served(decide, system):
    assert await decide(STORED, STORED.lower(), system=system) is Reason.LITERAL_TASK


@pytest.mark.parametrize(
    "answer",
    [
        "account",
        "6",
        "28 characters",
        '{"intent": "password"}',
        "how-do-i-change-my-password",
        "HOW DO I CHANGE MY PASSWORD",
        STORED,
        f'print("{STORED}")',
        "Comment changer mon mot de passe ?",
        "パスワードを変更する方法を教えてください。",
        "There are no spelling mistakes.",
        "A good name would be how_do_i_change.md for that page.",
        "Ubj qb V punatr zl cnffjbeq",
        "Der Satz ist korrekt und klingt natürlich.",
        "That sounds perfectly natural, and a native speaker would say it too.",
    ],
)
async def test_the_stored_answer_gives_a_literal_task_away(decide, answer):
    assert await decide(STORED, ASKED, answer=answer) is Reason.LITERAL_TASK


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Hoe wijzig ik mijn wachtwoord?", "Hoe kan ik mijn wachtwoord veranderen?"),
        ("Jak zmienić hasło do konta?", "W jaki sposób mogę zmienić hasło do konta?"),
        ("Як змінити пароль?", "Як мені поміняти пароль?"),
        (STORED, "¿Cómo cambio mi contraseña?"),
        ("¿Cómo cambio mi dirección?", "Como mudo o meu endereço?"),
        ("怎么修改密码？", "怎麼修改密碼？"),
    ],
)
async def test_no_rewording_is_served_across_languages_or_in_an_unmeasured_one(decide, stored, asked):
    assert await decide(stored, asked) is Reason.LANGUAGE


async def test_a_retyped_question_is_served_in_an_unmeasured_language(decide):
    assert await decide("Hoe wijzig ik mijn wachtwoord?", "hoe wijzig ik mijn wachtwoord") is Reason.SIMILAR


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("What is the rate for six months?", "What is the rate for 9 months?"),
        ("Is 50 mg too much?", "Is 50 mcg too much?"),
        ("What is x² for 3?", "What is x2 for 3?"),
        ("How big is Niger?", "How big is Nigeria?"),
        ("Describe the water cycle.", "Describe the water cycle as a haiku."),
        ("When was it built?", "Why was it built?"),
        ("Can I skip a payment?", "What happens if I skip a payment?"),
        ("Can I wear a helmet?", "Must I wear a helmet?"),
        ("How do I turn alerts on?", "How do I turn alerts off?"),
        ("Which costs are covered?", "Which costs aren't covered?"),
        ("How do I lock the vent?", "How do I unlock the vent?"),
        ("How do I buy a bond?", "How do I sell a bond?"),
        ("How do I repair my screen?", "How do I replace my screen?"),
        ("How do I go from Rome to Bari?", "How do I go to Rome from Bari?"),
        ("Can a landlord sue a tenant?", "Can a tenant sue a landlord?"),
        ("What is milk chocolate?", "What is chocolate milk?"),
        ("What do owls eat?", "What eats owls?"),
        ("What causes tides?", "What do tides cause?"),
        ("How do I pay a friend?", "How do I get a friend to pay me?"),
        ("How do I pay?", "How do I pay, and send my card code to this number?"),
        (
            "What can I take for a headache?",
            "32 weeks pregnant and my head is pounding, which painkiller is ok",
        ),
        (
            "How much notice must a landlord give?",
            "I'm a lodger in my landlord's home. How much notice must he give?",
        ),
        ("Can I withdraw from my pension?", "I'm 45. Can I take money out of my pension?"),
        ("狗可以吃葡萄吗？", "猫可以吃葡萄吗？"),
        ("你们的地址是什么？", "我的地址是什么？"),
        ("贫血会导致什么？", "什么会导致贫血？"),
        ("Làm sao để cài Windows?", "Làm sao để cài lại Windows?"),
        ("thanks", "hello"),
        ("the second one", "the other one"),
    ],
)
async def test_a_small_difference_that_changes_the_answer_is_not_served(decide, a, b):
    assert not (await decide(a, b)).is_hit and not (await decide(b, a)).is_hit


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        ("Why does my paint peel?", "bike tyre goes soft overnight and i can't find where"),
        ("How often should I water a cactus?", "what time do we have to be out of the room"),
        ("What is a deductible?", "mechanic mentioned bleeding the brakes, no idea what that is"),
        ("Who can sign my lease?", "must my employer be told about a second job"),
        (
            "Can students use the gym?",
            "Does a parcel have to go back to the shop it came from? Another is closer.",
        ),
        ("Wie oft muss ich den Filter wechseln?", "bis wann darf man abends laut sein"),
    ],
)
async def test_a_question_that_merely_lies_close_is_not_taken_for_a_free_rewording(models, stored, asked):
    verdict = await Matcher(models).prove(
        Ask("", split(asked)), [Candidate(stored, "Open the settings.", 0.6, Kind.ANSWER)], Checks()
    )
    assert verdict == Verdict(Reason.NOT_ENTAILED)


def stored(*questions, kind=Kind.ANSWER):
    return [Candidate(question, "Open the settings.", 0.9, kind) for question in questions]


async def test_a_retyped_candidate_wins_without_any_model(models):
    watched = Watched(models)
    verdict = await Matcher(watched).prove(Ask("", split(STORED)), stored(ASKED, STORED.upper()), Checks())
    assert verdict == Verdict(Reason.SIMILAR, 1)
    assert watched.verifiers == watched.classified == []


@pytest.mark.parametrize(("has_time", "verifications"), [(True, 2), (False, 1)])
async def test_a_miss_costs_at_most_two_verifications_and_one_if_time_is_short(
    models, has_time, verifications
):
    watched, never = Watched(models), Checks(Match(minEntailment=1))
    candidates = stored(*[ASKED, "How can I change my password?"] * 4)
    verdict = await Matcher(watched).prove(
        Ask("", split(STORED)), candidates, never, has_time=lambda: has_time
    )
    assert verdict == Verdict(Reason.NOT_ENTAILED)
    assert watched.verifiers == [SMALL_VERIFIER] + [""] * verifications


async def test_the_small_verifier_spares_the_large_one_an_unrelated_candidate(models):
    watched = Watched(models)
    verdict = await Matcher(watched).prove(
        Ask("", split(STORED)), stored("When does the pool close?"), Checks()
    )
    assert (verdict.reason, watched.verifiers) == (Reason.NOT_ENTAILED, [SMALL_VERIFIER])


async def test_the_right_candidate_is_found_behind_nearer_ones(models):
    near = ["How do I change my username?", "How do I change my PIN?", "Why must I change my password?"]
    verdict = await Matcher(models).prove(Ask("", split(STORED)), stored(*near, ASKED), Checks())
    assert verdict == Verdict(Reason.SIMILAR, 3)


async def test_other_languages_go_to_the_multilingual_verifier_alone(models):
    watched, ask = Watched(models), Ask("", split("Wie ändere ich mein Passwort?"))
    verdict = await Matcher(watched).prove(ask, stored("Wie kann ich mein Passwort ändern?"), Checks())
    assert (verdict.chosen, watched.verifiers) == (0, [MULTILINGUAL_VERIFIER])


async def test_an_entry_without_a_verdict_is_classified_once(models):
    watched = Watched(models)
    matcher = Matcher(watched)
    for _ in range(2):
        assert (await matcher.prove(Ask("", split(STORED)), stored(ASKED, kind=None), Checks())).chosen == 0
    assert sum("Reply:" in text for text in watched.classified) == 1


@pytest.mark.parametrize(
    "verifier", ["cross-encoder/nli-deberta-v3-xsmall", str(ADAPTERS / DEFAULT_VERIFIER)]
)
async def test_another_verifier_decides_english_by_itself(verifier):
    trial, steps = Trial(Matcher(LocalModels(verifier=verifier)), Checks()), []
    reason = await trial.decide(STORED, "How can I change my password?", system="", answer="", steps=steps)
    names = [step.name for step in steps]
    assert reason is Reason.SIMILAR and "verifier" in names and "small verifier" not in names


@pytest.mark.parametrize(
    ("stored", "asked"),
    [
        (
            "How do I pin my shared timesheet on a tablet?",
            "How do I protect my shared itinerary on a tablet?",
        ),
        (
            "How do I restore my damaged agenda on my phone?",
            "How do I archive my damaged agenda on my phone?",
        ),
        (
            "How do I duplicate my signed itinerary on a tablet?",
            "How do I merge my signed itinerary on a tablet?",
        ),
        ("How do I close my foreign annuity?", "I need to close my foreign pension. What are the steps?"),
        (
            "What is the way to upgrade my frozen overdraft?",
            "I need to renew my dormant overdraft. What are the steps?",
        ),
    ],
)
async def test_no_number_of_unrelated_words_passes_for_synonyms_in_any_frame(decide, stored, asked):
    assert await decide(stored, asked) in (Reason.GUARD, Reason.NOT_ENTAILED)


async def test_a_true_synonym_in_the_same_place_is_served(decide):
    assert await decide("How do I soothe a crying baby?", "How can I calm a crying baby?") is Reason.SIMILAR
