"""Finds a person's own contact details and numbers, and tells them from a company's."""

import re

from likewise.matching.wording import pattern
from likewise.screening.scanning import slices

_DOMAIN = r"@(?<=[a-z0-9_]@)[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){0,4}\.[a-z]{2,24}(?![a-z]|:[\w~/])"
_SHARED_MAILBOX = r"""(?<![a-z0-9._])(?:support|help(?:desk)?|info|contact|hello|sales|billing|service|care|hr
    |it|team|office|privacy|legal|security|press|orders?|returns|accounts|feedback|no-?reply|customer[._-]?\w+
    |careers|jobs|cskh|hotro|lienhe|kefu|soporte|kontakt)\Z"""
_DIGITS = r"\d(?:[\ .()-]{0,2}\d){5,30}+"
_PHONE = r"""\(?[2-9]\d\d(?:\)\ ?|[\ .-])\d{3}[\ .-]\d{4} | 1[\ .-]\(?\d{3}[)\ .-]+\d{3}[\ .-]\d{4}
    | 1[3-9]\d[\ -]?\d{4}[\ -]?\d{4} | 0[1-9](?:[\ .)-]{0,2}\d){8,9}"""
_PHONE_WORD = r"""(?:phone|mobile|cell|\btel\b|whatsapp|(?:call|text|reach)\ me|my\ number|电话|手机|電話
    |điện\ thoại|sđt|zalo|teléfono|téléphone|telefon|телефон|전화)\D{0,20}\Z"""
_TOLL_FREE = r"1?8(?:00|88|77|66|55|44|33)\d{7}|0800\d+|400\d{7}|1[89]00\d{4,6}"
_IDENTITY = r"\d{3}-\d\d-\d{4} | \d{4}(?:[\ -]\d{4}){3} | \d{6}(?:19|20)\d\d[01]\d[0-3]\d{4,5}"
_IDENTITY_WORD = r"""(?:passport|\bssn|social\ security|national\ id
    |(?:licen[cs]e|account|card|id)\ (?:number|no\b)|date\ of\ birth|\bdob\b|i\ was\ born|身份证|护照|卡号
    |cccd|cmnd|căn\ cước|hộ\ chiếu|số\ (?:tài\ khoản|thẻ)|\bdni|\bcpf)[^\d.?]{0,20}\Z"""
_IBAN = r"(?-i:\b[A-Z]{2}\d\d(?:\ ?[A-Z0-9]{4}){2,7}(?:\ ?[A-Z0-9]{1,3})?\b)"
_HOME = (
    r"(?:i\ live\ at|my\ (?:\w+\ )?address\ is:?)\ \d{1,5}\w?,?\ [a-z]|我的?家?(?:住在|地址是)\w{2,20}\d号"
)
_MINE = r"(?:\b(?:my|me|i'm|i\ am|tôi|mình|mi|mon|meine?|meu)\b|我(?!们))[^.!?\n]*\Z"
_THEIRS = r"""(?:\b(?:us|our|support|hotline|helpline|helpdesk|desk|office|team|service|sales|store|department
        |contact|chúng\ tôi|tổng\ đài|hỗ\ trợ|liên\ hệ)\b|客服|热线|我们)[^!?\n]*\Z"""
_LEAD = 60


def holds_personal_data(turn: str, question: str | None) -> bool:
    if question is not None and any(_holds(piece, asked=True) for piece in slices(question)):
        return True
    return turn != question and any(_holds(piece, asked=False) for piece in slices(turn))


def _holds(text: str, *, asked: bool) -> bool:
    """`asked` says that the text is the user's own, and not perhaps a retrieved passage."""

    def is_personal(lead: str, *, shared: bool) -> bool:
        if not shared and (asked or not pattern(_THEIRS).search(lead)):
            return True
        return pattern(_MINE).search(lead.replace("chúng tôi", "")) is not None

    for address in pattern(_DOMAIN).finditer(text):
        lead = _lead(address)
        if is_personal(lead, shared=pattern(_SHARED_MAILBOX).search(lead) is not None):
            return True
    if not pattern("[0-9]").search(text):
        return False
    for number in pattern(_DIGITS).finditer(text):
        lead, digits = _lead(number), pattern(r"\D").sub("", number.group())
        if pattern(r"[0-9][.,]\Z").search(lead[-2:]):
            continue  # the tail of a longer number
        if _is_card(digits) or pattern(_IDENTITY).fullmatch(number.group()) or _is_iban(number):
            return True
        if pattern(_IDENTITY_WORD).search(lead):
            return True
        shared = pattern(_TOLL_FREE).fullmatch(digits) is not None
        if _is_phone(number.group(), len(digits), lead) and is_personal(lead, shared=shared):
            return True
    lower = text.lower()
    return any(cue in lower for cue in ("live at", "address is", "我")) and bool(pattern(_HOME).search(text))


def _lead(found: re.Match[str]) -> str:
    return found.string[max(0, found.start() - _LEAD) : found.start()]


def _is_phone(number: str, length: int, lead: str) -> bool:
    international = pattern(r"(?:\A|[^\d\ ]\ ?)\+\Z").search(lead[-3:]) and length > 8
    return 7 <= length <= 15 and bool(
        international or pattern(_PHONE).fullmatch(number) or pattern(_PHONE_WORD).search(lead)
    )


def _is_card(digits: str) -> bool:
    # An expiry date or a code may follow the number.
    return digits[0] in "23456" and any(
        sum(sum(divmod(int(digit) * (1 + at % 2), 10)) for at, digit in enumerate(digits[size - 1 :: -1]))
        % 10
        == 0
        for size in {min(len(digits), 16), min(len(digits), 19)}
        if size >= 14
    )


def _is_iban(number: re.Match[str]) -> bool:
    found = pattern(_IBAN).search(number.string, max(0, number.start() - 12), number.end() + 24)
    code = found.group().replace(" ", "") if found else ""
    return bool(code) and int("".join(str(int(char, 36)) for char in code[4:] + code[:4])) % 97 == 1
