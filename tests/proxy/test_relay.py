"""What the cache does not understand reaches the provider as it was sent."""

import gzip
import http.client
import json
import re
import socket
from contextlib import ExitStack, closing

import aiohttp
import httpx
import pytest
from aiohttp import web

from likewise.plan import MAX_BODY_BYTES
from likewise_cli.tour import free_ports
from tests.support.provider import completion, replying
from tests.support.served import chat, eventually, reason_of


def test_a_miss_forwards_the_callers_bytes_and_no_likewise_header(caller, provider):
    body = b'{ "messages":[{"content":"Define  loam\\u002e","role":"user"}],\n"model":"m"}'
    caller.post(content=body, path="/chat/completions?a=%2F+b", headers={"Likewise-Tags": "t", "X-Own": "1"})
    (call,) = provider.calls
    assert (call.body, call.target) == (body, "/v1/chat/completions?a=%2F+b")
    assert (call.headers["X-Own"], call.headers["Host"]) == ("1", f"127.0.0.1:{provider.port}")
    assert not [name for name in call.headers if name.lower().startswith("likewise")]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{not json",
        b"[]",
        b"\xff\xfe",
        b'{"messages": []}',
        b'{"messages": "hello"}',
        b'{"messages": [7]}',
        b'{"messages": [{"content": "no role"}]}',
        b'{"messages": [{"role": "user", "content": 7}]}',
        b'{"messages": [{"role": "user", "content": [{"type": "text", "text": 7}]}]}',
        b'{"messages": [{"role": "user", "content": "\\ud800"}]}',
        b'{"messages": [{"role": "user", "content": "Hi"}], "stream": "yes"}',
        pytest.param(b'{"messages": ' + b"[" * 100_000, id="deep"),
        pytest.param(gzip.compress(json.dumps(chat("Hi")).encode())[:-1], id="compressed and cut off"),
    ],
)
def test_a_malformed_body_goes_upstream_untouched(caller, provider, body):
    headers = {"Content-Encoding": "gzip"} if body.startswith(b"\x1f") else {}
    assert reason_of(caller.post(content=body, headers=headers)) == "malformed"
    assert provider.calls[0].body == body


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit_goes_upstream_untouched(caller, provider, chunked):
    body = json.dumps(chat("word " * (MAX_BODY_BYTES // 4))).encode()
    assert reason_of(caller.post(content=iter([body[:9], body[9:]]) if chunked else body)) == "too-large"
    assert provider.calls[0].body == body


def test_a_large_body_within_the_limit_is_cached(caller):
    body = json.dumps(chat("word " * 200_000)).encode()
    assert [reason_of(caller.post(content=iter([body]))) for _ in range(2)] == ["no-question", "exact"]


@pytest.mark.parametrize(
    ("method", "body"),
    [("GET", b""), ("DELETE", b""), ("POST", b"\0\1" * 100_000)],
    ids=["get", "delete", "post"],
)
def test_other_routes_are_relayed(caller, provider, method, body):
    provider.script.append(replying(b"{}", 201, {"Set-Cookie": "a=1", "Cache-Status": "edge; hit"}))
    response = httpx.request(method, caller.url + "/files/a%2Fb?limit=2", content=body)
    assert (response.status_code, response.headers["set-cookie"]) == (201, "a=1")
    assert response.headers["cache-status"] == "edge; hit, likewise; fwd=miss; detail=route"
    httpx.get(caller.url + "/models")
    first, second = provider.calls
    assert (first.method, first.target, first.body) == (method, "/v1/files/a%2Fb?limit=2", body)
    assert "Cookie" not in second.headers


def test_a_redirect_is_the_callers_to_follow(caller, provider):
    provider.script.append(replying(completion(), 307, {"Location": "/v1/eu/chat/completions"}))
    response = caller.post(json=chat("Hi"))
    assert (response.status_code, response.headers["location"]) == (307, "/openai/eu/chat/completions")
    assert len(provider.calls) == 1


def test_a_caller_that_waits_for_100_continue_gets_it(served):
    with socket.create_connection(("127.0.0.1", served.port), timeout=10) as connection:
        connection.sendall(
            b"POST /openai/files HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n"
        )
        assert connection.recv(25) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(b"{}")
        assert connection.recv(12) == b"HTTP/1.1 200"


async def test_a_websocket_is_relayed_both_ways(caller, provider):
    async def echo(request):
        peer = web.WebSocketResponse(protocols=["realtime"])
        await peer.prepare(request)
        await peer.send_str((await peer.receive_str()).upper())
        await peer.send_bytes(await peer.receive_bytes())
        await peer.close(code=4001, message=b"done")
        return peer

    provider.script.append(echo)
    async with (
        aiohttp.ClientSession() as session,
        session.ws_connect(caller.url + "/responses", protocols=["realtime"]) as ws,
    ):
        await ws.send_str("hello")
        await ws.send_bytes(b"\0")
        assert [ws.protocol, await ws.receive_str(), await ws.receive_bytes()] == ["realtime", "HELLO", b"\0"]
        closing = await ws.receive()
        assert (closing.data, closing.extra) == (4001, "done")


def test_a_wrong_base_url_says_what_is_right(served):
    response = httpx.post(f"http://127.0.0.1:{served.port}/v1/chat/completions", json=chat("Hi"))
    assert response.status_code == 404
    assert "/openai" in response.json()["error"]["message"]


def test_an_unreachable_upstream_is_a_502_that_shows_no_key(served, caller):
    served.apply(upstreams=[{"name": "openai", "url": f"http://127.0.0.1:{free_ports(1)[0]}/v1"}])
    response = caller.post(json=chat("Hi"), path="/chat/completions?key=hidden")
    assert (response.status_code, response.json()["error"]["code"]) == (502, "upstream-unreachable")
    assert "hidden" not in response.text


def test_a_body_of_very_many_small_values_is_too_large(caller):
    assert reason_of(caller.post(json={"messages": [{"role": "user"}] * 100_000})) == "too-large"


def test_a_browser_always_gets_the_providers_own_headers(caller):
    caller.ask("Define loam.")
    assert caller.ask("Define loam.", headers={"Origin": "http://localhost:3000"}).reason == "browser"


def test_a_dropped_connection_is_not_tried_again(caller, provider):
    async def drop(request):
        request.transport.close()
        return web.Response()

    httpx.get(caller.url + "/models")
    provider.script.append(drop)
    assert httpx.delete(caller.url + "/files/a").status_code == 502
    assert len(provider.calls) == 2


def test_large_hits_that_nobody_reads_are_bounded_and_then_given_back(served, caller, provider):
    answer = completion("All work and no play. " * 45_000)
    provider.script.append(replying(answer))
    body = json.dumps(chat("Tell me a long story."))
    caller.post(content=body)
    head = f"POST /openai/chat/completions HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {caller.key}\r\n"
    with ExitStack() as stack:
        reasons = []
        for _ in range(25):
            connection = stack.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            connection.connect(("127.0.0.1", served.port))
            # The kernel takes the first few replies off the sidecar's hands.
            connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode() * 8)
            reasons.append(re.search(rb"detail=(\w+)", connection.recv(1024))[1])
        assert reasons[0] == b"exact" and b"overloaded" in reasons
    eventually(lambda: reason_of(caller.post(content=body)) == "exact")


def test_a_large_request_is_forgotten_with_its_reply(served, caller):
    def resident_after(requests):
        for number in requests:
            caller.post(json=chat(f"Summarise part {number}. " + "All work and no play. " * 45_000))
        return served.parts()["sidecar"].memory_info().rss

    settled = resident_after(range(3))
    assert resident_after(range(3, 23)) - settled < 20e6


def test_an_idle_connection_keeps_no_reply(served, caller, provider):
    provider.script.append(replying(completion("All work and no play. " * 45_000)))
    sidecar, question = served.parts()["sidecar"], chat("Tell me a long story.")
    caller.post(json=question)
    before = sidecar.memory_info().rss
    with ExitStack() as stack:
        for _ in range(60):
            connection = stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", served.port)))
            headers = {"Authorization": f"Bearer {caller.key}"}
            connection.request("POST", "/openai/chat/completions", json.dumps(question), headers)
            assert len(connection.getresponse().read()) > 900_000
        assert sidecar.memory_info().rss - before < 20e6


def test_stalled_uploads_take_no_more_of_the_budget_than_they_have_sent(served, caller):
    caller.ask("Define loam.")
    head = f"POST /openai/chat/completions HTTP/1.1\r\nHost: x\r\nContent-Length: {MAX_BODY_BYTES}\r\n\r\n"
    with ExitStack() as stack:
        for _ in range(20):
            stack.enter_context(socket.create_connection(("127.0.0.1", served.port))).sendall(
                head.encode() + b"{"
            )
        assert caller.ask("Define loam.").reason == "exact"
