"""`POST /events/<namespace>`: CloudEvents that invalidate, acknowledged once they are durable."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal
from urllib.parse import unquote

import msgspec
from aiohttp import web

from likewise.errors import Unavailable
from likewise.invalidation import Invalidation
from likewise_control import clock
from likewise_control.invalidator import Invalidator
from likewise_operator import metrics
from likewise_operator.policies import Policies
from likewise_operator.reviews import AUDIENCE, Reviews
from likewise_operator.triggers import effect_of

Attribute = Annotated[str, msgspec.Meta(min_length=1)]


class Event(msgspec.Struct):
    """A repeated id is not dropped: a second purge costs a few misses, and a lost one a stale answer."""

    specversion: Literal["1.0"]
    id: Attribute
    source: Attribute
    type: Attribute


def parse(media_type: str, headers: Mapping[str, str], body: bytes) -> list[Event]:
    if media_type == "application/cloudevents+json":
        return [msgspec.json.decode(body.decode("utf-8-sig"), type=Event)]
    if media_type == "application/cloudevents-batch+json":
        return msgspec.json.decode(body.decode("utf-8-sig"), type=list[Event])
    if media_type.startswith("application/cloudevents"):
        raise web.HTTPUnsupportedMediaType(text="Send structured events as JSON.\n")
    given = (name for name in Event.__struct_fields__ if f"ce-{name}" in headers)
    return [msgspec.convert({name: unquote(headers[f"ce-{name}"].strip('"')) for name in given}, Event)]


@dataclass(frozen=True)
class Receiver:
    reviews: Reviews
    policies: Policies
    invalidator: Invalidator

    async def handle(self, request: web.Request) -> web.Response:
        namespace = request.match_info["namespace"]
        try:
            async with self.reviews.turn:
                await self._authorise(request, namespace)
            try:
                events = parse(request.content_type, request.headers, await request.read())
            except (ValueError, RecursionError) as error:
                raise web.HTTPBadRequest(text=f"This is no CloudEvent 1.0: {error}\n") from error
            invalidated = await self._invalidate(namespace, {event.type for event in events})
        except Unavailable as error:
            raise web.HTTPServiceUnavailable(text=f"{error}\n", headers={"Retry-After": "1"}) from error
        return web.json_response({"invalidated": invalidated})

    async def _authorise(self, request: web.Request, namespace: str) -> None:
        account = await self.reviews.account(request.headers.get("Authorization", ""))
        if account is None:
            raise web.HTTPUnauthorized(
                text=f"Send a ServiceAccount's token with the audience {AUDIENCE}.\n",
                headers={"WWW-Authenticate": "Bearer"},
            )
        if not await self.reviews.may_invalidate(account, namespace):
            raise web.HTTPForbidden(
                text=f"{account['username']} may not create cacheinvalidations in {namespace}.\n"
            )

    async def _invalidate(self, namespace: str, types: set[str]) -> list[dict[str, object]]:
        await self.policies.catch_up(namespace)
        invalidated: list[dict[str, object]] = []
        for known in self.policies.within(namespace):
            if fired := [each for each in known.spec.invalidate_on if each.cloud_event in types]:
                selector, settle = effect_of(fired)
                invalidation = Invalidation(
                    selector=selector,
                    source=f"cloudEvent/{fired[0].cloud_event}",
                    hold_until=settle and clock.now() + settle,
                )
                outcome = await self.invalidator.invalidate(known.published(), invalidation)
                metrics.invalidations[("cloudEvent",)] += 1
                invalidated.append({"policy": known.ref.name, "removed": outcome.removed})
        return invalidated
