"""A copy of what matters in one kind of object, fed by a watch and put right by direct reads.

A watch can lag, repeat itself, or miss a deletion, and a read can be overtaken by the watch. So news is
taken only if it is newer than what is held, and a list decides about all that it was not overtaken on.
"""

import time
from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple, TypeVar

from likewise_control.registry import Ref
from likewise_operator.kube import Kind, Kube, Object

T = TypeVar("T")


class _Held(NamedTuple, Generic[T]):
    version: int
    at: float
    value: T | None
    """None marks a deletion, until a list has confirmed it."""


def ref_of(body: Object) -> Ref:
    return Ref(body["metadata"]["namespace"], body["metadata"]["name"])


def version_of(body: Object) -> int:
    return int(body["metadata"]["resourceVersion"])


class Mirror(Generic[T]):
    def __init__(self, kube: Kube, kind: Kind, distil: Callable[[Object], T]) -> None:
        self._kube = kube
        self._kind = kind
        self._distil = distil
        self._namespaces: dict[str, dict[str, _Held[T]]] = {}
        self._listed_version = 0
        self.listed_at: float | None = None
        """When the last full list began, on the monotonic clock."""
        self.on_change: Callable[[Ref], None] = lambda _: None

    def get(self, ref: Ref) -> T | None:
        held = self._namespaces.get(ref.namespace, {}).get(ref.name)
        return held.value if held else None

    def within(self, namespace: str) -> list[T]:
        return [held.value for held in self._namespaces.get(namespace, {}).values() if held.value]

    def __iter__(self) -> Iterator[T]:
        return iter([value for namespace in self._namespaces for value in self.within(namespace)])

    def hear(self, body: Object, deleted: bool) -> None:
        """Takes an object from the watch."""
        if version_of(body) > self._listed_version:
            self.take(body, deleted=deleted)

    def take(self, body: Object, *, deleted: bool = False) -> None:
        ref = ref_of(body)
        held = self._namespaces.get(ref.namespace, {}).get(ref.name)
        if held is None or version_of(body) > held.version:
            self._put(ref, version_of(body), None if deleted else self._distil(body))

    async def fetch(self, ref: Ref) -> T | None:
        began = time.monotonic()
        if body := await self._kube.get(self._kind.path(ref.namespace, ref.name)):
            self._settle(body, began)
        elif (held := self._namespaces.get(ref.namespace, {}).get(ref.name)) and held.at < began:
            self._put(ref, held.version, None)
        return self.get(ref)

    async def confirm(self, namespace: str = "", *, versions_first: bool = False) -> None:
        """Lists one namespace or all. `versions_first` is cheaper where few objects have changed."""
        began, present, version = time.monotonic(), set(), 0
        async for page in self._kube.pages(self._kind.path(namespace), metadata_only=versions_first):
            version = version_of(page)
            for body in page["items"]:
                present.add(ref := ref_of(body))
                held = self._namespaces.get(ref.namespace, {}).get(ref.name)
                if held and held.version == version_of(body):
                    continue
                if versions_first:
                    await self.fetch(ref)
                else:
                    self._settle(body, began)
        for each in [namespace] if namespace else list(self._namespaces):
            names = self._namespaces.get(each, {})
            for name, held in list(names.items()):
                if held.at < began and (ref := Ref(each, name)) not in present:
                    self._put(ref, held.version, None)
                    if not namespace:
                        del names[name]
            if not names:
                self._namespaces.pop(each, None)
        if not namespace:
            self._listed_version, self.listed_at = version, began

    def _settle(self, body: Object, began: float) -> None:
        """A direct read wins even with a lower version, as after a restore of etcd, unless overtaken."""
        ref = ref_of(body)
        held = self._namespaces.get(ref.namespace, {}).get(ref.name)
        if held and held.at < began and held.version > version_of(body):
            self._put(ref, version_of(body), self._distil(body))
        else:
            self.take(body)

    def _put(self, ref: Ref, version: int, value: T | None) -> None:
        earlier = self.get(ref)
        self._namespaces.setdefault(ref.namespace, {})[ref.name] = _Held(version, time.monotonic(), value)
        if value != earlier:
            self.on_change(ref)
