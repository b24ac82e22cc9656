"""A server's certificate, which is renewed on disk."""

import logging
import ssl
from pathlib import Path
from typing import Any

import grpc

from likewise.errors import ConfigError

_log = logging.getLogger(__name__)


class Certificate:
    """Follows its files at every handshake. While they are unusable, the last good pair stays."""

    def __init__(self, certificate: Path, key: Path) -> None:
        self._files = key, certificate
        try:
            self._pair, self._context = self._load()
        except OSError as error:
            raise ConfigError(
                f"Cannot use the certificate {certificate} with the key {key}: {error}. "
                "Both must be PEM files, and the key must be the certificate's own and have no passphrase."
            ) from error
        self._complained = False

    def for_grpc(self) -> grpc.ServerCredentials:
        offered = None

        def if_renewed() -> Any:
            # gRPC frees the earlier certificate under the handshakes that use it, so only news is offered.
            nonlocal offered
            self._refresh()
            if offered == (offered := self._pair):
                return None
            return grpc.ssl_server_certificate_configuration([offered])

        return grpc.dynamic_ssl_server_credentials(if_renewed(), if_renewed)

    def for_http(self) -> ssl.SSLContext:
        def choose(connection: ssl.SSLSocket | ssl.SSLObject, _name: str | None, _context: object) -> None:
            self._refresh()
            connection.context = self._context

        _, context = self._load()
        context.sni_callback = choose
        return context

    def _read(self) -> tuple[bytes, bytes]:
        return self._files[0].read_bytes(), self._files[1].read_bytes()

    def _load(self) -> tuple[tuple[bytes, bytes], ssl.SSLContext]:
        pair = self._read()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._files[1], self._files[0], password="")
        if pair != self._read():
            raise OSError("the files changed while they were read")
        return pair, context

    def _refresh(self) -> None:
        try:
            if self._read() != self._pair:
                self._pair, self._context = self._load()
            self._complained = False
        except OSError as error:
            if not self._complained:
                _log.warning("Keeping the last good certificate: %s", error)
            self._complained = True
