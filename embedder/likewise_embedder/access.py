"""Who may call, and the certificate that both ports present."""

import hmac
from dataclasses import dataclass, field

from likewise_protos.certificate import Certificate


@dataclass(frozen=True)
class Access:
    token: str | None = field(default=None, repr=False)
    certificate: Certificate | None = None

    def admits(self, authorization: str) -> bool:
        if self.token is None:
            return True
        scheme, _, offered = authorization.encode(errors="replace").partition(b" ")
        return scheme.lower() == b"bearer" and hmac.compare_digest(offered, self.token.encode())
