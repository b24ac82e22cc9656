"""Keys, tokens, TLS and addresses."""

import socket
import time

import grpc
import jwt
import pytest
import trustme
from qdrant_client import grpc as pb

from likewise.errors import ConfigError, Unavailable
from likewise_store import connection, tokens
from likewise_store.store import Store
from tests.store.harness import NOW, Index, entry, vector

KEY = "test-key-" + "k" * 64
EAST = vector(1, 0)
NORTH = [{"collection": "north", "access": "prw"}]
FAR_OFF = 2**33


@pytest.fixture(scope="module")
def guarded():
    with Index(api_key=KEY) as index:
        yield index.start()  # Waits on the health service, with no key.


@pytest.fixture
async def admin(guarded, connect):
    store = connect(guarded.url, KEY)
    for name in ("north", "south"):
        await store.ensure(name, 2)
    return store


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def test_a_token_has_the_claims_that_qdrant_reads():
    claims = jwt.decode(tokens.issue(KEY, ["north", "north"], FAR_OFF + 0.5), KEY, ["HS256"])
    assert claims == {"exp": FAR_OFF, "access": NORTH}
    assert isinstance(claims["exp"], int)
    assert jwt.decode(tokens.issue(KEY, [], FAR_OFF), KEY, ["HS256"])["access"] == []


async def test_a_token_opens_its_own_collections_and_no_other(guarded, admin, connect):
    await admin.put("south", theirs := entry(), EAST)
    store = connect(guarded.url, tokens.issue(KEY, ["north", "unmade"], FAR_OFF))
    await store.put("north", ours := entry(), EAST)
    assert await store.get("north", ours.id, NOW) == ours
    assert await store.collections() == ["north"]
    for call in (
        store.get("south", theirs.id, NOW),
        store.get("absent", theirs.id, NOW),
        store.search("south", "c0", EAST, now=NOW, min_similarity=0, limit=1),
        store.put("south", ours, EAST),
        store.count("south", now=NOW),
        store.sweep("south", now=NOW, quota=0),
        store.ensure("south", 2),
        store.ensure("unmade", 2),
        store.drop("north"),
    ):
        with pytest.raises(Unavailable, match="PERMISSION_DENIED"):
            await call
    assert await admin.get("south", theirs.id, NOW) == theirs


async def test_a_sidecars_token_changes_points_but_no_payload_index(guarded, admin):
    request = pb.CreateFieldIndexCollection(
        collection_name="north", field_name="question", field_type=pb.FieldTypeKeyword
    )
    with grpc.insecure_channel(guarded.url) as channel, pytest.raises(grpc.RpcError) as refusal:
        metadata = [("api-key", tokens.issue(KEY, ["north"], FAR_OFF))]
        pb.PointsStub(channel).CreateFieldIndex(request, metadata=metadata)
    assert refusal.value.code() is grpc.StatusCode.PERMISSION_DENIED


async def test_a_read_only_token_cannot_write(guarded, admin, connect):
    token = jwt.encode({"exp": FAR_OFF, "access": [{"collection": "north", "access": "r"}]}, KEY)
    store = connect(guarded.url, token)
    assert await store.get("north", entry().id, NOW) is None
    with pytest.raises(Unavailable, match="PERMISSION_DENIED"):
        await store.put("north", entry(), None)


@pytest.mark.parametrize(
    "key",
    [
        None,
        KEY[:-1],
        "clé\nsecrète",
        tokens.issue(KEY + "x", ["north"], FAR_OFF),
        tokens.issue(KEY, ["north"], 1),
        jwt.encode({"exp": FAR_OFF, "access": NORTH}, None, "none"),
        jwt.encode({"exp": FAR_OFF, "access": NORTH}, KEY, "HS512"),
        jwt.encode({"access": NORTH}, KEY),
        jwt.encode({"exp": FAR_OFF}, KEY),
        jwt.encode({"exp": FAR_OFF, "access": NORTH, "value_exists": {}}, KEY),
    ],
    ids=["none", "wrong", "unfit", "other-key", "expired", "unsigned", "hs512", "endless", "all", "narrowed"],
)
async def test_a_bad_key_is_refused_and_never_repeated(guarded, admin, connect, key):
    with pytest.raises(Unavailable, match="API key") as refusal:
        await connect(guarded.url, key).count("north", now=NOW)
    assert not key or key not in str(refusal.value)


async def test_a_token_in_use_expires_and_its_successor_is_picked_up(guarded, admin):
    expiry = int(time.time()) + 3
    token = tokens.issue(KEY, ["north"], expiry)
    store = Store.connect(guarded.url, api_key=lambda: token)
    await store.collections()
    time.sleep(max(0, expiry - time.time()))
    with pytest.raises(Unavailable, match="PERMISSION_DENIED"):
        await store.collections()
    token = tokens.issue(KEY, ["north"], FAR_OFF)
    assert await store.collections() == ["north"]
    await store.close()
    with pytest.raises(Unavailable, match="closed"):
        await store.collections()


async def test_a_renewed_certificate_is_served_without_a_restart(new_index, connect, tmp_path):
    cert, key, old, new = tmp_path / "tls.crt", tmp_path / "tls.key", trustme.CA(), trustme.CA()
    first, second = old.issue_cert("127.0.0.1"), new.issue_cert("127.0.0.1")
    first.cert_chain_pems[0].write_to_path(cert)
    first.private_key_pem.write_to_path(key)
    index = new_index("--tls-cert", cert, "--tls-key", key, listen=free_address()).start(old.cert_pem.bytes())

    async def trusted_by(authority):
        store = connect(f"https://{index.url}", ca=authority and authority.cert_pem.bytes())
        try:
            return await store.collections() == []
        except Unavailable:
            return False
        finally:
            await store.close()

    assert [await trusted_by(each) for each in (old, new, None)] == [True, False, False]
    second.private_key_pem.write_to_path(key)
    assert await trusted_by(old), "half a renewal must not break the index"
    second.cert_chain_pems[0].write_to_path(cert)
    assert [await trusted_by(each) for each in (old, new)] == [False, True]


async def test_a_proxy_in_the_environment_is_not_used(new_index, connect, monkeypatch):
    index = new_index(listen=free_address()).start()
    for name in ("no_proxy", "NO_PROXY", "no_grpc_proxy"):
        monkeypatch.delenv(name, raising=False)
    with socket.create_server(("127.0.0.1", 0)) as silent_proxy:
        for name in ("grpc_proxy", "https_proxy", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{silent_proxy.getsockname()[1]}")
        assert await connect(f"http://{index.url}").collections() == []


@pytest.mark.parametrize(
    ("arguments", "listen", "mend"),
    [
        ((), "0.0.0.0:0", "Set LIKEWISE_QDRANT_API_KEY"),
        ((), "localhost", "unix:/path or host:port"),
        (("--tls-cert", __file__), None, "Give both"),
        (("--tls-cert", __file__, "--tls-key", __file__), None, "must be PEM files"),
    ],
)
def test_wrong_settings_stop_the_start_and_name_the_mend(new_index, arguments, listen, mend):
    assert mend in new_index(*arguments, listen=listen).refusal()


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("http://qdrant", ("qdrant:6334", False)),
        ("HTTP://qdrant:6333/", ("qdrant:6334", False)),
        ("https://qdrant:443", ("qdrant:443", True)),
        ("http://[::1]:7000", ("[::1]:7000", False)),
    ],
)
def test_the_rest_port_stands_for_the_grpc_port(url, expected):
    assert connection.address(url) == expected


@pytest.mark.parametrize(
    "url", ["qdrant:6334", "http://", "http://me:secret@qdrant", "http://q:secret", "http://q/?key=secret"]
)
def test_a_malformed_url_is_refused_without_being_repeated(url):
    with pytest.raises(ConfigError) as refusal:
        Store.connect(url)
    assert "secret" not in str(refusal.value)
