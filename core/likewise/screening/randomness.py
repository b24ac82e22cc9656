"""Finds the plain requests for something random, invented or secret. The classifier finds the rest."""

from likewise.matching.patterns import lower_pattern, lowered

_REQUEST = r"""(?:\A|[.,!?:]\ |\bplease\ |\b(?:can|could)\ you\ (?=generate|.*\b(?:me|random)\b))
    (?:
    (?:generate|create|make|give|suggest|pick|choose|produce|tell)(?:\ me)?
        \ (?:(?!(?:of|for|on|about|to|that|with|my|the|how|why|what)\ )[\w-]+\ ){0,4}?
        (?:random(?!\ (?:forest|variable|walk|access|number\ gen))\b
        |(?:password|passphrase|pin|uuid|guid|api\ key|secret\ key)s?
            (?=\W*\Z|[.,]|\ (?:for|of|with|that|please)\b))
    | (?:invent|make\ up|come\ up\ with)\ (?:a|an|some|\d+)\b | (?:pick|choose)\ a\ number\b
    | roll\ (?:a\ |two\ |the\ )?(?:die|dice|\d*d\d+)\b | (?:flip|toss)\ a\ coin)"""


def asks_for_something_new(question: str) -> bool:
    return lower_pattern(_REQUEST).search(lowered(question)) is not None
