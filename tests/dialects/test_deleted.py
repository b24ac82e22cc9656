from openai import OpenAI

from tests.support.provider import replying
from tests.support.served import reason_of


def test_a_response_that_was_deleted_is_not_served_again(route, key, provider):
    responses = OpenAI(base_url=f"{route()}/openai", api_key=key, max_retries=0).responses

    def ask(name):
        message = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": "It is soil."}],
        }
        provider.script.clear()
        provider.script.append(replying({"id": name, "status": "completed", "output": [message]}))
        raw = responses.with_raw_response.create(model="m", input="Define loam.")
        return raw.parse().id, reason_of(raw) == "exact"

    assert [ask(f"resp_{key}"), ask("resp_unused")] == [(f"resp_{key}", False), (f"resp_{key}", True)]
    responses.delete(f"resp_{key}")
    assert ask("resp_new") == ("resp_new", False)
