import numpy as np
import pytest

from likewise.matching.matcher import Ask, Candidate, Matcher
from likewise.matching.template import split
from likewise.matching.wording import search_text
from likewise.policy import Match
from likewise.reasons import Reason
from likewise_embedder.local import LocalModels


@pytest.fixture(scope="session")
def models():
    return LocalModels()


@pytest.fixture
def decide(models):
    """What happens to one text when another is stored, with the real models and the default settings."""
    matcher = Matcher(models)

    async def decide(stored, asked, *, system="", answer="Answer 17 to your question."):
        old, new = split(stored), split(asked)
        if not (old and new and (old.before, old.after) == (new.before, new.after)):
            return Reason.NO_QUESTION
        if refusal := await matcher.admits(Ask(system, new)):
            return refusal
        a, b = [np.frombuffer(await models.embed(search_text(s.question)), "<f4") for s in (old, new)]
        near = [Candidate(old.question, answer, float(a @ b))] if a @ b >= Match().min_similarity else []
        return (await matcher.prove(Ask(system, new), near, Match())).reason

    return decide
