import pytest

from likewise.matching.matcher import Checks, Matcher
from likewise.trial import Trial
from likewise_embedder.local import LocalModels


@pytest.fixture(scope="session")
def models():
    return LocalModels()


@pytest.fixture
def decide(models):
    """What happens to one text when another is stored, with the real models and the default settings."""
    trial = Trial(Matcher(models), Checks())

    async def decide(stored, asked, *, system="", answer="Answer 17 to your question.", earlier=""):
        return await trial.decide(stored, asked, system=system, answer=answer, earlier=earlier, steps=[])

    return decide
