"""The gRPC API, through the Python client."""

import subprocess
import sys
import uuid
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from likewise_cli.tour import free_ports
from likewise_client import AsyncClient, Client, Unreachable

PASSWORD, REWORDED = "How do I change my password?", "What's the way to change my password?"
ANSWER = "Open Settings, choose Security and follow the steps there."


@pytest.fixture
def address(served):
    return f"127.0.0.1:{served.grpc_port}"


@pytest.fixture
def cache(address):
    with Client(f"search-{uuid.uuid4()}", address, timeout=30) as client:
        yield client


def test_a_stored_answer_serves_a_rewording_but_no_look_alike(cache):
    miss = cache.lookup(PASSWORD)
    assert (miss.answer, cache.store(miss, ANSWER), cache.store(miss, "A ticket is good once.")) == (
        None,
        True,
        False,
    )
    exact, similar = cache.lookup(PASSWORD), cache.lookup(REWORDED)
    assert [(each.reason, each.answer) for each in (exact, similar)] == [
        ("exact", ANSWER),
        ("similar", ANSWER),
    ]
    assert (exact.similarity, similar.entry) == (None, exact.entry)
    assert cache.lookup("How do I change my username?").answer is None
    assert cache.lookup(REWORDED, exact_only=True).reason == "exact-only"
    assert cache.lookup(PASSWORD, max_age_seconds=0).reason == "no-cache"


@pytest.mark.parametrize("field", ["scope", "sources", "end_user", "instructions"])
def test_all_but_the_question_must_match(cache, field):
    first, second = ({field: {"k": value} if field in ("scope", "sources") else value} for value in "ab")
    cache.store(cache.lookup(PASSWORD, **first), ANSWER)
    assert [cache.lookup(PASSWORD, **each).answer for each in (first, second, {})] == [ANSWER, None, None]


def test_it_obeys_the_policy(served, cache):
    assert cache.lookup(PASSWORD, tenant="north").reason == "tenant-unknown"
    served.apply(
        tenant={"from": "Header", "key": "x-t", "allowed": ["north", "south"]}, scope={"varyBy": ["x-c"]}
    )
    north = {"tenant": "north", "scope": {"X-C": "1"}}
    assert [cache.lookup(PASSWORD, **each).reason for each in ({}, {"tenant": "north"})] == [
        "tenant-missing",
        "vary-missing",
    ]
    assert not cache.store(cache.lookup("Are you open right now?", **north), ANSWER)
    assert not cache.store(cache.lookup(PASSWORD, **north), "Use sk-proj-Xq7Lm2Vb9Tz4Kd8Rw1Yh6Nc3Fj5Gs0Pa.")
    assert cache.store(cache.lookup(PASSWORD, **north), ANSWER)
    assert cache.lookup(PASSWORD, **{**north, "tenant": "south"}).answer is None
    assert cache.invalidate(vary={"x-c": "1"}) == 1


@pytest.mark.parametrize("tagged_at_lookup", [True, False])
def test_a_store_that_began_before_an_invalidation_is_refused(cache, tagged_at_lookup):
    tags = [uuid.uuid4().hex]
    miss = cache.lookup(PASSWORD, tags=tags if tagged_at_lookup else [])
    cache.invalidate(tags=tags)
    assert not cache.store(miss, ANSWER, tags=[] if tagged_at_lookup else tags)
    assert cache.lookup(PASSWORD).answer is None


async def test_the_async_client_does_the_same(address):
    async with AsyncClient(str(uuid.uuid4()), address, timeout=30) as cache:
        assert await cache.store(await cache.lookup(PASSWORD), ANSWER)
        await cache.feedback((await cache.lookup(REWORDED)).entry)
        assert (await cache.lookup(PASSWORD)).answer is None
        with pytest.raises(ValueError, match="name either"):
            await cache.invalidate()
        with pytest.raises(ValueError, match="tags is empty"):
            await cache.invalidate(tenant="default", tags=[])


async def test_an_unreachable_sidecar_is_a_miss_but_an_unconfirmed_purge_is_an_error():
    nowhere = f"127.0.0.1:{free_ports(1)[0]}"
    with Client("a", nowhere) as cache:
        assert ((miss := cache.lookup(PASSWORD)).reason, cache.store(miss, ANSWER)) == ("unreachable", False)
        with pytest.raises(Unreachable):
            cache.invalidate(all=True)
    async with AsyncClient("a", nowhere) as cache:
        assert (await cache.lookup(PASSWORD)).answer is None


def test_it_has_health_and_reflection(address):
    with grpc.insecure_channel(address) as channel:
        status = (
            health_pb2_grpc.HealthStub(channel)
            .Check(health_pb2.HealthCheckRequest(service="likewise.v1.Cache"))
            .status
        )
        assert status == health_pb2.HealthCheckResponse.SERVING
        assert "likewise.v1.Cache" in ProtoReflectionDescriptorDatabase(channel).get_services()


def test_the_rag_example_runs(address):
    example = Path(__file__).parents[2] / "examples" / "rag.py"
    lines = subprocess.check_output([sys.executable, example, address], text=True).splitlines()
    assert [line.split()[0] for line in lines[1::2]] == ["[no-candidate]", "[similar]", "[no-candidate]"]
