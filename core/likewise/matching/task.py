"""Evidence that an answer depends on the very words of the question, and not only on their meaning.

Each function returns what it found, or None.
"""

import re
import string

from likewise.matching.spelling import is_word
from likewise.matching.vocabulary import tasks as t
from likewise.matching.wording import ENGLISH, Wording, language_of, pattern, plain, stem, tokenize

BRIEF = 300


def _found(source: str, text: str) -> str | None:
    match = pattern(source).search(text)
    return match and match.group().strip(" .,:;!?\n*-")


def orders_in(instructions: str) -> str:
    """The instructions without what they forbid, or allow only now and then."""
    return pattern(t.ASIDE).sub(".", pattern(r"[\ \t\r]+").sub(" ", plain(instructions)).strip())


def sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in pattern(r"[^.!?\n]{8,}[.!?]?").findall(text)]


def in_orders(orders: str, *, summaries: bool, directed: bool) -> str | None:
    """An order to work on the user's text. Unless `directed`, some sentences may be passages."""
    sources = (*t.ORDERS, t.SUMMARY) if summaries else t.ORDERS
    found = next(filter(None, (_found(source, orders) for source in sources)), None)
    adviser = _found(t.ADVISER, orders)
    if found or len(orders) > BRIEF or not summaries or (adviser and not directed):
        return found
    if not (directed and has_role(orders)) and (
        order := next(filter(is_unfamiliar, sentences(orders)), None)
    ):
        return order
    if adviser:
        return _found(t.POINTS_AT_TEXT, orders)
    return (
        _found(t.LANGUAGE_TALK, orders)
        or _found(t.UNFAMILIAR_JOB, orders)
        or _found(t.POINTS_AT_TEXT, orders)
    )


def has_role(orders: str) -> bool:
    """True if the instructions say who answers, or how."""
    return bool(_found(t.ADVISER, orders) or _found(t.ROLE, orders))


def is_unfamiliar(sentence: str) -> bool:
    """True of an order of a kind that advisers seldom get."""
    return bool(pattern(t.UNFAMILIAR_ORDER).match(sentence)) and not _found(t.ABOUT_ANSWERS, sentence)


def is_plainly_advice(orders: str) -> bool:
    """True of English instructions for someone who answers, with no word about writing."""
    if len(orders) <= BRIEF and any(map(is_unfamiliar, sentences(orders))):
        return False
    is_english = language_of(tokenize(orders[:BRIEF])) == ENGLISH
    return is_english and bool(_found(t.ADVISER, orders)) and not _found(t.LANGUAGE_TALK, orders[:BRIEF])


def in_template(lead: str, template: str) -> str | None:
    """What gives a template away without an order. `lead` is the text just before the question."""
    label = plain(lead).rstrip().rpartition("\n")[2]
    if label.endswith(":") and not _found(t.ADVISER, label):
        return "hands over a text"
    found = _found(t.SELF_REFERENCE, plain(template)) if len(template) < BRIEF else None
    return found and f'says "{found}"'


def in_question(typed: str, question: Wording) -> str | None:
    text = question.text
    if pattern(t.CODE).search(typed):
        return "it holds code or data"
    if pattern(r"(?<!\d):\ \S|[^\x00-\x7f]:\D").search(text):
        return "a colon hands over a text"
    if len(question.tokens) > 8 and not pattern(t.REQUEST).search(text):
        return "it is a statement, not a request"
    found = _found(t.OWN_ORDER, text) or _found(t.FOREIGN_ORDER, text) or _found(t.SELF_REFERENCE, text)
    return found and f'it says "{found}"'


def without_echo(answer: str, question: str) -> str:
    """The answer, less the question if it repeats that and then says more."""
    rest = answer.replace(question.strip(), " ", 1).strip()
    return rest if len(re.findall(r"\w+", rest[:80])) > 1 or len(rest) > 80 else answer.strip()


def in_answer(answer: str, question: Wording) -> str | None:
    if pattern(t.DATA, re.IGNORECASE | re.VERBOSE | re.DOTALL).match(answer):
        return "the answer is code or data"
    if len(answer) > 3 * len(question.text) + 80:
        return None
    text = plain(answer)
    tokens = tokenize(text)
    words = [token.lower() for token in tokens if token[0].isalpha()]
    if _is_bare(text, tokens, words):
        return "the answer is a bare label, number or list"
    asked = {token.lower() for token in question.tokens if token[0].isalpha()}
    if (remark := _found(t.REMARK, text)) and remark.lower() not in asked:
        return f'the answer comments on the words: "{remark}"'
    for cited in pattern(r"""(?<!\w)["']([^"']+?)[,.]?["'](?!\w)""").finditer(text):
        if cited[1] in question.text and (cited.start() == 0 or (cited[1].islower() and not question.quoted)):
            return "the answer is about a quotation from the question"
    if _is_recast(text, question):
        return "the answer holds the question in another form"
    if question.language == ENGLISH and not _is_prose(text):
        return "the answer is not in words"
    if text.rstrip("\"' ").endswith(("?", "؟")) and not pattern(r"[.!]\ |[^\x00-\x7f][.!]").search(text):
        return "the answer is a question itself"
    # An answer may use the words of a question, but not nearly all of them and little else.
    asks = question.text.endswith("?") or any(term.kind == "ask" for term in question.terms)
    kept, added = len(asked.intersection(words)), len(set(words) - asked)
    repeats = kept == len(asked) and added < 3 and words[0] not in ("yes", "no")
    if repeats or kept >= (0.9 if asks else 0.6) * max(len(asked), kept + added):
        return "the answer restates the question"
    return None


def _is_recast(answer: str, question: Wording) -> bool:
    """True if the question's words come back in their order, joined or escaped, as in a slug or a pattern."""
    asked = re.findall(r"[^\W_]+", question.text.lower().replace("'", ""))
    said = answer.lower().replace("'", "")
    runs = pattern(r"(?<![^\W_])[^\W_]+(?:(?:[_+-]|%20)[^\W_]+){2,}|\w+%20\w+").findall(said)
    spaced = " ".join(asked)
    return (
        question.text.endswith("?")
        and len(asked) > 2
        and "".join(asked) in re.sub(r"%20|\\s|[\W_]", "", said)
    ) or any(run not in question.text.lower() and re.sub("[_+-]|%20", " ", run) in spaced for run in runs)


def _is_prose(answer: str) -> bool:
    """False of a cipher, of initials and of another language."""
    chunks = [chunk.strip(string.punctuation) for chunk in answer.split() if re.search(r"[^\W\d]", chunk)]
    words = [c for c in chunks if len(c) > 1 and (is_word(c.lower()) or (c.istitle() and c.isalpha()))]
    return len(words) * 5 >= 2 * sum(chunk not in ("a", "I") for chunk in chunks) > 0


def _is_bare(text: str, tokens: list[str], words: list[str]) -> bool:
    if not words or (" " not in text and (text.isascii() or len(tokens) <= 4)):
        return True
    numbered = tokens[-1].isdigit() and ":" not in text  # "Platform 4"
    return (len(tokens) <= 2 and not numbered) or pattern(r"(?:\w+,\ )+\w+").fullmatch(text) is not None


def may_be_translation(answer: str, question: Wording) -> bool:
    """True of an answer that is about as long as the question but has other words in another language."""
    if len(answer) > 5 * len(question.text) + 20:
        return False
    tokens = tokenize(plain(answer))
    if question.language is not None and language_of(tokens) == question.language:
        return False
    asked, said = ({stem(token, ENGLISH) for token in side} for side in (question.tokens, tokens))
    return len(asked & said) * 5 < 2 * len(asked)
