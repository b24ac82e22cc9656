"""Reads a policy as people write it, and says in one message what is wrong with it."""

from collections.abc import Hashable
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from likewise.errors import ConfigError
from likewise.policy import Policy

MAX_FILE_BYTES = 256 * 1024
_Model = TypeVar("_Model", bound=BaseModel)

_MENDS = {
    "missing": "this field is required",
    "model_type": "write fields here, as `name: value`",
    "dict_type": "write pairs here, as `name: value`",
    "tuple_type": "write a list here, as `[a, b]`",
    "too_short": "give at least {min_length}",
    "too_long": "give at most {max_length}",
    "value_error": "{error}",
}


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text for the model to convert, so that tenants `no` and `007` stay themselves."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"`{key.value}` is given twice; keep one"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def parse_policy(data: bytes) -> Policy:
    """The one `SemanticCachePolicy` among the documents of a YAML or JSON file."""
    if len(data) > MAX_FILE_BYTES:
        raise ConfigError(f"the file is larger than {MAX_FILE_BYTES // 1024} KiB; is it the policy?")
    try:
        documents = [each for each in yaml.load_all(data, _Loader) if each is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "; indent with spaces" if "'\\t'" in str(error.problem) else ""
        hint += "; the file has no-break spaces, so retype them" if "\xa0".encode() in data else ""
        raise ConfigError(f"line {line} is not valid YAML: {error.problem}{hint}") from error
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise ConfigError("the file is not readable as YAML; save it as UTF-8 text") from error
    if len(documents) > 1:
        documents = [d for d in documents if isinstance(d, dict) and d.get("kind") == "SemanticCachePolicy"]
    if len(documents) != 1 or not isinstance(document := documents[0], dict):
        raise ConfigError("the file must hold exactly one SemanticCachePolicy, with `spec.upstreams`")
    is_bare_spec = "upstreams" in document and document.keys().isdisjoint({"spec", "kind", "apiVersion"})
    return validate(Policy, {"spec": document} if is_bare_spec else document)


def validate(model: type[_Model], data: object) -> _Model:
    try:
        return model.model_validate(data)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        context = error.get("ctx", {})
        path = (*error["loc"], context["field"]) if error["type"] == "unknown" else error["loc"]
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
        mend = _MENDS[error["type"]].format(**context) if error["type"] in _MENDS else error["msg"]
        raise ConfigError(f"{field.lstrip('.')}: {mend}") from None
