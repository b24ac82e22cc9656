"""Streams of a real server."""

from pathlib import Path

import httpx
import pytest

from tests.support.provider import streaming
from tests.support.served import reason_of

ASKED = [{"role": "user", "content": "What is the capital of France?"}]
ROUTES = {
    "chat": ("openai/chat/completions", "messages", "max_tokens"),
    "responses": ("openai/responses", "input", "max_output_tokens"),
    "anthropic": ("anthropic/v1/messages", "messages", "max_tokens"),
}


@pytest.mark.parametrize(("ending", "limit"), [("", 40), ("-cut", 3)])
@pytest.mark.parametrize("api", ROUTES)
def test_a_real_stream_is_stored_unless_it_was_cut_off(api, ending, limit, route, key, provider):
    recorded = (Path(__file__).with_name("recorded") / f"{api}{ending}.sse").read_bytes()
    provider.script.append(streaming(recorded))
    path, prompt, most = ROUTES[api]
    url, body = f"{route()}/{path}", {"model": "m", prompt: ASKED, most: limit, "store": False}
    with httpx.Client(headers={"authorization": key}) as client:
        assert client.post(url, json={**body, "stream": True}).content == recorded
        again = client.post(url, json=body)
    served = (reason_of(again), "The capital of France is Paris." in again.text)
    assert served == (("no-candidate", False) if ending else ("exact", True))
