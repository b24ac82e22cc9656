"""Evidence that an answer depends on the very words of the question, and not only on their meaning.

Each function returns what it found, or None.
"""

import re

from likewise.matching.vocabulary import tasks as t
from likewise.matching.wording import ENGLISH, Wording, language_of, pattern, plain, tokenize

_ORDERS = (
    rf"{t.LEAD_IN}{t.OPERATION}\b(?!\ (?:jargon|technical|complex|difficult|concepts|(?:our|the)\ polic))",
    rf"{t.LEAD_IN}{t.EVERYDAY_OPERATION}\ (?:(?:out|up|whether|if|how\ \w+)\ )?(?:(?:\w+\ ){{1,3}}(?:of|in|from)\ )?{t.INPUT}",
    t.WORKER,
    t.BARE_OUTPUT,
    t.FOREIGN_ORDER,
)
_SUMMARY = rf"{t.LEAD_IN}{t.SUMMARY}"
# Orders that are forbidden, conditional, or describe what somebody else does.
_ASIDE = r"""\b(?:never|do\ not|don't|if|when\ (?:asked|needed|necessary)|we|our)\ (?!answer\b)[^.;:!?\n]*"""
_CODE = r"```|[{};]\s*$|^\s*[{\[<]|\n[\ \t]"


def _found(source: str, text: str) -> str | None:
    match = pattern(source).search(text)
    return match and match.group().strip(" .,:;!?\n*-")


def in_instructions(text: str, *, summaries: bool) -> str | None:
    """An order to work on the user's text, in a system prompt or a template."""
    text = pattern(_ASIDE).sub(".", pattern(r"[\ \t\r]+").sub(" ", plain(text)).strip())
    orders = (*_ORDERS, _SUMMARY) if summaries else _ORDERS
    return next(filter(None, (_found(order, text) for order in orders)), None)


def in_template(lead: str, template: str) -> str | None:
    """What gives a template away without an order. `lead` is the text just before the question."""
    if lead.rstrip().endswith((":", "：")) and not names_an_adviser(lead.rstrip().rpartition("\n")[2]):
        return "hands over a text"
    found = _found(t.SELF_REFERENCE, template) if len(template) < 200 else None
    return found and f'says "{found}"'


def names_an_adviser(text: str) -> bool:
    return pattern(t.ADVISER).search(text) is not None


def in_question(typed: str, question: Wording) -> str | None:
    text = question.text
    if pattern(_CODE).search(typed):
        return "it holds code or data"
    if pattern(r"(?<!\d):\ \S|[^\x00-\x7f]:\D").search(text):
        return "a colon hands over a text"
    if len(question.tokens) > 9 and not pattern(t.REQUEST).search(text):
        return "it is a statement, not a request"
    order = rf"(?:^|[.!?]\ |\b(?:please|you|me)\ )(?:{t.OPERATION}\ |{t.EVERYDAY_OPERATION}\ (?:this\b|these\b|[\"']))"
    found = _found(order, text) or _found(t.FOREIGN_ORDER, text) or _found(t.SELF_REFERENCE, text)
    return found and f'it says "{found}"'


def without_echo(answer: str, question: str) -> str:
    """The answer, less the question if it repeats that and then says more."""
    rest = answer.replace(question, " ", 1).strip()
    return rest if len(re.findall(r"\w+", rest[:80])) > 1 or len(rest) > 80 else answer.strip()


def in_answer(answer: str, question: Wording) -> str | None:
    head = plain(answer[:600])
    tokens = tokenize(head)
    words = [token.lower() for token in tokens if token[0].isalpha()]
    if pattern(r"""(?:```\w*\s*)?(?:\{\s*"|\[\s*["\d{\[]|<\w+[\ >])|```.*```\Z""", re.DOTALL).match(answer):
        return "the answer is code or data"
    if " " not in head.strip() and (head.isascii() or len(tokens) <= 4):
        return "the answer is a bare label"
    if len(tokens) <= 2 and not (words and tokens[-1].isdigit() and ":" not in head) or not words:
        return "the answer is a bare label or number"
    if len(answer) > 3 * len(question.text) + 80:
        return None
    asked = {token.lower() for token in question.tokens if token[0].isalpha()}
    if (remark := _found(t.REMARK, head)) and remark.lower() not in asked:
        return f'the answer comments on the words: "{remark}"'
    if head.rstrip("\"' ").endswith(("?", "؟")) and not pattern(r"[.!]\ |[^\x00-\x7f][.!]").search(head):
        return "the answer is a question itself"
    kept = len(asked.intersection(words))
    asks = pattern(r"[?؟]").search(question.text) or any(term.kind == "ask" for term in question.terms)
    if kept >= (0.9 if asks else 0.6) * max(len(asked), len(set(words))):
        return "the answer restates the question"
    return None


def may_be_translation(answer: str, question: Wording) -> bool:
    """True of an answer that is about as long as the question but has other words in another language."""
    if len(answer) > 5 * len(question.text) + 20:
        return False
    tokens = tokenize(plain(answer))
    if question.language is not None:
        return language_of(tokens) != question.language
    return language_of(tokens) == ENGLISH or len(set(tokens) & set(question.tokens)) * 3 < len(
        question.tokens
    )
