"""The proxy's certificate for loopback, and the files by which an app trusts it."""

import os
import re
import ssl
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from likewise.errors import ConfigError

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


def server_context(folder: Path) -> ssl.SSLContext:
    """The certificate is made once, because an app reads what it trusts only when it starts.

    `ca.pem` holds its CA and those that this process's variables name. `bundle.pem` adds the public ones.
    """
    import certifi

    own, context = folder / "server.pem", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not own.exists():
            _write(own, _issue(), 0o600)
        context.load_cert_chain(own)
        private = [_certificates([own])[-1], *_certificates(_named_files())]
        public = _certificates(
            map(Path, filter(None, (certifi.where(), ssl.get_default_verify_paths().cafile)))
        )
        for name, certificates in (("ca.pem", private), ("bundle.pem", private + public)):
            _write(folder / name, b"\n".join(dict.fromkeys(certificates)) + b"\n", 0o644)
    except OSError as error:
        mend = "make it writable, or delete it for a new certificate"
        raise ConfigError(f"cannot keep a certificate in {folder} ({error.strerror}); {mend}") from error
    return context


def _issue() -> bytes:
    """The CA's key is thrown away, so trusting it lets nobody pose as another host."""
    from likewise_operator import pki

    now = datetime.now(UTC)
    ca = pki.authority(now)
    leaf = pki.issue(ca, ("127.0.0.1", "localhost"), now, pki.LONG_LIFE)
    return leaf.key + leaf.certificate + ca.certificate


def _named_files() -> list[Path]:
    file, folders = (os.environ.get(f"SSL_CERT_{kind}", "") for kind in ("FILE", "DIR"))
    within = (path for folder in folders.split(":") if folder for path in sorted(Path(folder).glob("*")))
    return [Path(file), *within]


def _certificates(paths: Iterable[Path]) -> list[bytes]:
    """Without the private keys that such files may also hold."""
    found = []
    for path in paths:
        with suppress(OSError):
            found += _CERTIFICATE.findall(path.read_bytes())
    return found


def _write(path: Path, data: bytes, mode: int) -> None:
    if not path.exists() or path.read_bytes() != data:
        draft = path.with_suffix(".new")
        draft.touch()
        draft.chmod(mode)
        draft.write_bytes(data)
        draft.replace(path)
