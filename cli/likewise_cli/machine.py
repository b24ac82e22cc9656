"""The parts of one machine, wired together over sockets in a private folder."""

import asyncio
import logging
import os
import socket
import tempfile
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from likewise.policy import Policy, Upstream
from likewise.snapshot import Endpoint
from likewise_cli.sidecar import START_SECONDS, listen
from likewise_cli.supervisor import PROBE_SECONDS, Part, answers
from likewise_control.folder import DataFolder
from likewise_control.machine import MachineControl
from likewise_control.policy_file import load_policy, policy_changes
from likewise_protos.channels import open_channel

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Machine:
    policy_file: Path | None
    default_policy: Policy
    openai: Upstream | None
    data_dir: Path
    port: int
    admin_port: int
    grpc_port: int
    tls_dir: Path | None
    qdrant_url: str | None
    embedder_arguments: tuple[str, ...]
    sweep_seconds: float

    async def run(self, stop: asyncio.Event) -> None:
        policy = load_policy(self.policy_file) if self.policy_file else self.default_policy
        async with AsyncExitStack() as stack:
            # Held here, so that callers wait for a sidecar that restarts and are never refused.
            listener = stack.enter_context(listen(self.port))
            # Before anything starts, or another cache's answers would pass for this one's.
            listen(self.admin_port, "--admin-port").close()
            listen(self.grpc_port, "--grpc-port").close()
            folder = DataFolder(self.data_dir)
            sockets = stack.enter_context(tempfile.TemporaryDirectory(prefix="likewise-"))
            embedder, plane = f"unix:{sockets}/embedder", f"unix:{sockets}/control"
            index = self.qdrant_url or f"unix:{sockets}/index"
            control = MachineControl(
                folder,
                self._with_upstream(policy),
                index=Endpoint(index, token=os.environ.get("LIKEWISE_QDRANT_API_KEY", "").strip()),
                embedder=Endpoint(embedder, token=os.environ.get("LIKEWISE_EMBEDDER_TOKEN", "").strip()),
            )
            extras = [f"--extra-verifier={name}" for name in policy.spec.verifier_models]
            models = [f"--metrics=unix:{sockets}/metrics", *self.embedder_arguments, *extras]
            jobs = [
                _server("embedder", embedder, *models).run(),
                *(() if self.qdrant_url else [_server("index", index, f"--data-dir={folder.index}").run()]),
                control.run(listen=plane, sweep_seconds=self.sweep_seconds, owns_index=not self.qdrant_url),
                self._sidecar(control, listener, plane, f"{sockets}/metrics").run(),
                self._follow_file(control, stop),
                self._announce(control.policy, stop),
                stop.wait(),
            ]
            tasks = [asyncio.create_task(job) for job in jobs]
            for task in tasks:  # What is started last is stopped first.
                stack.push_async_callback(asyncio.wait, [task])
                stack.callback(task.cancel)
            ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            ended.pop().result()

    def _sidecar(self, control: MachineControl, listener: socket.socket, plane: str, metrics: str) -> Part:
        def arguments() -> list[str]:
            return [
                *(f"--upstream={upstream.model_dump_json()}" for upstream in control.policy.spec.upstreams),
                f"--control={plane}",
                f"--listen-fd={listener.fileno()}",
                f"--admin-port={self.admin_port}",
                f"--grpc-port={self.grpc_port}",
                "--drain-seconds=2",
                f"--embedder-metrics={metrics}",
                *([f"--tls-dir={self.tls_dir}"] if self.tls_dir else ()),
            ]

        is_alive = partial(answers, "127.0.0.1", self.admin_port, "/healthz")
        return Part("sidecar", arguments, is_alive, [listener.fileno()], START_SECONDS)

    async def _follow_file(self, control: MachineControl, stop: asyncio.Event) -> None:
        if self.policy_file:
            async for edited in policy_changes(self.policy_file):
                if (policy := self._with_upstream(edited)) != control.policy:
                    control.apply(policy)
                    log.info("Reloaded %s.", self.policy_file)
        await stop.wait()

    async def _announce(self, policy: Policy, stop: asyncio.Event) -> None:
        scheme = "https" if self.tls_dir else "http"
        for upstream in policy.spec.upstreams:
            log.info("%s://127.0.0.1:%d/%s goes to %s", scheme, self.port, upstream.name, upstream.url)
        if folder := self.tls_dir:
            log.info(
                "Start apps with SSL_CERT_FILE=%s/bundle.pem NODE_EXTRA_CA_CERTS=%s/ca.pem", folder, folder
            )
        while not await answers("127.0.0.1", self.admin_port, "/readyz"):
            await asyncio.sleep(0.2)
        log.info("Ready: reworded questions can hit.")
        await stop.wait()

    def _with_upstream(self, policy: Policy) -> Policy:
        if self.openai is None:
            return policy
        upstreams = (self.openai, *(each for each in policy.spec.upstreams if each.name != self.openai.name))
        return policy.model_copy(update={"spec": policy.spec.model_copy(update={"upstreams": upstreams})})


def _server(name: str, address: str, *arguments: str) -> Part:
    return Part(name, lambda: ["--listen", address, *arguments], partial(_healthy, address))


async def _healthy(target: str) -> bool:
    try:
        async with open_channel(target) as channel:
            reply = await health_pb2_grpc.HealthStub(channel).Check(
                health_pb2.HealthCheckRequest(), timeout=PROBE_SECONDS
            )
    except grpc.aio.AioRpcError:
        return False
    return bool(reply.status == health_pb2.HealthCheckResponse.SERVING)
