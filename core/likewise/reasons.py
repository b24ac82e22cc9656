"""Why a request was or was not served from the cache: one word for headers, metrics and docs."""

from enum import StrEnum
from typing import Self


class Reason(StrEnum):
    sentence: str

    def __new__(cls, word: str, sentence: str = "") -> Self:
        member = str.__new__(cls, word)
        member._value_ = word
        member.sentence = sentence
        return member

    @property
    def is_hit(self) -> bool:
        return self in (Reason.EXACT, Reason.SIMILAR, Reason.LEARNED)

    EXACT = "exact", "An identical request was answered before, or was in flight."
    SIMILAR = "similar", "Another wording of the question was answered before, and passed every check."
    LEARNED = "learned", "The stored questions around this one agree on the answer, clearly enough."

    # The cache is not used at all.
    ROUTE = "route", "This route is relayed, not cached."
    BROWSER = "browser", "The request has an `Origin`, and only the provider can answer for CORS."
    DISABLED = "disabled", "The policy or a rule has `mode: Disabled`."
    NO_POLICY = "no-policy", "No policy has this upstream, or the control plane has been silent for 10 s."
    TOO_LARGE = "too-large", "The body is past the size limit."
    MALFORMED = "malformed", "The body cannot be read, or is not a request of this API."
    OVERLOADED = "overloaded", "The sidecar's buffers are full, so it only relays."
    TENANT_MISSING = "tenant-missing", "The request names no tenant."
    TENANT_UNKNOWN = "tenant-unknown", "The tenant is not in `tenant.allowed`."
    NO_COLLECTION = "no-collection", "The tenant has no collection, since the installation's cap is reached."
    VARY_MISSING = "vary-missing", "A header of `scope.varyBy` is missing."
    BAD_TAGS = "bad-tags", "`Likewise-Tags` has too many tags, or one that is too long."
    SETTLING = "settling", "A source of the answer has just changed, and not every pod may have it yet."
    OUTSIDE_STATE = "outside-state", "The answer depends on something outside the request, such as a search."
    TEMPERATURE = "temperature", "The request's temperature asks for answers that vary."
    TIME_SENSITIVE = "time-sensitive", "The question asks about the present moment."
    RANDOM = "random", "The request asks for something random, invented or secret."
    PERSONAL_DATA = "personal-data", "The question holds personal data."
    SECRET = "secret", "The question holds a key, a token or a password."
    PATTERN = "pattern", "The question matches one of `bypass.patterns`."

    # The cache is not read, but the reply may be stored.
    NO_CACHE = "no-cache", "The caller asked for a fresh answer."
    CREDENTIAL = "credential", "The provider rejected this credential, or has not accepted it lately."
    SHADOW = "shadow", "This would have been a hit, but the mode is `Shadow`."
    AUDIT = "audit", "This would have been a hit, and went upstream to check the stored answer."
    OVER_BUDGET = "over-budget", "This would have been a hit, but its pool has made too many errors."
    EMBEDDER_DOWN = "embedder-down", "The embedder failed or was too slow, or its breaker is open."
    VERIFIER_DOWN = "verifier-down", "A judge or model that `verifiers` names gave no clear verdict in time."
    INDEX_DOWN = "index-down", "The index failed or was too slow, or its breaker is open."
    INTERNAL_ERROR = "internal-error", "The lookup met a bug, which the log shows."

    # No identical request is stored, and no other wording could be proved.
    EXACT_ONLY = "exact-only", "Only identical requests match: by policy, header, or a Responses `store`."
    NO_QUESTION = "no-question", "The request does not end in one clear question that the models can read."
    LITERAL_TASK = "literal-task", "The answer may depend on the very words, as in translating or extracting."
    PERSONAL_ANSWER = (
        "personal-answer",
        "A close question's answer repeats its asker's name or circumstances.",
    )
    NO_CANDIDATE = "no-candidate", "No stored question in this context is close enough."
    GUARD = "guard", "A close question differs in a number, a symbol, a quotation or a look-alike term."
    LANGUAGE = "language", "A close question is in another language, or in one that has no verifier."
    NOT_ENTAILED = "not-entailed", "The verifier did not find that each question entails the other."
    UNSURE = "unsure", "`Learned` has too little evidence for this answer, and no wording was proved."
