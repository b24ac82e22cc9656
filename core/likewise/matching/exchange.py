"""The kinds of exchange, and the text from which the classifier tells them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from likewise.matching.patterns import ends
from likewise.matching.template import Split
from likewise.policy import Bypass
from likewise.reasons import Reason

OTHER_LANGUAGE = "other"
LANGUAGES = (*"en es de fr pt it ja ko zh vi ru tr hi ar".split(), OTHER_LANGUAGE)  # noqa: SIM905

# In bytes. With the longest question, these fit the classifier's window in prose of any script.
_SYSTEM, _TEMPLATE, _EARLIER, _ANSWER, _MIDDLE = 480, 300, 320, 330, 140
_LONGEST_READ = 8000
_ABOUT_THE_MESSAGE = "user users message messages input text sends writes types reply output"


class Kind(StrEnum):
    ANSWER = "answer"
    """A question answered. It may serve other wordings."""
    PERSONAL = "personal"
    """The answer repeats its asker's name or circumstances, so it serves only the same question, retyped."""
    LITERAL = "literal"
    """Work on the very words, which serves only identical requests."""
    MOMENT = "moment"
    """A question about the present, which is not stored."""
    RANDOM = "random"
    """A request for something random, invented or secret, which is not stored."""

    @property
    def mark(self) -> str:
        """How an entry records the verdict."""
        return f"kind:{self}"

    @classmethod
    def marked(cls, marks: frozenset[str]) -> "Kind | None":
        return next((kind for kind in cls if kind.mark in marks), None)

    def bypass(self, bypass: Bypass) -> Reason | None:
        """Why such an exchange is not stored."""
        if self is Kind.MOMENT and bypass.time_sensitive:
            return Reason.TIME_SENSITIVE
        return Reason.RANDOM if self is Kind.RANDOM else None

    def refusal(self, bypass: Bypass) -> Reason | None:
        """Why such an exchange serves no other wording."""
        if self is Kind.LITERAL:
            return Reason.LITERAL_TASK
        return Reason.PERSONAL_ANSWER if self is Kind.PERSONAL else self.bypass(bypass)


KIND_MARKS = frozenset(kind.mark for kind in Kind)


@dataclass(frozen=True, slots=True)
class Reading:
    """A classifier's verdict on a text."""

    kind: Kind
    probability: float
    language: str | None
    """Of a question that was read alone. None unless the verifiers have been measured in it."""

    @classmethod
    def of(cls, probabilities: Mapping[str, float] | None) -> "Reading":
        """Kinds and languages share one softmax, so each counts only against its own group."""
        if not probabilities:
            return cls(Kind.LITERAL, 1, None)  # What could not be read serves only identical requests.
        kind = max(Kind, key=probabilities.__getitem__)
        language = max(LANGUAGES, key=probabilities.__getitem__) if "en" in probabilities else OTHER_LANGUAGE
        share = probabilities[kind] / (sum(probabilities[each] for each in Kind) or 1)
        return cls(kind, share, None if language == OTHER_LANGUAGE else language)

    def __str__(self) -> str:
        return f"{self.kind} {self.probability:.3f}"


@dataclass(frozen=True, slots=True)
class Ask:
    system: str
    """All system and developer text; empty if there is none."""
    split: Split
    earlier: str = ""
    """The turns before the question, one a line."""


def question_text(question: str) -> str:
    return f"User: {question.capitalize() if question.isupper() else question}"


def exchange_text(ask: Ask, question: str, answer: str) -> str:
    """`question` was asked in the context of `ask`. Long parts are read by their two ends."""
    template = ends(f"{ask.split.before} {ask.split.after}", _TEMPLATE)
    parts = {
        "System": f"{_excerpt(ask.system, _SYSTEM, _ABOUT_THE_MESSAGE)} {template}".strip(),
        "Earlier": ends(ask.earlier, _EARLIER),
        "User": " ".join(question.split()),
        "Reply": _excerpt(final_answer(answer), _ANSWER, question),
    }
    return "\n".join(f"{label}: {text}" for label, text in parts.items() if text)


def final_answer(reply: str) -> str:
    """Without the reasoning and the field markers that some models and frameworks write around it."""
    text = reply.rpartition("</think>")[2]
    if "[[ ## " in text:
        fields = re.split(r"\[\[ ## (\w{1,64}) ## \]\]", text)
        said = zip(["", *fields[1::2]], fields[::2], strict=True)
        text = "\n".join(value.strip() for name, value in said if name != "reasoning")
    return text.strip()


def _excerpt(text: str, size: int, topic: str) -> str:
    """A long text's ends, and the sentence between them that has most of the words of `topic`."""
    shown = ends(text, size)
    if " … " not in shown:
        return shown
    wanted = set(re.findall(r"\w{4,}", topic.lower()))
    hidden = [part for part in re.split(r"(?<=[.!?。！？])\s*|\n", text[:_LONGEST_READ]) if part not in shown]
    middle = max(
        hidden, key=lambda part: len(wanted.intersection(re.findall(r"\w+", part.lower()))), default=""
    )
    return shown.replace(" … ", f" … {ends(middle, _MIDDLE)} … ", 1)
