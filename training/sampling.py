"""Draws the examples that each model is trained on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from random import Random
from typing import NamedTuple

from likewise.matching.exchange import LANGUAGES, OTHER_LANGUAGE, Ask, Kind, exchange_text, question_text
from likewise.matching.template import Split
from training.corpus import Exchange, Family, Pair, phrases

_MATCHES, _RETYPINGS = 0.48, 0.05
"""Shares of the drawn pairs, and of the matches among them."""
_ASIDES = 0.05
_REPLIES_REPLACED = {
    Kind.ANSWER: 0.12,
    Kind.PERSONAL: 0,
    Kind.LITERAL: 0.4,
    Kind.MOMENT: 0.25,
    Kind.RANDOM: 0.25,
}
_FOR_ANY_PAIR = 0.3
"""The weight of a pair that the small model already gets right, beside its error of up to 1."""


def draw_pairs(families: Sequence[Family], count: int, random: Random) -> list[Pair]:
    """Goes round the families, so that each gives about as many pairs, and none is drawn twice."""
    drawn = []
    for same, share in ((True, _MATCHES), (False, 1 - _MATCHES)):
        piles = [family.pairs(same=same) for family in random.sample(families, len(families))]
        rounds = zip_longest(*(random.sample(pile, len(pile)) for pile in piles))
        drawn += [pair for round_ in rounds for pair in round_ if pair][: round(count * share)]
    return drawn


def swapped(pair: Pair) -> Pair:
    return replace(pair, a=pair.b, b=pair.a)


def with_retypings(pairs: Sequence[Pair], random: Random) -> list[Pair]:
    """Some matches become one text typed twice. Careless typing comes with both labels."""
    changed = []
    for pair in pairs:
        chance = random.random()
        if pair.same and chance < _RETYPINGS:
            pair = replace(pair, b=_retyped(pair.a, random))
        elif chance > 0.9:
            pair = replace(pair, b=_retyped(pair.b, random))
        changed.append(pair)
    return changed


def with_asides(pairs: Sequence[Pair], asides: Mapping[str, list[str]], random: Random) -> list[Pair]:
    """Opens one question of some pairs with a name or a pleasantry, whatever their label."""
    changed = []
    for pair in pairs:
        if pair.language in asides and random.random() < _ASIDES:
            a, b = random.sample([pair.a, pair.b], 2)
            pair = replace(pair, a=a, b=f"{random.choice(asides[pair.language])} {b}")
        changed.append(pair)
    return changed


def _retyped(text: str, random: Random) -> str:
    words = text.split()
    long = [at for at, word in enumerate(words) if len(word) > 6 and word.isalpha() and word.isascii()]
    if long and random.random() < 0.6:
        word = words[at := random.choice(long)]
        cut = random.randrange(2, len(word) - 2)
        slip = random.choice([word[cut + 1], word[cut + 1] + word[cut], word[cut] + word[cut : cut + 2]])
        words[at] = word[:cut] + slip + word[cut + 2 :]
    text = " ".join(words)
    [text] = random.choices([text, text.lower(), text.upper()], [4, 5, 1])
    return text.rstrip("?.？。") + random.choice(["", "", "?", "??"])


def hardest(pairs: Sequence[Pair], scores: Sequence[float], count: int, random: Random) -> list[Pair]:
    """Favours the pairs that a cheaper model gets wrong (weighted sampling without replacement)."""
    keys = [
        random.expovariate(_FOR_ANY_PAIR + abs(pair.same - score))
        for pair, score in zip(pairs, scores, strict=True)
    ]
    return [pairs[at] for at in sorted(range(len(pairs)), key=keys.__getitem__)[:count]]


def retrieval_batches(families: Sequence[Family], size: int, random: Random) -> list[list[tuple[str, str]]]:
    """Two wordings of each intent. A family stays together, as its lines are each other's hard negatives."""
    by_language: defaultdict[str, list[list[str]]] = defaultdict(list)
    for family in random.sample(families, len(families)):
        by_language[family.language] += [line for line in family.lines if len(line) > 1]
    batches = [
        [(a, b) for a, b in (random.sample(line, 2) for line in lines[start : start + size])]
        for lines in by_language.values()
        for start in range(0, len(lines), size)
    ]
    return random.sample(batches, len(batches))


class Labelled(NamedTuple):
    text: str
    kind: Kind
    language: str | None
    """None where the text does not teach it."""


class Variations:
    """Varies the form of exchanges, so that it says nothing of their kind."""

    def __init__(self, exchanges: Sequence[Exchange], random: Random) -> None:
        self._random = random
        self._closings, self._placeholders = phrases("closings"), phrases("placeholders")["en"]
        self._plain: defaultdict[str, list[Exchange]] = defaultdict(list)
        for each in exchanges:
            self._plain[each.language] += [each] * (each.kind is Kind.ANSWER)
        self._ordinary = {_setting(each.ask) for plain in self._plain.values() for each in plain}

    def unanswered(self, questions: Sequence[tuple[str, str]]) -> list[Exchange]:
        """Ordinary questions of many topics and styles, given with their languages, as exchanges."""
        made = []
        for text, language in questions:
            system = self._random.choice(["", self._random.choice(self._plain[language]).ask.system])
            reply = self._beside_the_point(text, language)
            made.append(Exchange(language, Ask(system, Split("", text, "")), reply, Kind.ANSWER))
        return made

    def texts(self, exchanges: Sequence[Exchange]) -> list[Labelled]:
        return [
            Labelled(
                exchange_text(self._padded(each), each.ask.split.question, self._varied(each)),
                each.kind,
                None,
            )
            for each in exchanges
        ]

    def _padded(self, each: Exchange) -> Ask:
        """Some instructions come with passages, as in retrieval."""
        if self._random.random() > 0.05 or not (plain := self._plain[each.language]):
            return each.ask
        parts = [" ".join(other.answer for other in self._random.choices(plain, k=6)), each.ask.system]
        return replace(each.ask, system="\n".join(self._random.sample(parts, 2)))

    def _varied(self, each: Exchange) -> str:
        random, question, reply = self._random, each.ask.split.question, each.answer
        # Under a prompt that could mean either, only the reply shows a literal task.
        is_ambiguous = each.kind is Kind.LITERAL and _setting(each.ask) in self._ordinary
        if not is_ambiguous and random.random() < _REPLIES_REPLACED[each.kind]:
            reply = self._beside_the_point(question, each.language)
        elif each.kind is Kind.ANSWER and random.random() < 0.03:
            reply = f"{question} {reply}"
        if reply and each.language in self._closings and random.random() < 0.12:
            reply = " ".join([reply, *random.choices(self._closings[each.language], k=random.randint(1, 8))])
        return reply

    def _beside_the_point(self, question: str, language: str) -> str:
        """No reply, a placeholder or another question's answer. The rest must still be read."""
        random = self._random
        placeholder = random.choice(self._placeholders).format(number=random.randrange(99), question=question)
        others = [each.answer for each in random.choices(self._plain[language] or self._plain["en"])]
        return random.choice(["", placeholder, placeholder, *others])


def _setting(ask: Ask) -> str:
    """What could set a task: the instructions and earlier turns, or else the message itself."""
    return ask.system + ask.earlier or ask.split.question


def questions_alone(exchanges: Sequence[Exchange]) -> list[Labelled]:
    """The exchanges' questions, where those show the kind."""
    ordinary = {each.ask.split.question for each in exchanges if each.kind is Kind.ANSWER}
    texts = []
    for each in exchanges:
        ask, kind = each.ask, Kind.ANSWER if each.kind is Kind.PERSONAL else each.kind
        if kind is not Kind.LITERAL or not (ask.system or ask.earlier or ask.split.question in ordinary):
            language = each.language if each.language in LANGUAGES and kind is not Kind.LITERAL else None
            texts.append(Labelled(question_text(ask.split.question), kind, language))
    return texts


def question_texts(questions: Sequence[tuple[str, str]]) -> list[Labelled]:
    """Ordinary questions, given with their languages."""
    return [
        Labelled(question_text(text), Kind.ANSWER, language if language in LANGUAGES else OTHER_LANGUAGE)
        for text, language in questions
    ]
