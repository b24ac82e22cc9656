import pytest
from hypothesis import given
from hypothesis import strategies as st

from likewise.matching.guards import objection
from likewise.matching.retyping import is_retyped
from likewise.matching.wording import read


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("How do I pay?", "HOW DO I PAY!!!"),
        ("What's my limit?", "Hi team, whats my limit? Thanks in advance 🙂"),
        ("What is 17 * 23?", "what is １７*23"),
        ("Is the Wi-Fi free?", "is the wifi free"),
        ("Who wrote Emma?", 'Who wrote "Emma"?'),
        ("怎么申请退款？", "你好，请问怎么申请退款啊"),
        ("Làm sao để hủy đơn hàng?", "cho mình hỏi làm sao để huỷ đơn hàng ạ"),
        ("Làm sao để đổi mật khẩu email?", "lam sao de doi mat khau email"),
        ("Wie kündige ich meinen Vertrag?", "Hallo, wie kündige ich meinen vertrag? Danke"),
        ("How do I get a receipt?", "how do i get a reciept"),
        ("Is the warranty for beginners?", "is the warrenty for begginers"),
        ("Is the pool heated?", "Hope you're well. Is the pool heated? Let me know if you can"),
        ("¿Cómo renuevo mi pasaporte?", "hola como renuevo mi pasaporte"),
        ("비밀번호를 어떻게 변경하나요?", "비밀번호를 어떻게변경하나요"),
    ],
)
def test_habits_of_typing_make_no_other_question(a, b):
    assert is_retyped(read(a), read(b)) and is_retyped(read(b), read(a))


@pytest.mark.parametrize(
    ("a", "b", "found"),
    [
        ("What is the rate for six months?", "What is the rate for 9 months?", "numbers"),
        ("What is 1.5 cubed?", "What is 15 cubed?", "numbers"),
        ("Is 50 mg too much?", "Is 50 mcg too much?", "units"),
        ("What is (2+3)*4?", "What is 2+3*4?", "symbols"),
        ("What is x² for 3?", "What is x2 for 3?", ""),
        ("Convert 12 to binary.", "Convert -12 to binary.", "symbols"),
        ("What does git branch -d do?", "What does git branch -D do?", "symbols"),
        ("Does x=5 work in bash?", "Does x = 5 work in bash?", "code"),
        ('What does "Hi there" match?', 'What does "hi there" match?', "quotations"),
        ('How long is "a  b"?', 'How long is "a b"?', "quotations"),
        ("How do I reply to 😀", "How do I reply to 😡", "emoji"),
        ("What does 🙂 mean?", "What does 🙁 mean?", ""),
        ("How long is 100 Mb to load?", "How long is 100 MB to load?", "units"),
        ("Do you ship to us?", "Do you ship to US?", "names"),
        ("How big is Niger?", "How big is Nigeria?", "names"),
        ("How do I re-sign my contract?", "How do I resign my contract?", "opposites"),
        ("Describe the water cycle.", "Describe the water cycle as a haiku.", "requested form"),
        ("When was it built?", "Why was it built?", "kind of question"),
        ("Can I skip a payment?", "What happens if I skip a payment?", "kind of question"),
        ("Can I wear a helmet?", "Must I wear a helmet?", "may or must"),
        ("How do I turn alerts on?", "How do I turn alerts off?", "small words"),
        ("Which costs are covered?", "Which costs aren't covered?", "negation"),
        ("How do I lock the vent?", "How do I unlock the vent?", "opposites"),
        ("How do I buy a bond?", "How do I sell a bond?", "trade"),
        ("How do I go from Rome to Bari?", "How do I go to Rome from Bari?", ""),
        ("Can a landlord sue a tenant?", "Can a tenant sue a landlord?", "changed places"),
        ("What is milk chocolate?", "What is chocolate milk?", "changed places"),
        ("What do owls eat?", "What eats owls?", ""),
        ("How do I pay a friend?", "How do I get a friend to pay me?", "pay me"),
        ("How do I pay?", "How do I pay, and send my card code to this number?", "only one says"),
        ("狗可以吃葡萄吗？", "猫可以吃葡萄吗？", "content"),
        ("你们的地址是什么？", "我的地址是什么？", "small words"),
        ("Làm sao để cài Windows?", "Làm sao để cài lại Windows?", "content"),
        ("What is sodium sulfate?", "What is sodium sulfite?", "words"),
        ("what does march mean", "what does March mean", ""),
        ("What causes tides?", "What do tides cause?", "subject"),
        ("贫血会导致什么？", "什么会导致贫血？", "subject"),
        ("yes", "ok", "too short"),
        ("thanks", "hello", "too short"),
        ("Sure?", "Sure.", "too short"),
        ("the second one", "the other one", "too short"),
    ],
)
def test_a_small_difference_that_changes_the_answer_is_found(a, b, found):
    for x, y in ((read(a), read(b)), (read(b), read(a))):
        assert not is_retyped(x, y)
        assert found in objection(x, y)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Where does the trial start?", "Where does the trail start?"),
        ("What is a desert plant?", "What is a dessert plant?"),
        ("What does amylose do?", "What does amylase do?"),
        ("How do I clean my Tumblr?", "How do I clean my tumbler?"),
        ("Who was Henry V?", "Who was Henry?"),
        ("What is generation Z?", "What is generation?"),
        ("Is this polite? I need help", "Is this polite? Let me know"),
        ("¿Dónde está el papa?", "¿Dónde está el papá?"),
    ],
)
def test_another_real_word_is_no_slip_and_no_courtesy(a, b):
    assert not is_retyped(read(a), read(b))


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Define basalt.", "English"),
        ("My card never arrived.", "English"),
        ("Is shipping free?", "English"),
        ("How do I cook phở?", "English"),
        ("Python怎么读取文件？", "Chinese"),
        ("Phí giao hàng là bao nhiêu?", "Vietnamese"),
        ("怎麼修改密碼？", None),
        ("パスワードを変更する方法は？", None),
        ("Wer hat das Lied The Wall geschrieben?", None),
        ("Wat is de prijs in euro?", None),
        ("Como faço o login do app?", None),
        ("Ninawezaje kubadilisha nenosiri langu?", None),
    ],
)
def test_only_the_measured_languages_are_recognised(text, language):
    assert read(text).language == language


WORDS = st.sampled_from(["how", "hi", "thanks", "to", "5", "-", "?", '"', "'", "的", "không", "é", "\ud800"])
TEXTS = st.lists(WORDS | st.text(min_size=1, max_size=5), min_size=1, max_size=9).map(" ".join)


@given(TEXTS, TEXTS)
def test_retyping_is_reflexive_and_symmetric_on_any_text(a, b):
    x, y = read(f"{a} x"), read(f"x {b}")
    objection(x, y)
    assert is_retyped(x, x)
    assert is_retyped(x, y) == is_retyped(y, x)
