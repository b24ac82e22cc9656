"""The API server, as JSON over aiohttp. The official client, which blocks, only finds the credentials."""

import re
import ssl
from collections.abc import AsyncIterator
from typing import Any, NamedTuple, Self, TypeAlias

import aiohttp
import msgspec
from kubernetes import client, config

from likewise.errors import ConfigError, Unavailable
from likewise.policy import API_VERSION

Object: TypeAlias = dict[str, Any]

REQUEST_SECONDS = 5
PAGE = 250
_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1"


class Kind(NamedTuple):
    version: str
    plural: str

    def path(self, namespace: str = "", name: str = "") -> str:
        root = "apis" if "/" in self.version else "api"
        within = f"/namespaces/{_segment(namespace)}" if namespace else ""
        return f"/{root}/{self.version}{within}/{self.plural}/{_segment(name)}".rstrip("/")


def _segment(name: str) -> str:
    """What is no valid name, such as `../x`, becomes a name that no object can have."""
    return name if re.fullmatch("([a-z0-9][a-z0-9.-]*)?", name) else "-"


POLICIES = Kind(API_VERSION, "semanticcachepolicies")
INVALIDATIONS = Kind(API_VERSION, "cacheinvalidations")
PODS = Kind("v1", "pods")
CONFIG_MAPS = Kind("v1", "configmaps")
SECRETS = Kind("v1", "secrets")
ACCOUNTS = Kind("v1", "serviceaccounts")
LIMIT_RANGES = Kind("v1", "limitranges")
QUOTAS = Kind("v1", "resourcequotas")
EVENTS = Kind("v1", "events")
DEPLOYMENTS = Kind("apps/v1", "deployments")
LEASES = Kind("coordination.k8s.io/v1", "leases")
WEBHOOKS = Kind("admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations")
TOKEN_REVIEWS = Kind("authentication.k8s.io/v1", "tokenreviews")
ACCESS_REVIEWS = Kind("authorization.k8s.io/v1", "subjectaccessreviews")


class Refused(Unavailable):
    """The API server answered, and said no."""


class Conflict(Refused):
    """Someone else wrote first."""


class Missing(Refused):
    pass


class Kube:
    """Every call raises `Unavailable` when it fails."""

    def __init__(self, settings: Any) -> None:
        self._settings = settings
        tls = ssl.create_default_context(cafile=settings.ssl_ca_cert)
        if settings.cert_file:
            tls.load_cert_chain(settings.cert_file, settings.key_file)
        connector = aiohttp.TCPConnector(ssl=tls if settings.verify_ssl else False)
        self._session = aiohttp.ClientSession(
            connector=connector, timeout=aiohttp.ClientTimeout(REQUEST_SECONDS), proxy=settings.proxy or None
        )

    @classmethod
    def connect(cls, context: str | None = None, *, as_pod: bool = False) -> Self:
        settings = client.Configuration()
        try:
            if as_pod:
                config.load_incluster_config(settings)  # type: ignore[no-untyped-call]
            else:
                config.load_kube_config(context=context, client_configuration=settings)  # type: ignore[no-untyped-call]
        except config.ConfigException as error:
            raise ConfigError(f"no cluster to talk to ({error}); check KUBECONFIG and the context") from error
        return cls(settings)

    async def aclose(self) -> None:
        await self._session.close()

    async def get(self, path: str, *, metadata_only: bool = False) -> Object | None:
        try:
            return await self._call("GET", path, headers=_accept(metadata_only, ""))
        except Missing:
            return None

    async def pages(self, path: str, *, metadata_only: bool = False, **query: str) -> AsyncIterator[Object]:
        query["limit"] = str(PAGE)
        while True:
            page = await self._call("GET", path, headers=_accept(metadata_only, "List"), params=query)
            yield {**page, "items": page["items"] or []}
            if not page["metadata"].get("continue"):
                return
            query["continue"] = page["metadata"]["continue"]

    async def create(self, path: str, body: Object) -> Object:
        return await self._call("POST", path, json=body)

    async def replace(self, path: str, body: Object) -> Object:
        return await self._call("PUT", path, json=body)

    async def swap(self, path: str, version: str, fields: Object) -> Object:
        """Sets fields, named by JSON pointers, or raises `Conflict` if the object has left that version."""
        fields = {"/metadata/resourceVersion": version, **fields}
        patch = [{"op": "add", "path": pointer, "value": value} for pointer, value in fields.items()]
        return await self._call(
            "PATCH", path, json=patch, headers={"Content-Type": "application/json-patch+json"}
        )

    async def delete(self, path: str) -> None:
        await self._call("DELETE", path)

    async def _call(
        self, method: str, path: str, *, headers: dict[str, str] | None = None, **options: Any
    ) -> Object:
        # Asked each time, since it renews a token that has run out.
        credentials = {each["key"]: each["value"] for each in self._settings.auth_settings().values()}
        headers = {"User-Agent": "likewise", **credentials, **(headers or {})}
        url = self._settings.host.rstrip("/") + path
        try:
            async with self._session.request(
                method, url, headers=headers, server_hostname=self._settings.tls_server_name, **options
            ) as response:
                reply: Object = msgspec.json.decode(await response.read())
        except (aiohttp.ClientError, TimeoutError, msgspec.DecodeError) as error:
            raise Unavailable(f"the API server did not answer ({type(error).__name__})") from error
        if not response.ok:
            kind = {404: Missing, 409: Conflict}.get(response.status, Refused)
            raise kind(f"the API server refused: {reply.get('message', response.status)}")
        return reply


def _accept(metadata_only: bool, suffix: str) -> dict[str, str]:
    return {"Accept": _METADATA.format(suffix)} if metadata_only else {}
