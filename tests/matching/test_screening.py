import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from likewise.matching.patterns import normalized
from likewise.matching.template import split
from likewise.policy import Bypass
from likewise.reasons import Reason
from likewise.screening import holds_secret, screen

PASSAGES = "The vents of the greenhouse open at dawn and close at dusk. " * 40
# Put together here, so that no scanner takes this file for a leak.
RANDOM = "Xq7Lm2Vb9Tz4Kd8Rw1Yh6Nc3Fj5Gs0Pa"
SECRETS = [
    *(prefix + RANDOM for prefix in ("sk-", "sk-ant-api03-", "sk_live_", "ghp_", "hf_", "xoxb-", "AIza")),
    "AKIA" + RANDOM[:16].upper(),
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
    f"Authorization: Bearer {RANDOM}",
    f"-----BEGIN RSA PRIVATE {'KEY'}-----\n{RANDOM}",
    f"postgres://app:{RANDOM[:9]}@db/shop",
    f'api_key = "{RANDOM}"',
    "My password is tulip42!",
    "my PIN is 4821",
    "我的密码是abc12345",
    "mật khẩu của tôi là hoahong99",
    *(
        f"My password is {each}"
        for each in ("my_Dog2024!", "1234-Abcd", "Yourself99", "$uperSecret1", "Maxxxx7")
    ),
    *(f"password: {each}" for each in ("Replace2024!", "7up-and-nowhere", "Pa$$word", "8121", "%Tulip42")),
    *(
        f"my passphrase is {each}"
        for each in ("plum-otter-ridge", "correct horse battery staple", "my_red_kite")
    ),
    "My password is sunshine",
    'password = "open sesame"',
    "The password for the guest wifi is Tulip42.",
    "I changed my password to Tulip42",
    "**Password:** Tulip42",
    "Mein Passwort lautet Mädchen2024",
    "мой пароль: Солнце123",
    "postgres://app:my_red_kite@db/shop",
    *(f"my password is {each}" for each in ("30daysHappy!", "1stepAhead!", "7days!", "2bit-Player")),
    "password: 2factorAuth#9",
    "password=4words4Me",
    "api_key=4bitQ9zLm2Xr8",
    "I log in with password Tulip42",
    "my wifi password Tulip42",
    "user ana password Tulip42",
    "Please set the admin password to Tulip42",
]
PERSONAL = [
    "ana.lima@mailbox.org",
    "my address is info@limabakery.com",
    "ａｎａ＠ｍａｉｌｂｏｘ．ｏｒｇ",
    "我的邮箱是li.wei@mailbox.cn",
    "+44 20 7946 0958",
    "(415) 555-0134",
    "call me on 5550134",
    "手机13812345678",
    "0912 345 678",
    "4111 1111 1111 1111",
    "4111111111111111 12/29",
    "378282246310005",
    "078-05-1120",
    "11010519491231002X",
    "DE89 3704 0044 0532 0130 00",
    "my passport is X1234567",
    "I live at 12 Mill Lane",
]


def reason(turn, **settings):
    found = split(turn)
    return screen(turn, found and found.question, Bypass(**settings))


def everywhere(text):
    yield f"Why is {text} refused?"
    yield f"{text}\n{PASSAGES}\nQuestion: Why is it refused?"
    yield f"{PASSAGES}\nWhy is it refused?\n{text}"
    yield json.dumps({"note": f"see\n{text}", "question": "Why is it refused?"})


@pytest.mark.parametrize("secret", SECRETS)
def test_a_secret_is_found_wherever_it_stands_whatever_the_policy(secret):
    assert holds_secret(secret)
    assert {reason(turn, personalData=False) for turn in everywhere(secret)} == {Reason.SECRET}


@pytest.mark.parametrize("data", PERSONAL)
def test_personal_data_is_found_wherever_it_stands(data):
    assert {reason(turn) for turn in everywhere(data)} == {Reason.PERSONAL_DATA}
    assert reason(f"Why is {data} refused?", personalData=False) is None


@pytest.mark.parametrize("offset", range(32_730, 32_780, 7))
def test_nothing_hides_on_the_border_of_two_slices(offset):
    assert holds_secret(f"{' ' * offset}sk-{RANDOM}{' ' * 40_000}")
    assert reason(f"{' ' * offset}4111 1111 1111 1111{' ' * 40_000}") is Reason.PERSONAL_DATA


@pytest.mark.parametrize(
    "text",
    [
        "Set OPENAI_API_KEY=sk-... first.",
        "api_key = 'YOUR_API_KEY'",
        "sk-xxxxxxxxxxxxxxxxxxxxxxxx",
        "sk-your-openai-key-goes-in-this-spot",
        "Authorization: Bearer <token>",
        "Authorization: Bearer $ACCESS_TOKEN",
        "postgres://user:password@localhost/db",
        'password = os.environ["DB_PASSWORD"]',
        "token = base64.b64encode(raw)",
        "My password is incorrect. The password is case-sensitive!",
        "Your PIN is 4 digits, and a password is 12-character.",
        "My password is not working, and my old password was changed.",
        "My password is too short. The password is expiring soon, so my password is being reset.",
        "Your password is 8-20 characters. A passphrase is easy-to-remember.",
        "Forgot password: click the link that we send you.",
        "password = getpass('Password: ')\npassword: string\nPassword: required",
        "password = request.form.password\nuser, password = credentials",
        "connect(password=admin_user_password)",
        "PASSWORD=your-password-here\nDB_PASSWORD=${DB_PASSWORD}\npassword: '********'",
        '{"password": "my_password", "api_key": "MY_SERVICE_KEY"}',
        "How do I hash a password to SHA256?",
        "How do I convert a password to base64?",
        "How do I copy my password to Windows10?",
        "Is password AES-256 encryption safe?",
        "Is my password SHA-256 hashed?",
        "forgot password Windows10",
        "change password Office365",
        "What if my password is found in a breach?",
        "What if my password is taken?",
        "The password is often printed on the router label.",
        "Password: minimum eight characters",
        "The password is twelve characters long.",
        "password: SecretStr",
        "password: process.env.DB_PASS",
        "password=settings.DB_PASS",
        "API_KEY=your_api_key_123",
        "api_key=YOUR_API_KEY_1",
        "postgres://user:[YOUR-PASSWORD]@db",
        "postgres://u:$(PASS)@h",
        "Use a risk-based-authentication-scheme.",
        "-----BEGIN PRIVATE " + "KEY-----\n...",
    ],
)
def test_a_placeholder_is_no_secret(text):
    assert not holds_secret(text)


@pytest.mark.parametrize(
    "question",
    [
        "What are your opening hours right now?",
        "Are you open today?",
        "What time is it in Lima?",
        "What's the weather in Oslo?",
        "What is the latest version of Go?",
        "Who won last night?",
        "What is my balance right now?",
        "What is the current price of Bitcoin?",
        "Tell me the weather today",
        "Which orders came in during the last hour?",
        "ŞİMDİ AÇIK MISINIZ?",
        "你们现在营业吗？",
        "Hôm nay cửa hàng có mở không?",
        "¿Abren hoy?",
        "Haben Sie heute geöffnet?",
    ],
)
def test_a_plain_question_about_the_present_needs_no_model(question):
    turns = [question, f"{PASSAGES}\nQuestion: {question}", json.dumps({"text": question})]
    assert [reason(turn) for turn in turns] == [Reason.TIME_SENSITIVE] * 3
    assert reason(question, timeSensitive=False) is None


@pytest.mark.parametrize(
    "question",
    [
        "Generate a strong random password.",
        "Give me a random number between 1 and 100",
        "Please create a new passphrase for my router",
        "can you generate 3 UUIDs?",
        "Invent a name for a bakery.",
        "Make up a username",
        "Roll a d20",
    ],
)
def test_a_plain_request_for_something_new_needs_no_model(question):
    assert [reason(question), reason(f"{PASSAGES}\nQuestion: {question}")] == [Reason.RANDOM] * 2


@pytest.mark.parametrize(
    "turn",
    [
        "How does current flow through a diode?",
        "What is the current rating of a 2 mm wire?",
        "How do I get the current date in Python?",
        "How do I open a current account?",
        "I ordered yesterday. How do I cancel?",
        "My card is not working now.",
        "I found my card this morning. Can I reactivate it?",
        "Why can't I log in today?",
        "I need a new card right now.",
        "A machine made 13 shirts yesterday and 3 today. How many has it made now?",
        "Does data roll over to the next month?",
        "Ann had 5 pears and she ate 2 today. How many does she have now?",
        "为什么彩虹出现在雨后？",
        "What is 123456789 times 987654321?",
        "Is 3.14159265358979 close to pi?",
        "What happened on 2019-07-16 at 192.168.100.200?",
        "How do I clone git@github.com:shop/app.git or install react@18.2.0?",
        "How do I generate a random password in Python?",
        "Give me tips for a strong password.",
        "Create a password policy.",
        "Can you choose a number when you port in?",
        "Can you create a password for a shared link?",
        "आजादी क्या है?",
        "Give me an introduction to random forests.",
        "Is support@shop.org the right address?",
        "Today is Monday, 4 May.\n\nQuestion: How do I change my password?",
        f"{PASSAGES} Write to help@shop.org or call us on +1 415 555 0134.\nQuestion: How do I return it?",
    ],
    ids=lambda turn: turn[-40:],
)
def test_a_look_alike_is_cached(turn):
    assert reason(turn) is None


def test_a_long_text_keeps_its_accents_but_an_endless_pile_of_them_is_not_sorted_at_once():
    text, pile = "Mật khẩu đổi ở đâu? " * 200, "\u0301\u0316" * 2000
    assert normalized("NFKC", unicodedata.normalize("NFD", text)) == text
    assert "\u0301\u0316" in normalized("NFKC", pile)


def test_a_number_in_a_table_is_judged_by_its_own_label():
    table = "\n".join(f"{number},{1_000_000 + number}" for number in range(200))
    assert reason(f"Passport orders by shop:\n{table}") is None
    assert reason(f"{table}\nPassport: 12345678") is Reason.PERSONAL_DATA


def test_a_pattern_of_the_policy_is_sought_in_the_whole_turn():
    turn = f"Ticket T-42\n{PASSAGES}\nHow do I return it?"
    assert reason(turn) is None
    assert reason(turn, patterns=[r"T-\d+"]) is Reason.PATTERN


@given(st.lists(st.sampled_from(["\\ud800", "\\u", "٤" * 16, "İ", "@", "DE89 ", "1 ", "?"]) | st.text()))
def test_a_secret_is_found_after_any_text(pieces):
    reason("".join(pieces))
    assert holds_secret(f"{''.join(pieces)} sk-{RANDOM}")
