import asyncio
import signal
import subprocess
import sys
from contextlib import asynccontextmanager

import grpc
import pytest

from likewise.errors import Unavailable
from likewise.models import VectorSpace
from likewise_protos import embedder_pb2_grpc
from likewise_sidecar import embedder_client
from likewise_sidecar.embedder_client import EmbedderClient
from tests.embedder.models import PAIRS, STORY
from tests.embedder.running import Embedder, free_port


@asynccontextmanager
async def connected(target):
    client = EmbedderClient(target)
    try:
        yield client
    finally:
        await client.close()


class Tap(embedder_pb2_grpc.EmbedderServicer):
    """Stands before the real server as one replica, and records the messages that it is sent."""

    def __init__(self, server):
        self._stub, self.address = server.stub, f"127.0.0.1:{free_port()}"
        self.messages, self.open_streams, self.gate = [], 0, asyncio.Event()
        self.gate.set()

    async def EmbedStream(self, requests, context):
        self.open_streams += 1
        try:
            async for request in requests:
                self.messages.append(list(request.texts))
                await self.gate.wait()
                yield await asyncio.to_thread(self._stub.Embed, request)
        finally:
            self.open_streams -= 1

    async def __aenter__(self):
        self._server = grpc.aio.server()
        embedder_pb2_grpc.add_EmbedderServicer_to_server(self, self._server)
        self._server.add_insecure_port(self.address)
        await self._server.start()
        return self

    async def __aexit__(self, *_):
        await self._server.stop(0)


async def until(condition):
    async with asyncio.timeout(10):
        while not condition():
            await asyncio.sleep(0.01)


async def first_vector(client):
    async with asyncio.timeout(5):
        while True:
            try:
                return await client.embed("text")
            except Unavailable:
                await asyncio.sleep(0.02)


async def test_concurrent_lookups_share_few_messages_and_each_gets_its_own_vector(server, small):
    texts = [f"question {number}" for number in range(100)]
    async with Tap(server) as tap, connected(tap.address) as client:
        vectors = await asyncio.gather(*map(client.embed, texts))
    assert sorted(map(len, tap.messages)) == [36, 64]
    assert b"".join(vectors) == small.compute(small.reference, texts).values.tobytes()


async def test_one_callers_unusable_text_does_not_harm_those_who_share_its_message(server):
    async with connected(server.address) as client:
        *unusable, fine = await asyncio.gather(
            *map(client.embed, [STORY * 20, "x" * 2**25, "\ud83d", "fine"])
        )
        assert unusable == [None] * 3 and fine
        mixed, other = await asyncio.gather(
            client.entail([(STORY * 40, "a"), PAIRS[0], ("\ud83d", "a")]), client.entail([PAIRS[1]])
        )
        assert mixed == [None, pytest.approx(1, abs=0.1), None] and other == [pytest.approx(0, abs=0.1)]
        assert await client.entail([]) == []


async def test_vectors_of_another_space_are_refused(server, small):
    async with connected(server.address) as client:
        client.space = small.space
        assert await client.embed("text")
        client.space = VectorSpace("another", 384)
        with pytest.raises(Unavailable, match="vector space"):
            await client.embed("text")


async def test_a_message_is_cancelled_only_when_all_its_callers_have_gone(server):
    async with Tap(server) as tap, connected(tap.address) as client:
        tap.gate.clear()
        abandoned = asyncio.gather(client.embed("a"), client.embed("b"))
        await until(lambda: tap.messages)
        abandoned.cancel()
        await until(lambda: not tap.open_streams)

        leaves, stays = (asyncio.create_task(client.embed(text)) for text in "cd")
        await until(lambda: len(tap.messages) == 2)
        leaves.cancel()
        tap.gate.set()
        assert await stays
        assert tap.messages == [["a", "b"], ["c", "d"]]


async def test_lookups_spread_over_replicas_and_reach_one_that_comes_later(server, monkeypatch):
    monkeypatch.setattr(embedder_client, "_STREAM_SECONDS", 0.05)
    first, late = Tap(server), Tap(server)
    async with first, connected(f"ipv4:{first.address},{late.address}") as client:
        assert await first_vector(client)
        async with late, asyncio.timeout(10):
            while not late.messages:
                await client.embed("text")
            first.messages.clear()
            while not first.messages:
                await client.embed("text")
        assert await first_vector(client)


async def test_a_hung_or_dead_server_leaves_nothing_behind_and_its_return_is_noticed():
    with Embedder("--device", "cpu") as server:
        async with connected(server.address) as client:
            expected = await client.embed("text")
            tasks = len(asyncio.all_tasks())
            server.process.send_signal(signal.SIGSTOP)
            for _ in range(20):
                calls = [asyncio.wait_for(client.embed("hung"), 0.02) for _ in range(100)]
                assert {type(e) for e in await asyncio.gather(*calls, return_exceptions=True)} == {
                    TimeoutError
                }
            await until(lambda: len(asyncio.all_tasks()) <= tasks)
            server.process.send_signal(signal.SIGCONT)
            assert await first_vector(client) == expected

            server.process.kill()
            server.process.wait()
            with pytest.raises(Unavailable):
                await client.embed("text")
            with await asyncio.to_thread(Embedder, "--device", "cpu", address=server.address):
                assert await first_vector(client) == expected
        with pytest.raises(Unavailable):
            await client.embed("after closing")


async def test_a_proxy_in_the_environment_is_not_used(server, monkeypatch):
    for name in ("grpc_proxy", "https_proxy", "http_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    for name in ("no_grpc_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    async with connected(server.address) as client:
        assert await client.embed("text")


def test_the_client_keeps_the_sidecar_small():
    script = "import sys, likewise_sidecar.embedder_client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "grpc" in loaded and not {"numpy", "likewise_embedder"} & set(loaded)
