"""What `likewise demo` runs."""

import asyncio
import json
import socket
import tempfile
import time
from asyncio.subprocess import Process
from contextlib import AsyncExitStack, suppress
from pathlib import Path

import aiohttp
from aiohttp import web
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from likewise.errors import ConfigError
from likewise.reasons import Reason
from likewise_cli import supervisor

MODEL_SECONDS = 0.4
# Neither a random audit nor a disk that is still busy with the models' download may change a verdict.
SETTINGS = {"match": {"auditRate": 0}, "lookupTimeout": "5s"}
QUESTIONS = (
    "How do I change my password?",
    "How do I change my password?",
    "What's the way to change my password?",
    "How do I change my username?",
    "How do I lock the greenhouse vent?",
    "How do I unlock the greenhouse vent?",
    "How much is shipping?",
    "what do you guys charge for delivery",
    "Can I return a jacket after 30 days?",
    "Can I return a jacket after 60 days?",
    "Translate to French: Where is it?",
    "Translate to French: Where can I find it?",
    "Are you open right now?",
    "Send my invoice to pat@example.com.",
)


async def _stand_in(_: web.BaseRequest) -> web.Response:
    await asyncio.sleep(MODEL_SECONDS)
    message = {
        "role": "assistant",
        "content": "Open the help centre and follow its guide, which covers this.",
    }
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return web.json_response({"id": "chatcmpl-demo", "object": "chat.completion", "choices": [choice]})


def free_ports(count: int) -> list[int]:
    """Each is left in TIME_WAIT, where a server can bind it but the system gives it to nobody else."""
    ports = []
    for _ in range(count):
        with socket.create_server(("127.0.0.1", 0)) as held, socket.create_connection(held.getsockname()):
            held.accept()[0].close()
            ports.append(held.getsockname()[1])
    return ports


async def tour() -> None:
    console = Console(highlight=False)
    upstream, port, admin_port, grpc_port = free_ports(4)
    async with AsyncExitStack() as stack:
        runner = web.ServerRunner(web.Server(_stand_in))
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", upstream).start()

        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="likewise-demo-")))
        upstreams = [{"name": "openai", "url": f"http://127.0.0.1:{upstream}/v1"}]
        (policy := folder / "policy.json").write_text(json.dumps({"upstreams": upstreams, **SETTINGS}))
        console.print(f"Starting the cache before a stand-in model that takes {MODEL_SECONDS * 1000:.0f} ms.")
        arguments = [f"--policy={policy}", f"--data-dir={folder / 'data'}", f"--port={port}"]
        cache = await supervisor.start(
            ["--quiet", "serve", *arguments, f"--admin-port={admin_port}", f"--grpc-port={grpc_port}"]
        )
        stack.push_async_callback(supervisor.stop, cache, 30)
        session = await stack.enter_async_context(aiohttp.ClientSession())
        await _until_ready(session, cache, admin_port)

        table = Table(
            "Question", "Result", "Reason", Column("Time", justify="right"), box=None, pad_edge=False
        )
        reasons = []
        for question in QUESTIONS:
            body = {"model": "stand-in", "messages": [{"role": "user", "content": question}]}
            began = time.perf_counter()
            async with session.post(
                f"http://127.0.0.1:{port}/openai/chat/completions", json=body
            ) as response:
                await response.read()
            took = time.perf_counter() - began
            reasons.append(reason := Reason(response.headers["Cache-Status"].rpartition("detail=")[2]))
            result = Text("hit", "green") if reason.is_hit else Text("miss", "yellow")
            table.add_row(question, result, reason, f"{took * 1000:.1f} ms")
    legend = Table(box=None, pad_edge=False, show_header=False, style="dim")
    for reason in dict.fromkeys(reasons):
        legend.add_row(reason, reason.sentence)
    console.print("", table, "", legend)


async def _until_ready(session: aiohttp.ClientSession, cache: Process, admin_port: int) -> None:
    while cache.returncode is None:
        with suppress(aiohttp.ClientError):
            async with session.get(f"http://127.0.0.1:{admin_port}/readyz") as response:
                if response.ok:
                    return
        await asyncio.sleep(0.1)
    raise ConfigError("the cache could not start; its message is above")
