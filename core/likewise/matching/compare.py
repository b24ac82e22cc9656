"""Whether a stored answer would have been right, going by a fresh answer to the same question.

Labels, numbers and JSON are compared as values. Prose goes to the policy's judge, or else to a trained model.
"""

from collections.abc import Iterator

import msgspec

from likewise.finding import Finding
from likewise.matching.exchange import Reading, final_answer, question_text
from likewise.matching.guards import NUMBER, numbers_in
from likewise.matching.patterns import UNSPACED, ends, pattern, plain
from likewise.matching.replacement import LlmJudge
from likewise.models import ANSWER_VERIFIER, CLASSIFIER, ENGLISH_ANSWER_VERIFIER, Models
from likewise.screening import holds_secret

WRONG_BELOW, RIGHT_FROM = 0.2, 0.8
"""Scores of the model, which training calibrates to these."""

_LABEL_LENGTH, _LABEL_WORDS, _LABEL_SYLLABLES = 80, 4, 8
_MOST_FIELDS = 4
_LONGEST_JUDGED = 16_000
_QUESTION_BYTES, _ANSWER_BYTES = 200, (900, 400)
"""The second size is for text that takes too many tokens at the first."""

_TASK = (
    "An assistant was asked `question` and replied `reference`. Decide whether `candidate` would have been "
    "a right reply too. Wording, length, order and extra detail do not matter."
)
_VERDICTS = {
    "The candidate contradicts the reference on what was asked, or answers another question.": Finding.WRONG,
    "The candidate gives the same answer to what was asked.": Finding.RIGHT,
    "You cannot tell.": Finding.UNKNOWN,
}


def _number(text: str) -> float:
    value = float(text)
    return int(value) if value.is_integer() else value


_JSON = msgspec.json.Decoder(float_hook=_number)


def canonical(answer: str) -> str:
    """One spelling for equal labels and for equal JSON. Other text is only trimmed."""
    text = answer.strip()
    if text.startswith("```") and text.endswith("```") and text.count("```") == 2:
        text = pattern(r"\A[\w+-]*\ *\r?\n").sub("", text[3:-3], 1).strip()
    if (value := _structure(text)) is not None:
        return msgspec.json.encode(value, order="sorted").decode()
    if not _is_label(text):
        return text
    words = pattern(r"""^["'`*]+|["'`*]*\.?["'`*]*$""").sub("", plain(text)).split()
    # Case inside a word carries meaning, as in an identifier or an encoding.
    return (
        " ".join(word.lower() if word.isupper() or word[1:] == word[1:].lower() else word for word in words)
        or text
    )


def _structure(text: str) -> object:
    try:
        return _JSON.decode(text) if text.startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _is_label(text: str) -> bool:
    return (
        len(text) <= _LABEL_LENGTH
        and len(text.split()) <= _LABEL_WORDS
        and len(pattern(f"[{UNSPACED}]").findall(text)) <= _LABEL_SYLLABLES
    )


def _is_value(text: str) -> bool:
    """A label, a number or one unbroken token, but not a brief sentence such as "You can."."""
    text = text.strip()
    phrase = pattern(rf"[\s{UNSPACED}]").search(text)
    return not phrase or (_is_label(text) and not plain(text).endswith((".", "!", "?")))


async def compare(
    models: Models, question: str, stored: str, fresh: str, judge: LlmJudge | None = None
) -> Finding:
    """Raises `Unavailable` if the models fail."""
    stored, fresh = final_answer(stored), final_answer(fresh)
    old, new = canonical(stored), canonical(fresh)
    if not (old and new):
        return Finding.UNKNOWN
    if old == new:
        return Finding.RIGHT
    ours, theirs = _structure(old), _structure(new)
    differences = [(stored, fresh)] if ours is None or theirs is None else list(_differences(ours, theirs))
    prose = []
    for x, y in differences:
        if not (isinstance(x, str) and isinstance(y, str)):
            return Finding.WRONG
        if canonical(x) == canonical(y):
            continue
        if _is_value(x) and _is_value(y) and not _may_be_respelt(canonical(x), canonical(y)):
            return Finding.WRONG
        prose.append((x, y))
    if judge and prose:
        return await _judged(judge, question, stored, fresh)
    findings = [await _read(models, question, x, y) for x, y in prose[:_MOST_FIELDS]]
    if Finding.WRONG in findings:
        return Finding.WRONG
    return Finding.RIGHT if findings.count(Finding.RIGHT) == len(prose) else Finding.UNKNOWN


def _differences(ours: object, theirs: object) -> Iterator[tuple[object, object]]:
    pending = [(ours, theirs)]
    while pending:
        x, y = pending.pop()
        if isinstance(x, dict) and isinstance(y, dict) and x.keys() == y.keys():
            pending += [(x[key], y[key]) for key in x]
        elif isinstance(x, list) and isinstance(y, list) and len(x) == len(y):
            pending += zip(x, y, strict=True)
        elif x != y or type(x) is not type(y):
            yield x, y


def _may_be_respelt(x: str, y: str) -> bool:
    """As "1,000" and "1000", or "21 days" and "three weeks"."""
    ours, theirs = set(numbers_in(x)), set(numbers_in(y))
    if ours and ours == theirs:
        return pattern(rf"{NUMBER}|\s").sub("", x) == pattern(rf"{NUMBER}|\s").sub("", y) or " " in x + y
    return bool(ours) != bool(theirs) and " " in x + y


async def _judged(judge: LlmJudge, question: str, stored: str, fresh: str) -> Finding:
    if max(len(stored), len(fresh)) > _LONGEST_JUDGED or holds_secret(fresh):
        return Finding.UNKNOWN
    texts = {"question": question, "reference": fresh, "candidate": stored}
    verdict = await judge.decide(_TASK, texts, list(_VERDICTS))
    return Finding.UNKNOWN if verdict is None else list(_VERDICTS.values())[verdict]


def answers_text(question: str, stored: str, fresh: str, size: int = _ANSWER_BYTES[0]) -> tuple[str, str]:
    """What the model reads. A long answer is read by its two ends."""
    return f"{ends(question, _QUESTION_BYTES)} {ends(fresh, size)}", ends(stored, size)


async def _read(models: Models, question: str, stored: str, fresh: str) -> Finding:
    opening = question_text(ends(fresh, _QUESTION_BYTES))
    language = Reading.of(await models.classify(opening, CLASSIFIER, background=True)).language
    model = ENGLISH_ANSWER_VERIFIER if language == "en" else ANSWER_VERIFIER
    for size in _ANSWER_BYTES:
        if ends(stored, size) == ends(fresh, size) and stored.split() != fresh.split():
            break  # They differ only where the model would not look.
        scores = await models.entail([answers_text(question, stored, fresh, size)], model)
        if scores and (score := scores[0]) is not None:
            if score >= RIGHT_FROM:
                return Finding.RIGHT
            return Finding.WRONG if score < WRONG_BELOW else Finding.UNKNOWN
    return Finding.UNKNOWN
