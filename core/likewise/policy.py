"""The `SemanticCachePolicy` model: the one source of the file format and its reference page."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

from likewise.fields import (
    BaseUrl,
    Duration,
    HeaderName,
    Headers,
    JsonPath,
    LabelValue,
    Language,
    Model,
    Name,
    QuestionPattern,
    Regex,
    Tags,
    Text,
    Variable,
    cel,
    seconds,
)

API_VERSION = "likewise.dev/v1alpha1"
JUDGE_KEY_VARIABLE = "LIKEWISE_JUDGE_API_KEY"
MAX_TENANTS = 64
_ONE_WAY = "give `jsonPath` or `pattern`, not both"
_ONE_VERIFIER = "give `model` or `judge: true`, not both"
_NO_JUDGE = "a verifier has `judge: true`; add `judge` with its `url` and `model`"
_LANGUAGE_TWICE = "two verifiers name the same language; keep one"


class Api(StrEnum):
    OPENAI = "OpenAI"
    AZURE_OPENAI = "AzureOpenAI"
    ANTHROPIC = "Anthropic"
    GEMINI = "Gemini"


class Mode(StrEnum):
    SERVE = "Serve"
    SHADOW = "Shadow"
    DISABLED = "Disabled"


class Strategy(StrEnum):
    EXACT = "Exact"
    VERIFIED = "Verified"
    LEARNED = "Learned"


class Upstream(Model):
    name: Name
    """The first segment of the proxy's path: `/<name>/x` goes to `<url>/x`."""
    api: Api = Api.OPENAI
    """The API that the server speaks. `OpenAI` also fits vLLM, Ollama and DeepSeek."""
    url: BaseUrl
    """The base URL that the app's SDK would otherwise use."""
    env: tuple[Variable, ...] = Field(default=(), max_length=8)
    """Variables that injection points at this upstream's route, replacing any value of the app's own."""


class Question(Model):
    model_config = ConfigDict(json_schema_extra=cel(("!has(self.jsonPath) || !has(self.pattern)", _ONE_WAY)))

    json_path: JsonPath | None = None
    """The string that holds the question in a message that is JSON, such as `$.input.query`."""
    pattern: QuestionPattern | None = None
    """A regular expression that is found once in the message, with a group named `question`."""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.json_path and self.pattern:
            raise ValueError(_ONE_WAY)
        return self


class SecretKey(Model):
    name: Annotated[
        str,
        StringConstraints(
            pattern=r"^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$", max_length=253
        ),
    ]
    """A Secret in the policy's namespace."""
    key: Annotated[str, StringConstraints(pattern=r"^\.?[A-Za-z0-9_-][A-Za-z0-9._-]*$", max_length=253)]
    """The key in its data."""


class Judge(Model):
    url: BaseUrl
    """The base URL of an OpenAI-compatible API. It is sent questions and answers."""
    model: Text
    """The model to ask."""
    timeout: Duration = "2s"
    """The longest that the judge may delay a request, on top of `lookupTimeout`."""
    api_key_secret: SecretKey | None = None
    """What injection fills `LIKEWISE_JUDGE_API_KEY` from. On one machine, set that variable."""


class Verifier(Model):
    model_config = ConfigDict(
        json_schema_extra=cel(("!has(self.model) || !has(self.judge) || !self.judge", _ONE_VERIFIER))
    )

    languages: tuple[Language, ...] = Field(min_length=1, max_length=32)
    """ISO 639-1 codes, or `*` for every language that no other verifier names."""
    model: Text | None = None
    """An entailment model that the embedder was started with."""
    judge: bool = False
    """Ask the policy's `judge`. With neither this nor `model`, the languages keep the built-in checks."""

    @model_validator(mode="after")
    def _one_verifier(self) -> Self:
        if self.model and self.judge:
            raise ValueError(_ONE_VERIFIER)
        return self


class Match(Model):
    strategy: Strategy = Strategy.VERIFIED
    """`Exact` serves identical requests. `Verified` adds proven rewordings; `Learned` adds sure guesses."""
    min_similarity: float = Field(default=0.5, ge=0.3, le=1)
    """The cosine similarity that makes a stored question a candidate. Higher is stricter."""
    min_entailment: float = Field(default=0.6, ge=0.5, le=1)
    """The probability with which each question must entail the other. Higher is stricter."""
    error_budget: float = Field(default=0.01, gt=0, le=0.5)
    """The share of similar hits that may be wrong."""
    audit_rate: float = Field(default=0.02, ge=0, le=1)
    """The share of similar hits that go upstream instead, to measure the errors."""
    never_learned: tuple[Text, ...] = Field(default=(), max_length=64)
    """Answers that `Learned` never serves, such as a rare `fraud` label, alone or as a value in JSON."""
    question: Question = Question()
    """Where the question is in the user's last turn. By default the common layouts are recognised."""


class Tenant(Model):
    model_config = ConfigDict(
        json_schema_extra=cel(
            (
                "self.from != 'Namespace'"
                " || !has(self.key) && (!has(self.allowed) || size(self.allowed) == 0)",
                "set `from` to Header or PodLabel, or remove `key` and `allowed`",
            ),
            (
                "self.from == 'Namespace' || has(self.key) && has(self.allowed) && size(self.allowed) > 0",
                "Header and PodLabel need `key` and at least one tenant in `allowed`",
            ),
        )
    )

    source: Literal["Namespace", "PodLabel", "Header"] = Field(default="Namespace", alias="from")
    """Where the tenant's name comes from. Each tenant has a collection of its own."""
    key: Text | None = None
    """The name of the header or the pod label."""
    allowed: tuple[Text, ...] = Field(default=(), max_length=MAX_TENANTS)
    """The tenants that are cached. Any other is relayed. Put many customers in `scope.varyBy`."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.source == "Namespace" and (self.key or self.allowed):
            raise ValueError("set `from` to Header or PodLabel, or remove `key` and `allowed`")
        if self.source != "Namespace" and not (self.key and self.allowed):
            raise ValueError(f"`from: {self.source}` needs `key` and at least one tenant in `allowed`")
        return self


class Scope(Model):
    vary_by: tuple[HeaderName, ...] = Field(default=(), max_length=16)
    """Headers whose values keep answers apart. A request that lacks one is relayed."""
    share_across: tuple[Literal["Credentials", "EndUsers"], ...] = Field(default=(), max_length=2)
    """Who may share answers within a tenant. By default no two credentials or end users do."""


class Bypass(Model):
    personal_data: bool = True
    """Relay questions that hold personal data. Those that hold a secret are always relayed."""
    time_sensitive: bool = True
    """Relay questions about the present moment."""
    tool_calls: bool = True
    """Store no reply that calls a tool. If false, identical requests get it replayed."""
    temperature_above: float = Field(default=1, ge=0)
    """Relay requests that set a higher temperature, since they ask for answers that vary."""
    patterns: tuple[Regex, ...] = Field(default=(), max_length=64)
    """Relay a request when one of these regular expressions is found in the user's last turn."""


class When(Model):
    model_config = ConfigDict(
        json_schema_extra=cel(
            ("has(self.model) || has(self.header) && size(self.header) > 0", "give `model`, `header` or both")
        )
    )

    model: Text | None = None
    """The request's model. `*` stands for any text and `?` for one character."""
    header: Headers[Text] = Field(default={})
    """Headers that must all be present with these values."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not (self.model or self.header):
            raise ValueError("give `model`, `header` or both")
        return self


class Rule(Model):
    name: Name
    """The name of the category."""
    when: When
    """The requests that the rule covers."""
    mode: Mode | None = None
    """Replaces the policy's mode, unless that is stricter."""
    ttl: Duration | None = None
    """Replaces the policy's TTL."""
    match: Match | None = None
    """Replaces those fields of the policy's `match` that it names."""
    tags: Tags = ()
    """Tags for the entries, by which they can be invalidated."""


Dollars = Annotated[float, Field(ge=0, le=1_000_000)]


class Price(Model):
    model: Text
    """The request's model. `*` stands for any text and `?` for one character."""
    upstream: Name | None = None
    """The upstream at which the price holds. Without it, all."""
    input: Dollars
    """US dollars for a million input tokens."""
    output: Dollars
    """For a million output tokens."""
    cache_read: Dollars | None = None
    """For a million read from the provider's cache. Without it, calls that read some have no price."""
    cache_write: Dollars | None = None
    """For a million written to it, likewise."""
    cache_write_long: Dollars | None = None
    """For a million written to it for an hour, likewise."""


class Trigger(Model):
    model_config = ConfigDict(
        json_schema_extra=cel(
            (
                "[has(self.configMap), has(self.rollout), has(self.cloudEvent)].exists_one(given, given)",
                "give exactly one of `configMap`, `rollout` and `cloudEvent`",
            )
        )
    )

    config_map: Text | None = None
    """A ConfigMap in the policy's namespace. A change of its data invalidates."""
    rollout: Text | None = None
    """A Deployment in the policy's namespace. A change of its pod template invalidates."""
    cloud_event: Text | None = None
    """The type of a CloudEvent that invalidates."""
    tags: Tags = ()
    """Invalidate only entries with one of these tags. Without tags, all of the policy's entries."""
    settle: Duration | None = None
    """How long nothing affected is stored after the event. For a ConfigMap 2m, since mounted files lag."""

    @property
    def settle_seconds(self) -> float:
        return seconds(self.settle or ("2m" if self.config_map else ""))

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.config_map, self.rollout, self.cloud_event].count(None) != 2:
            raise ValueError("give exactly one of `configMap`, `rollout` and `cloudEvent`")
        return self


class LabelRequirement(Model):
    model_config = ConfigDict(
        json_schema_extra=cel(
            (
                "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
                "In and NotIn need `values`; Exists and DoesNotExist take none",
            )
        )
    )

    key: Text
    """The label's name."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How the label relates to `values`."""
    values: tuple[LabelValue, ...] = Field(default=(), max_length=64)
    """The values for `In` and `NotIn`."""

    @model_validator(mode="after")
    def _values_fit(self) -> Self:
        if (self.operator in ("In", "NotIn")) != bool(self.values):
            raise ValueError("In and NotIn need `values`; Exists and DoesNotExist take none")
        return self


class LabelSelector(Model):
    match_labels: dict[str, LabelValue] = Field(default={}, max_length=64)
    """Labels that a pod must have."""
    match_expressions: tuple[LabelRequirement, ...] = Field(default=(), max_length=64)
    """Requirements that a pod's labels must meet."""


class Spec(Model):
    model_config = ConfigDict(
        json_schema_extra=cel(
            (
                "self.upstreams.all(a, self.upstreams.exists_one(b, a.name == b.name))",
                "two upstreams have the same name; rename one",
            ),
            (
                "!has(self.rules) || self.rules.all(a, self.rules.exists_one(b, a.name == b.name))",
                "two rules have the same name; rename one",
            ),
            (
                "self.upstreams.all(a, !has(a.env) || a.env.all(name,"
                " self.upstreams.exists_one(b, has(b.env) && name in b.env)))",
                "two upstreams name the same variable in `env`; keep one",
            ),
            (
                "has(self.judge) || !has(self.verifiers) || self.verifiers.all(a, !has(a.judge) || !a.judge)",
                _NO_JUDGE,
            ),
            (
                "!has(self.verifiers) || self.verifiers.all(a, a.languages.all(code,"
                " self.verifiers.exists_one(b, code in b.languages)))",
                _LANGUAGE_TWICE,
            ),
        )
    )

    selector: LabelSelector | None = None
    """The pods that get a sidecar. Not used on one machine."""
    upstreams: tuple[Upstream, ...] = Field(min_length=1, max_length=16)
    """The LLM providers behind the proxy."""
    mode: Mode = Mode.SERVE
    """`Shadow` looks up and stores but never serves. `Disabled` only relays."""
    shadow_sample: int = Field(default=0, ge=0, le=1000)
    """How many would-be hits each sidecar keeps in memory under `Shadow`, for `likewise sample`."""
    ttl: Duration = "1h"
    """How long an answer is served, from when it was asked for. A hit does not renew it."""
    max_entries: int = Field(default=50_000, ge=1, le=100_000_000)
    """Each tenant's quota. The sweeper removes the oldest entries beyond it."""
    lookup_timeout: Duration = "500ms"
    """The longest that the index and the models together may delay a request."""
    match: Match = Match()
    """When another wording may reuse an answer."""
    judge: Judge | None = None
    """An LLM that compares prose in audits, and verifies questions where `verifiers` says so."""
    verifiers: tuple[Verifier, ...] = Field(default=(), max_length=16)
    """Replacements for the built-in verifier, by language."""
    tenant: Tenant = Tenant()
    """How requests are sorted into tenants."""
    scope: Scope = Scope()
    """Who shares answers within a tenant."""
    bypass: Bypass = Bypass()
    """What is never cached."""
    rules: tuple[Rule, ...] = Field(default=(), max_length=64)
    """Overrides by category. The first rule that matches wins."""
    prices: tuple[Price, ...] = Field(default=(), max_length=64)
    """Prices for the ledger, before the built-in ones. The first that matches wins."""
    hourly_cost: Dollars | None = None
    """What running the cache for this policy costs, in US dollars an hour. With it, savings are net."""
    invalidate_on: tuple[Trigger, ...] = Field(default=(), max_length=32)
    """Events in a cluster that invalidate entries. Not used on one machine."""

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for field, items in (("upstreams", self.upstreams), ("rules", self.rules)):
            names = [item.name for item in items]
            if repeated := {name for name in names if names.count(name) > 1}:
                raise ValueError(f"two {field} are named {min(repeated)}; rename one")
        variables = [name for upstream in self.upstreams for name in set(upstream.env)]
        if repeated := {name for name in variables if variables.count(name) > 1}:
            raise ValueError(f"two upstreams name {min(repeated)} in `env`; keep one")
        return self

    @model_validator(mode="after")
    def _verifiers_fit(self) -> Self:
        if not self.judge and any(verifier.judge for verifier in self.verifiers):
            raise ValueError(_NO_JUDGE)
        languages = [code for verifier in self.verifiers for code in set(verifier.languages)]
        if len(set(languages)) < len(languages):
            raise ValueError(_LANGUAGE_TWICE)
        return self

    @property
    def verifier_models(self) -> list[str]:
        return sorted({verifier.model for verifier in self.verifiers if verifier.model})

    def tenants(self, namespace: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.tenant.allowed)) or (namespace,)

    @property
    def longest_ttl(self) -> float:
        return max(map(seconds, (self.ttl, *(rule.ttl for rule in self.rules if rule.ttl))))


class Metadata(Model):
    name: Text = "default"
    namespace: Name = "default"
    # What people and `kubectl get -o yaml` add is no mistake.
    labels: object = None
    annotations: object = None
    uid: object = None
    generation: object = None
    resource_version: object = None
    creation_timestamp: object = None
    managed_fields: object = None
    owner_references: object = None
    finalizers: object = None


class Policy(Model):
    api_version: Literal["likewise.dev/v1alpha1"] = "likewise.dev/v1alpha1"
    kind: Literal["SemanticCachePolicy"] = "SemanticCachePolicy"
    metadata: Metadata = Metadata()
    spec: Spec
    status: object = None
