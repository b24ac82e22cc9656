"""Has an app trust the sidecar's certificate, beside the CAs that it had."""

from likewise_operator.injection.environment import Environment, listed
from likewise_operator.injection.notes import Reason, Skip

ANNOTATION = "likewise.dev/tls"
FOLDER = "/var/run/likewise-tls"
_FORMER = "LIKEWISE_APP_"
_ADDS_TO_THE_SYSTEMS = "NODE_EXTRA_CA_CERTS"
_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", _ADDS_TO_THE_SYSTEMS)


def grant(env: Environment, volume: str) -> None:
    """The sidecar writes both files before the app starts. Only `bundle.pem` holds the public CAs."""
    own = env.literals()
    _require_one_file(env, own)
    for name in _VARIABLES:
        if entry := env.entry(name):
            env.entries.insert(env.entries.index(entry), {**entry, "name": _FORMER + name})
        env.put(name, f"{FOLDER}/{'ca' if own.get(name) or name == _ADDS_TO_THE_SYSTEMS else 'bundle'}.pem")
    mount = {"name": volume, "mountPath": FOLDER, "readOnly": True}
    env.container["volumeMounts"] = [*listed(env.container, "volumeMounts"), mount]


def _require_one_file(env: Environment, own: dict[str, str]) -> None:
    """The sidecar copies one file of the app's, so the app would lose the CAs in any other."""
    named = [name for name in _VARIABLES if env.entry(name) and own.get(name) != ""]
    if len({own.get(name, name) for name in named}) > 1:
        raise Skip(
            Reason.CA_OUT_OF_REACH,
            f"with {ANNOTATION}, container {env.name} would lose CAs, as {' and '.join(named)} "
            "do not name one file. Put all the CAs in one, and give its path as a plain value.",
        )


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
