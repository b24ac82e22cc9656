"""Has an app trust the sidecar's certificate, beside the CAs that it had."""

from likewise_operator.injection.environment import Environment, listed

ANNOTATION = "likewise.dev/tls"
FOLDER = "/var/run/likewise-tls"
_FORMER = "LIKEWISE_APP_"
_ADDS_TO_THE_SYSTEMS = "NODE_EXTRA_CA_CERTS"
_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", _ADDS_TO_THE_SYSTEMS)


def grant(env: Environment, volume: str) -> None:
    """The sidecar writes both files before the app starts. Only `bundle.pem` holds the public CAs."""
    own = env.literals()
    for name in _VARIABLES:
        if entry := env.entry(name):
            env.entries.insert(env.entries.index(entry), {**entry, "name": _FORMER + name})
        env.put(name, f"{FOLDER}/{'ca' if own.get(name) or name == _ADDS_TO_THE_SYSTEMS else 'bundle'}.pem")
    mount = {"name": volume, "mountPath": FOLDER, "readOnly": True}
    env.container["volumeMounts"] = [*listed(env.container, "volumeMounts"), mount]


def withdraw(env: Environment) -> None:
    """Undoes `grant`."""
    mounts = listed(env.container, "volumeMounts")
    if kept := [mount for mount in mounts if mount["mountPath"] != FOLDER]:
        env.container["volumeMounts"] = kept
    elif mounts:
        del env.container["volumeMounts"]
    for name in _VARIABLES:
        if (entry := env.entry(name)) and (entry.get("value") or "").startswith(f"{FOLDER}/"):
            env.entries.remove(entry)
            if former := env.entry(_FORMER + name):
                former["name"] = name
