"""Caches whole RAG answers, so that a hit skips retrieval as well as the model.

Start `likewise serve`, then run `python examples/rag.py`. It needs no API key, and also runs with no cache.
"""

import sys

from likewise_client import Client

HANDBOOK = {
    "returns": "You can return an item within 30 days of delivery, with the label in the parcel.",
    "password": "To change your password, open Settings and then Security.",
}


def retrieve(question: str) -> str:
    words = set(question.lower().rstrip("?").split())
    return max(HANDBOOK, key=lambda page: len(words & set(HANDBOOK[page].lower().replace(",", "").split())))


def generate(question: str, page: str) -> str:
    """A real app calls its LLM here."""
    return f"The handbook says: {HANDBOOK[page]}"


def answer(cache: Client, question: str, version: str) -> str:
    found = cache.lookup(question, sources={"handbook": version})
    if found.answer is not None:
        return f"[{found.reason}] {found.answer}"
    page = retrieve(question)
    text = generate(question, page)
    # With the tag, `cache.invalidate(tags=["page:password"])` removes just what came from that page.
    cache.store(found, text, tags=[f"page:{page}"])
    return f"[{found.reason}] {text}"


if __name__ == "__main__":
    with Client("handbook", *sys.argv[1:]) as cache:
        for question, version in (
            ("How do I change my password?", "v1"),
            ("What's the way to change my password?", "v1"),
            ("What's the way to change my password?", "v2"),
        ):
            print(f"{version} {question}\n   {answer(cache, question, version)}")
