import pytest

from likewise.dialects.versions import versioned
from likewise.policy import Upstream


@pytest.mark.parametrize(
    ("api", "url", "path", "added"),
    [
        ("Anthropic", "https://llm.example/", "/messages", "/v1"),
        ("Anthropic", "http://llm:8000", "/messages/count_tokens", "/v1"),
        ("Anthropic", "https://llm.example", "/v1/messages", ""),
        ("Anthropic", "https://llm.example", "/api/hello", ""),
        ("Anthropic", "https://llm.example/v1", "/messages", ""),
        ("Anthropic", "https://llm.example/gateway", "/messages", ""),
        ("Gemini", "https://llm.example", "/models/m:generateContent", "/v1beta"),
        ("Gemini", "https://llm.example", "/v1/models/m:generateContent", ""),
        ("Gemini", "https://llm.example", "/upload/v1beta/files", ""),
        ("OpenAI", "https://llm.example", "/models", ""),
    ],
)
def test_a_path_gets_a_version_only_where_it_surely_lacks_one(api, url, path, added):
    assert versioned(Upstream(name="llm", api=api, url=url), path) == added + path
