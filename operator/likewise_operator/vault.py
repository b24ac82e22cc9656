"""The installation's keys and certificates. Every replica reads them; the leader makes and mends them."""

import asyncio
import logging
import os
import secrets
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import TypeAlias
from urllib.parse import urlsplit

from likewise.errors import Unavailable
from likewise.snapshot import Endpoint
from likewise_operator import pki
from likewise_operator.config import Config
from likewise_operator.kube import SECRETS, WEBHOOKS, Kube, Object
from likewise_operator.ownership import owned

POLL_SECONDS = 2
Data: TypeAlias = dict[str, bytes]
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Keys:
    hash_key: bytes = field(repr=False)
    installation: bytes
    ca: bytes
    own: pki.Pair = field(repr=False)
    index: Endpoint
    embedder: Endpoint


class Vault:
    def __init__(self, kube: Kube, config: Config, folder: Path) -> None:
        self._kube = kube
        self._config = config
        self._owner = ""
        self._remembered: dict[str, Data] = {}
        self._parts = ("operator", "embedder", *(() if config.qdrant.external else ("qdrant",)))
        self.pem_file = folder / "operator.pem"
        """The key and the certificate together, so that one rename changes both."""
        self.keys: Keys
        self.loaded = asyncio.Event()
        self.mended = asyncio.Event()
        self.on_change: Callable[[], None] = lambda: None

    async def load(self) -> None:
        config, qdrant = self._config, self._config.qdrant
        tls = {part: await self._read(f"{part}-tls", "tls.crt", "tls.key", "ca.crt") for part in self._parts}
        credentials = await self._read("credentials", "qdrant-api-key", "embedder-token")
        own = _pair(tls["operator"])
        # A certificate of some other authority would lock every sidecar out until the leader replaced it.
        if not config.cert_manager:
            ca = _pair(await self._read("ca", "tls.crt", "tls.key"))
            if tls["operator"]["ca.crt"] != ca.certificate or not pki.fits(own, ca, ()):
                raise Unavailable(f"the Secret {config.name}-operator-tls is not of this installation's CA")
        if qdrant.external:
            index_ca = qdrant.ca_file.read_bytes() if qdrant.ca_file else b""
            api_key = os.environ.get("LIKEWISE_QDRANT_API_KEY", "")
        else:
            index_ca, api_key = tls["qdrant"]["ca.crt"], credentials["qdrant-api-key"].decode()
        token = credentials["embedder-token"].decode().strip()
        self._owner = (
            self._owner or (await owned(self._kube, config, config.name))["ownerReferences"][0]["uid"]
        )
        keys = Keys(
            installation=self._owner.encode(),
            hash_key=sha256((await self._read("hash-key", "key"))["key"]).digest(),
            ca=tls["operator"]["ca.crt"],
            own=own,
            index=Endpoint(qdrant.url, index_ca, api_key.strip()),
            embedder=Endpoint(config.embedder.address, tls["embedder"]["ca.crt"], token),
        )
        if not self.loaded.is_set() or keys != self.keys:
            draft = self.pem_file.with_suffix(".new")
            draft.write_bytes(own.key + b"\n" + own.certificate)
            draft.replace(self.pem_file)
            self.keys = keys
            self.loaded.set()
            self.on_change()

    async def _read(self, suffix: str, *fields: str) -> Data:
        data = _decode(await self._kube.get(self._path(suffix)))
        if not all(data.get(each) for each in fields):
            name = f"{self._config.name}-{suffix}"
            raise Unavailable(f"waiting for the Secret {name}, with {', '.join(fields)}")
        self._remembered[suffix] = data
        return data

    async def mend(self) -> None:
        now = datetime.now(UTC)
        await self._keep("hash-key", partial(_random, ["key"]))
        await self._keep("credentials", partial(_random, ["qdrant-api-key", "embedder-token"]))
        if not self._config.cert_manager:
            ca = _pair(await self._keep("ca", partial(_authority, now)))
            for part in self._parts:
                await self._keep(f"{part}-tls", partial(self._leaf, part, ca, now))
        if self.loaded.is_set():
            await self._mend_webhook()

    async def _keep(self, suffix: str, right: Callable[[Data], Data]) -> Data:
        found = await self._kube.get(self._path(suffix))
        # Running pods depend on a deleted Secret's content, so it comes back as it was.
        data = _decode(found) if found else self._remembered.get(suffix, {})
        if suffix == "hash-key" and not data.get("key") and await self._kube.get(self._path("credentials")):
            log.warning(
                "The Secret %s-hash-key is missing, so no earlier entry can be found.", self._config.name
            )
        data = data | right(data)
        if data != _decode(found):
            encoded = {name: b64encode(value).decode() for name, value in data.items()}
            if found:
                await self._kube.replace(self._path(suffix), {**found, "data": encoded})
            else:
                await self._create(suffix, encoded)
            self.mended.set()
        return data

    async def _create(self, suffix: str, data: dict[str, str]) -> None:
        metadata = await owned(self._kube, self._config, f"{self._config.name}-{suffix}")
        kind = "kubernetes.io/tls" if "tls.crt" in data else "Opaque"
        await self._kube.create(
            SECRETS.path(self._config.namespace), {"metadata": metadata, "type": kind, "data": data}
        )

    def _leaf(self, part: str, ca: pki.Pair, now: datetime, data: Data) -> Data:
        pair, hosts = _pair(data), self._hosts(part)
        if not pki.fits(pair, ca, hosts) or pki.is_due(pair, now):
            # Qdrant reads the certificate of its gRPC port only when it starts.
            pair = pki.issue(ca, hosts, now, pki.LONG_LIFE if part == "qdrant" else pki.SHORT_LIFE)
        return {"tls.crt": pair.certificate, "tls.key": pair.key, "ca.crt": ca.certificate}

    def _hosts(self, part: str) -> set[str]:
        config = self._config
        service = f"{config.name}-{part}.{config.namespace}.svc"
        address = {
            "operator": config.sidecar.control,
            "embedder": config.embedder.address,
            "qdrant": config.qdrant.url,
        }[part]
        dialled = urlsplit("//" + address.rstrip("/").rpartition("/")[2]).hostname or service
        more = config.qdrant.dns_names if part == "qdrant" else ()
        return {service, f"{service}.{config.cluster_domain}", dialled, *more}

    async def _mend_webhook(self) -> None:
        path, bundle = WEBHOOKS.path(name=self._config.name), b64encode(self.keys.ca).decode()
        found = await self._kube.get(path) or {}
        wrong = {
            f"/webhooks/{position}/clientConfig/caBundle": bundle
            for position, webhook in enumerate(found.get("webhooks", ()))
            if webhook["clientConfig"].get("caBundle") != bundle
        }
        if wrong:
            await self._kube.swap(path, found["metadata"]["resourceVersion"], wrong)

    def _path(self, suffix: str) -> str:
        return SECRETS.path(self._config.namespace, f"{self._config.name}-{suffix}")


def _decode(secret: Object | None) -> Data:
    return {name: b64decode(value) for name, value in (secret or {}).get("data", {}).items()}


def _pair(data: Data) -> pki.Pair:
    return pki.Pair(data.get("tls.crt", b""), data.get("tls.key", b""))


def _random(names: list[str], data: Data) -> Data:
    return {name: secrets.token_hex(32).encode() for name in names if not data.get(name)}


def _authority(now: datetime, data: Data) -> Data:
    try:
        pair = _pair(data) if data else pki.authority(now)
        pair = pki.authority(now, pair) if pki.is_due(pair, now) else pair
    except (ValueError, TypeError) as error:
        raise Unavailable(f"the CA's Secret is damaged ({error}); restore it, or delete it") from error
    return {"tls.crt": pair.certificate, "tls.key": pair.key}
