"""Takes both HTTPS and HTTP on the proxy's one port."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import Callable

_HANDSHAKE = b"\x16"
"""The first byte of every TLS connection, and of no HTTP request."""


async def accept(
    listener: socket.socket, protocol: Callable[[], asyncio.Protocol], context: ssl.SSLContext
) -> None:
    """Ends only when cancelled."""
    loop = asyncio.get_running_loop()

    async def connect(connection: socket.socket) -> None:
        with connection, contextlib.suppress(OSError):
            await _readable(connection)
            is_tls = connection.recv(1, socket.MSG_PEEK) == _HANDSHAKE
            await loop.connect_accepted_socket(protocol, connection.dup(), ssl=context if is_tls else None)

    listener.setblocking(False)
    async with asyncio.TaskGroup() as connections:
        while True:
            try:
                connection, _ = await loop.sock_accept(listener)
                connections.create_task(connect(connection))
            except OSError:
                await asyncio.sleep(0.1)  # Out of files, until a connection ends.


async def _readable(connection: socket.socket) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(connection, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(connection)
