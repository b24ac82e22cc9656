"""Lets the sidecar reach the upstreams as the app did: through its proxy, and trusting its CA."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

from likewise_operator.injection.environment import Environment, Json, listed, references
from likewise_operator.injection.notes import Reason, Skip

_PROXIES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy")
_CATCH_ALLS = ("ALL_PROXY", "all_proxy")
_EXEMPTIONS = ("NO_PROXY", "no_proxy")
_LOOPBACK = "127.0.0.1"
# The kubelet fills these in from `envFrom`. One that it cannot fill stays as text, which matches no host.
_INHERITED = f"$(NO_PROXY),$(no_proxy),{_LOOPBACK}"

_CA_FILES = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
# Mounts that replace the system's trust store with no variable, and the bundle in each.
_TRUST_STORES = {
    "/etc/ssl/certs": "/etc/ssl/certs/ca-certificates.crt",
    "/etc/ssl/certs/ca-certificates.crt": "/etc/ssl/certs/ca-certificates.crt",
    "/etc/ssl/cert.pem": "/etc/ssl/cert.pem",
    "/etc/pki/ca-trust/extracted/pem": "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt": "/etc/pki/tls/certs/ca-bundle.crt",
}


@dataclass
class Egress:
    env: list[Json] = field(default_factory=list)
    mounts: list[Json] = field(default_factory=list)


def way_out(env: Environment, *, tls: bool) -> Egress:
    trust = _trust(env) if tls else Egress()
    return Egress([*_proxy_settings(env), *trust.env], trust.mounts)


def declared(env: Environment) -> list[Json | None]:
    """Two containers can share a sidecar if they agree in this."""
    return [env.entry(name) for name in (*_PROXIES, *_CATCH_ALLS, *_CA_FILES, "SSL_CERT_DIR")]


def exempt_loopback(env: Environment) -> None:
    """Keeps the app from sending its calls to the sidecar through its proxy."""
    if not any(map(env.may_have, (*_PROXIES, *_CATCH_ALLS))):
        return
    cases = (_EXEMPTIONS, _EXEMPTIONS[::-1])
    for name, other in cases:
        if entry := env.entry(name):
            value = entry.get("value") or ""
            if entry.get("valueFrom"):
                env.entries.insert(env.entries.index(entry), {**entry, "name": f"LIKEWISE_APP_{name}"})
                value = f"$(LIKEWISE_APP_{name})"
            if value not in ("*", f"$({other})") and _LOOPBACK not in value.replace(" ", "").split(","):
                env.put(name, f"{value},{_LOOPBACK}".lstrip(","))
    # Clients differ in the case that they prefer, so a new variable must not hide the other.
    for name, other in cases:
        if env.entry(name) or env.literals().get(other) == "*":
            continue
        if env.sources(name) or env.sources(other):
            env.put(name, _INHERITED)
        else:
            env.put(name, f"$({other})" if env.entry(other) else _LOOPBACK)


def _proxy_settings(env: Environment) -> list[Json]:
    """The proxy's variables and those that they refer to. Of a Secret, only these keys are read."""
    if not any(map(env.may_have, (*_PROXIES, *_CATCH_ALLS))):
        return []
    entries, used = list(env.entries), list(_PROXIES)
    if catch_all := next(filter(env.entry, _CATCH_ALLS), None):
        for name in ("HTTPS_PROXY", "HTTP_PROXY"):
            if not (env.entry(name) or env.entry(name.lower())):
                entries.append({"name": name, "value": f"$({catch_all})"})
                used.append(catch_all)
    if socks := [name for name in used if env.literals().get(name, "").lower().startswith("socks")]:
        raise Skip(
            Reason.SOCKS_PROXY, f"it cannot use the SOCKS proxy in {socks[0]} of container {env.name}."
        )
    wanted = dict.fromkeys((*_PROXIES, *_EXEMPTIONS))
    copied: list[Json] = []
    for entry in reversed(entries):
        if entry["name"] in wanted and entry.get("value") != _INHERITED:
            del wanted[entry["name"]]
            wanted |= dict.fromkeys(references(entry))
            copied.insert(0, dict(entry))
    return [*(_key_of(source, name) for name in wanted for source in env.sources(name)), *copied]


def _key_of(source: Json, name: str) -> Json:
    kind = "secret" if source.get("secretRef") else "configMap"
    key = name.removeprefix(source.get("prefix") or "")
    reference = {"name": source[f"{kind}Ref"]["name"], "key": key or name, "optional": True}
    return {"name": name, "valueFrom": {f"{kind}KeyRef": reference}}


def _trust(env: Environment) -> Egress:
    """Mounts only the CA's own file or folder, because its volume often holds a private key too."""
    found, values = Egress(), env.literals()
    for variable, names, target in (
        ("SSL_CERT_FILE", _CA_FILES, "/etc/likewise/upstream-ca.pem"),
        ("SSL_CERT_DIR", ("SSL_CERT_DIR",), "/etc/likewise/upstream-cas"),
    ):
        if mounts := [mount for name in names if (mount := _mount_of(env, values.get(name, ""), target))]:
            found.env.append({"name": variable, "value": target})
            found.mounts.append(mounts[0])
    if found.mounts:
        return found
    for mount in listed(env.container, "volumeMounts"):
        if bundle := _TRUST_STORES.get(mount["mountPath"].rstrip("/")):
            return Egress([{"name": "SSL_CERT_FILE", "value": bundle}], [{**mount, "readOnly": True}])
    for name in (*_CA_FILES, "SSL_CERT_DIR"):
        if env.entry(name) and values.get(name) != "":
            mend = "Mount that CA from a volume, and give its path as a plain value"
            raise Skip(Reason.CA_OUT_OF_REACH, f"it could not trust {name} of container {env.name}. {mend}.")
    return found


def _mount_of(env: Environment, path: str, target: str) -> Json | None:
    wanted = PurePosixPath(path)
    holders = [
        mount
        for mount in listed(env.container, "volumeMounts")
        if wanted.is_relative_to(mount["mountPath"]) and not mount.get("subPathExpr")
    ]
    if not holders or ".." in wanted.parts:
        return None
    holder = max(holders, key=lambda mount: len(mount["mountPath"]))
    inside = PurePosixPath(holder.get("subPath") or "") / wanted.relative_to(holder["mountPath"])
    mount = {"name": holder["name"], "mountPath": target, "readOnly": True}
    return {**mount, "subPath": str(inside)} if inside.parts else mount
