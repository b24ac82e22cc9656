import json
from pathlib import Path

import pytest
import yaml

from likewise.errors import ConfigError
from likewise.invalidation import Log
from likewise.manifest import parse_policy
from likewise.policy import Spec, Strategy
from likewise.rules import Rules
from likewise_control.registry import Published, Ref

EXAMPLE = (Path(__file__).parents[2] / "examples" / "policy.yaml").read_text()
UPSTREAM = "upstreams: [{name: a, url: 'http://a.invalid'}]"


def spec(fields):
    return parse_policy(f"spec: {{{UPSTREAM}, {fields}}}".encode()).spec


@pytest.mark.parametrize(
    "saved",
    [
        EXAMPLE.encode("utf-8-sig"),
        EXAMPLE.encode("utf-16"),
        EXAMPLE.replace("\n", "\r\n").encode(),
        f"---\n\n{EXAMPLE}\n---\n".encode(),
        f"kind: ConfigMap\n---\n{EXAMPLE}".encode(),
        json.dumps(yaml.safe_load(EXAMPLE)).encode(),
    ],
    ids=["bom", "utf-16", "crlf", "empty-documents", "beside-others", "json"],
)
def test_a_policy_reads_the_same_however_it_was_saved(saved):
    assert parse_policy(saved) == parse_policy(EXAMPLE.encode())


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (
            "match: {minSimilarty: 0.9}",
            "spec.match.minSimilarty: unknown field; did you mean `minSimilarity`?",
        ),
        ("TTL: 1h", "spec.TTL: unknown field; did you mean `ttl`?"),
        (
            "match: {minSimilarity: 0.1}",
            "spec.match.minSimilarity: Input should be greater than or equal to 0.3",
        ),
        ("ttl: 60", "spec.ttl: write a duration above zero with its unit"),
        ("ttl: 0s", "spec.ttl: write a duration above zero"),
        ("mode: off", "spec.mode: Input should be 'Serve', 'Shadow' or 'Disabled'"),
        ("tenant: {from: Header}", "spec.tenant: `from: Header` needs `key`"),
        ("tenant: {key: x-tenant, allowed: [a]}", "spec.tenant: set `from`"),
        ("scope: {varyBy: x-customer}", "spec.scope.varyBy: write a list here"),
        ("bypass: {patterns: ['(']}", "spec.bypass.patterns[0]: write a valid regular expression"),
        ("bypass: {patterns: ['a{99999999999}']}", "write a valid regular expression"),
        ("rules: [{name: a, when: {}}]", "spec.rules[0].when: give `model`, `header` or both"),
        ("rules: [{when: {model: a}}]", "spec.rules[0].name: this field is required"),
        (
            "rules: [{name: a, when: {header: {x-task: “ideas”}}}]",
            "header.x-task: retype this without the curly",
        ),
        ("rules: [{name: a, when: {model: ‘gpt-5’}}]", "spec.rules[0].when.model: retype"),
        ("rules: [{name: a, when: {model: m\u200b}}]", "spec.rules[0].when.model: retype"),
        ("tenant: {from: Header, key: t, allowed: [north\xa0]}", "spec.tenant.allowed[0]: retype"),
        ("invalidateOn: [{rollout: a, tags: [„prices“]}]", "spec.invalidateOn[0].tags[0]: retype"),
        ("selector: {matchLabels: {app: “bot”}}", "spec.selector.matchLabels.app: retype"),
        ("bypass: {patterns: [“confidential”]}", "spec.bypass.patterns[0]: use straight quotes"),
        ("ttl: 1h, ttl: 2h", "`ttl` is given twice"),
    ],
)
def test_a_mistake_gives_the_field_and_the_mend(fields, message):
    with pytest.raises(ConfigError) as error:
        spec(fields)
    assert message in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "exactly one SemanticCachePolicy"),
        (f"{EXAMPLE}---\n{EXAMPLE}".encode(), "exactly one SemanticCachePolicy"),
        (b"spec:\n\tttl: 1h", "line 2 .* indent with spaces"),
        (b"# caf\xe9\nspec: {}", "UTF-8"),
        (b"[" * 5000, "YAML"),
        (b" " * 300_000, "larger than"),
        (b"spec: {upstreams: [{name: a, url: 'https://me:hunter2@a.invalid'}]}", "leave out the user"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_policy_names_the_cause(data, message):
    with pytest.raises(ConfigError, match=message) as error:
        parse_policy(data)
    assert "hunter2" not in str(error.value)


def test_names_that_yaml_would_convert_stay_as_typed():
    assert spec("tenant: {from: Header, key: t, allowed: [no, 007, 1.10]}").tenant.allowed == (
        "no",
        "007",
        "1.10",
    )


def test_a_rule_overrides_only_what_it_names_and_the_stream_carries_no_defaults():
    written = spec(
        "ttl: 1h, match: {strategy: Exact, minEntailment: 0.99},"
        "rules: [{name: a, when: {model: m}, match: {strategy: Verified}}]"
    )
    streamed, _ = Published(ref=Ref("a", "b"), generation=1, spec=written, log=Log.begin(0)).encoded
    match = Rules(Spec.model_validate_json(streamed)).settings("m", {}).match
    assert (match.strategy, match.min_entailment) == (Strategy.VERIFIED, 0.99)
    assert json.loads(streamed).keys() == {"upstreams", "match", "rules"}
