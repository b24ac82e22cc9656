"""Nobody gets another's answer."""

import asyncio

import openai
import pytest

from likewise_store.store import Store
from tests.support.provider import replying
from tests.support.served import Caller, eventually

ROADMAP = "Outline our roadmap."
TENANTS = {"from": "Header", "key": "X-Tenant", "allowed": ["north", "south"]}


def collections(served):
    async def names():
        store = Store.connect(served.address("index"))
        try:
            return await store.collections()
        finally:
            await store.close()

    return asyncio.run(names())


def test_tenants_are_kept_apart_in_collections_of_their_own(served, caller):
    served.apply(tenant=TENANTS)
    question = (
        "Given that "
        + "the warehouse has shelves of bolts, nuts and washers and " * 7
        + "what does it store?"
    )
    north, south, again = (
        caller.ask(question, headers={"x-tenant": name}) for name in ("north", "south", "north")
    )
    assert (north.hit, south.hit, again.text) == (False, False, north.text)
    assert all(any(f"_{name}_" in each for each in collections(served)) for name in ("north", "south"))


def test_no_request_makes_a_tenant(served, caller):
    served.apply(tenant=TENANTS)
    before = collections(served)
    assert caller.ask(ROADMAP).reason == "tenant-missing"
    assert {caller.ask(ROADMAP, headers={"x-tenant": f"t{n}"}).reason for n in range(100)} == {
        "tenant-unknown"
    }
    assert set(collections(served)) <= set(before)


def test_another_credential_misses_whatever_it_asks_for(served, caller):
    caller.ask(ROADMAP)
    loosening = {"Likewise-Match": "similar", "Likewise-Threshold": "0", "Cache-Control": "max-stale"}
    assert not Caller(served.url).ask(ROADMAP, headers=loosening).hit


@pytest.mark.parametrize(
    "header", ["OpenAI-Project", "OpenAI-Organization", "api-key", "x-gateway-token", "Cookie"]
)
def test_any_header_that_names_an_account_is_part_of_the_credential(caller, header):
    assert [caller.ask(ROADMAP, headers={header: value}).hit for value in "aba"] == [False, False, True]


@pytest.mark.parametrize("field", ["user", "safety_identifier", "metadata"])
def test_end_users_share_only_where_the_policy_says_so(served, caller, field):
    def ask(user):
        return caller.ask(ROADMAP, **{field: {"user_id": user} if field == "metadata" else user}).hit

    assert [ask("u1"), ask("u2"), ask("u1")] == [False, False, True]
    served.apply(scope={"shareAcross": ["EndUsers"]})
    assert [ask("u3"), ask("u4")] == [False, True]


def test_vary_by_headers_keep_answers_apart(served, caller):
    served.apply(scope={"varyBy": ["X-Customer"]})
    assert [caller.ask(ROADMAP, headers={"x-customer": name}).hit for name in "aba"] == [False, False, True]
    assert [caller.ask(ROADMAP).reason for _ in range(2)] == ["vary-missing"] * 2


def test_a_shared_answer_goes_only_to_credentials_that_the_provider_accepted(served, caller, provider):
    served.apply(scope={"shareAcross": ["Credentials"]})
    model, stranger = caller.key, Caller(served.url)
    stored = caller.ask(ROADMAP, model=model)
    provider.script.append(replying({"error": {"message": "bad key"}}))
    assert (
        "detail=credential"
        in stranger.post(json={"model": model, "messages": [{"role": "user", "content": ROADMAP}]}).headers[
            "cache-status"
        ]
    )
    assert stranger.ask("Define loam.", model=model).reason == "credential"
    assert stranger.ask(ROADMAP, model=model).text == stored.text


@pytest.mark.parametrize("status", [401, 403])
def test_a_rejected_credential_gets_no_more_hits(caller, provider, status):
    caller.ask(ROADMAP)
    provider.script.extend([replying({"error": {}}, status)] * 2)
    for prompt in ("Define loam.", ROADMAP):
        with pytest.raises(openai.APIStatusError):
            caller.ask(prompt)
    assert caller.ask("Define peat.").reason == "credential"
    eventually(lambda: caller.ask(ROADMAP).hit)


@pytest.mark.parametrize(
    ("path", "status"), [("/chat/completions", 401), ("/chat/completions", 403), ("/embeddings", 401)]
)
def test_a_rejection_outlives_the_sidecar(served, caller, provider, path, status):
    caller.ask(ROADMAP)
    entry = caller.ask(ROADMAP).headers["likewise-entry"]
    provider.script.append(replying({"error": {}}, status))
    caller.post(
        path=path, json={"model": "stand-in", "messages": [{"role": "user", "content": "Define loam."}]}
    )
    eventually(lambda: served.run("inspect", entry).returncode == 1)


@pytest.mark.parametrize("header", ["X-OpenWebUI-User-Id", "x-portkey-provider"])
def test_headers_that_name_a_user_or_a_route_keep_answers_apart(served, caller, header):
    served.apply(scope={"shareAcross": ["Credentials"]})
    hits = [caller.ask(ROADMAP, model=caller.key, headers={header: value}).hit for value in "aba"]
    assert hits == [False, False, True]


@pytest.mark.parametrize(
    ("header", "value"),
    [("x-portkey-trace-id", "{}"), ("Idempotency-Key", "{}"), ("Cookie", "AWSALB={0}; __cf_bm={0}")],
)
def test_headers_that_differ_on_every_request_do_not(caller, header, value):
    caller.ask(ROADMAP)
    assert caller.ask(ROADMAP, headers={header: value.format(1)}).hit
