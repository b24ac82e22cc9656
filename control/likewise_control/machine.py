"""The control plane of one machine: one policy, and sidecars on a socket that only its user can reach."""

import asyncio
from collections.abc import Callable, Collection
from dataclasses import replace

import grpc

from likewise.policy import Policy
from likewise.snapshot import Endpoint
from likewise_control.folder import DataFolder
from likewise_control.invalidator import Invalidator
from likewise_control.keeper import Keeper
from likewise_control.migration import Migration
from likewise_control.registry import Published, Ref, Registry
from likewise_control.retirement import Retirement
from likewise_control.service import Context, ControlService, Sidecar
from likewise_control.space import follow_embedder
from likewise_control.statistics import Statistics
from likewise_protos import control_pb2_grpc
from likewise_store.store import Store


class MachineControl:
    def __init__(self, folder: DataFolder, policy: Policy, *, index: Endpoint, embedder: Endpoint) -> None:
        self._folder = folder
        self._index = index
        self._embedder = embedder
        self._generation = 0
        self._sidecar = Sidecar(_ref(policy))
        self.registry = Registry(folder.secret)
        self.policy = policy
        self.apply(policy)

    def apply(self, policy: Policy) -> None:
        self.policy = policy
        self._generation += 1
        earlier, ref = self._sidecar.ref, _ref(policy)
        self._sidecar.ref = ref
        self.registry.publish(
            Published(
                ref=ref,
                generation=self._generation,
                spec=policy.spec,
                log=self._folder.log,
                pools=self._folder.pools,
            )
        )
        if earlier and earlier != ref:
            self.registry.withdraw(earlier)

    async def update_pools(self, policy: Published, change: Callable[[str], str]) -> None:
        await self._folder.save_pools(change(self._folder.pools))
        for current in list(self.registry.policies.values()):
            self.registry.publish(replace(current, pools=self._folder.pools))

    async def admit(self, context: Context) -> Sidecar:
        return self._sidecar

    def is_current(self) -> bool:
        return True

    def index(self, collections: Collection[str]) -> Endpoint:
        return self._index

    def embedder(self) -> Endpoint:
        return self._embedder

    async def run(self, *, listen: str, sweep_seconds: float, owns_index: bool) -> None:
        store = Store.connect(self._index.address, api_key=lambda: self._index.token)
        keeper = Keeper(
            self.registry, store, sweep_seconds=sweep_seconds, owns_index=owns_index, has_one_log=True
        )
        migration = Migration(self.registry, store, self.embedder)
        statistics = Statistics(self.registry, self)
        invalidator = Invalidator(self.registry, self._folder, keeper)
        service = ControlService(self.registry, invalidator, statistics, self)
        server = grpc.aio.server()
        control_pb2_grpc.add_ControlServicer_to_server(service, server)
        server.add_insecure_port(listen)
        await server.start()
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(keeper.run())
                tasks.create_task(Retirement(invalidator, keeper, service.heard).run())
                tasks.create_task(self._folder.keep_saving())
                tasks.create_task(statistics.run(every=0.2))
                tasks.create_task(follow_embedder(self.registry, self.embedder, migration.head_start))
                tasks.create_task(migration.run())
        finally:
            await server.stop(0)
            await store.close()


def _ref(policy: Policy) -> Ref:
    return Ref(policy.metadata.namespace, policy.metadata.name)
