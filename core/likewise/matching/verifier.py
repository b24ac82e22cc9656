"""What the verifier is shown, and how sure it has to be."""

from collections import Counter

from likewise.matching.guards import own_terms
from likewise.matching.vocabulary import english
from likewise.matching.wording import CHINESE, ENGLISH, Wording, pattern, tokenize

# The verifier takes neighbours such as "repair" and "replace" for synonyms. The embedder seldom does.
SIMILARITY_OF_SYNONYMS = 0.9
# Outside English, a word that only one question has must leave the verifier in no doubt.
ENTAILMENT_OF_ADDITIONS = 0.8


def distrust(a: Wording, b: Wording) -> str | None:
    """Why the verifier may not judge this pair."""
    if a.language == b.language:
        return None if a.language else "the verifier has not been measured in this language"
    # Bare keywords have no language of their own.
    known, bare = (a, b) if a.language else (b, a)
    if known.language == ENGLISH and bare.language is None and set(bare.content) <= set(known.content):
        return None
    return f"{a.language or 'another language'} against {b.language or 'another language'}"


def statement(question: Wording, other: Wording) -> str:
    """The verifier was trained on English statements, and stumbles over how a question is put."""
    text = question.text.rstrip("?.! ")
    if question.language in (ENGLISH, None):
        for frame, plainly in english.FRAMES:
            text = pattern(frame).sub(plainly, text)
    elif not has_addition(question, other):
        # The guards have compared the grammar, which leaves the order of the content.
        text = ("" if question.language == CHINESE else " ").join(question.content)
    return f"{text[:1].upper()}{text[1:]}."


def has_addition(a: Wording, b: Wording) -> bool:
    """True outside English if one question has a word that the other lacks."""
    return a.language not in (ENGLISH, None) and bool(own_terms(a, b) or own_terms(b, a))


def swaps_a_word(a: Wording, b: Wording) -> bool:
    """True if one unknown word stands in the place of another, and little else has changed."""
    ours, theirs = (
        [term for term in own_terms(*pair) if term.kind != "acronym"] for pair in ((a, b), (b, a))
    )
    x, y = (Counter(tokenize(statement(*pair).lower())) for pair in ((a, b), (b, a)))
    if ours and theirs and _one_letter_apart(ours[0].text, theirs[0].text):
        return False  # The embedder is thrown by a misspelling, and the verifier is not.
    return bool(ours and theirs) and ((x - y) + (y - x)).total() <= 3


def _one_letter_apart(x: str, y: str) -> bool:
    return len(x) == len(y) > 4 and x[0] == y[0] and sum(map(str.__ne__, x, y)) == 1
