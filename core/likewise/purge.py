"""What a user may ask to have invalidated."""

import re
import uuid
from typing import Annotated

from pydantic import AfterValidator, Field

from likewise import keys
from likewise.entry import Selector
from likewise.errors import ConfigError
from likewise.fields import Headers, Model, Tags, Text, cel
from likewise.policy import Spec

Value = Annotated[str, Field(min_length=1, max_length=4096)]

_UUID = r"\s*[0-9A-Fa-f]{8}(-?[0-9A-Fa-f]{4}){3}-?[0-9A-Fa-f]{12}\s*"
_WRITE_UUID = "an entry's id is the UUID in a hit's Likewise-Entry header"


def entry_id(text: str) -> str:
    if not re.fullmatch(_UUID, text):
        raise ValueError(_WRITE_UUID)
    return str(uuid.UUID(text.strip()))


EntryId = Annotated[
    str,
    Field(max_length=64, json_schema_extra=cel((f"self.matches(r'^{_UUID}$')", _WRITE_UUID))),
    AfterValidator(entry_id),
]


class Purge(Model):
    """Picks the entries that fit every field given, and with none given, all of the policy's."""

    tenant: Text | None = None
    """Entries of this tenant."""
    tags: Tags = ()
    """Entries with any of these tags."""
    entry: EntryId | None = None
    """The entry with this id, from a hit's `Likewise-Entry` header."""
    end_user: Value | None = None
    """Entries stored by this end user or session, as the request's body or a header named it."""
    vary_by: Headers[Value] = Field(default={})
    """Entries stored with these values of the policy's `scope.varyBy` headers."""

    def selector(self, key: bytes, spec: Spec, namespace: str) -> Selector:
        if self.tenant and self.tenant not in (tenants := spec.tenants(namespace)):
            raise ConfigError(f"{self.tenant} is not a tenant of the policy, which has {', '.join(tenants)}")
        if unknown := self.vary_by.keys() - set(spec.scope.vary_by):
            known = ", ".join(spec.scope.vary_by) or "empty"
            raise ConfigError(f"{min(unknown)} is not in the policy's scope.varyBy, which is {known}")
        return keys.selector(
            key,
            tenant=self.tenant or "",
            tags=self.tags,
            entry=self.entry or "",
            end_users=[self.end_user] if self.end_user else [],
            vary=self.vary_by,
        )
