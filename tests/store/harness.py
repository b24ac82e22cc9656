"""A real index process, and entries to put in it."""

import os
import struct
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import grpc

from likewise.entry import Entry

NOW = 1_800_000_000.123456
_COMMAND = "import typer; from likewise_cli.index import index; typer.run(index)"


def entry(**changes):
    fields = {
        "id": str(uuid.uuid4()),
        "context": "c0",
        "question": "Which soups do you serve?",
        "reply": b'{"answer": "Leek."}',
        "marks": frozenset(),
        "number": 1,
        "created_at": NOW - 1,
        "expires_at": NOW + 60,
    }
    return Entry(**fields | changes)


def vector(*values):
    return struct.pack(f"<{len(values)}f", *values)


class Index:
    def __init__(self, *arguments, api_key="", listen=None):
        # Not pytest's folder, whose paths are too long for a socket.
        self._folder = tempfile.TemporaryDirectory()
        self.data_dir = Path(self._folder.name, "data")
        self.url = listen or f"unix:{self._folder.name}/index.sock"
        self._arguments = ["--data-dir", self.data_dir, "--listen", self.url, *arguments]
        self._env = os.environ | {"LIKEWISE_QDRANT_API_KEY": api_key}
        self.process = None

    def spawn(self, **options):
        return subprocess.Popen([sys.executable, "-c", _COMMAND, *self._arguments], env=self._env, **options)

    def refusal(self):
        """What a start that must fail prints, without the line breaks of a traceback's frame."""
        process = self.spawn(stderr=subprocess.PIPE, text=True)
        try:
            printed = process.communicate(timeout=30)[1]
        finally:
            process.kill()
        assert process.returncode != 0
        return " ".join(printed.rpartition("ConfigError:")[2].split())

    def start(self, ca=None):
        self.process = self.spawn()
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        while True:
            assert self.process.poll() is None, "the index did not start"
            channel = (
                grpc.secure_channel(self.url, grpc.ssl_channel_credentials(ca), options)
                if ca
                else grpc.insecure_channel(self.url, options)
            )
            try:
                with channel:
                    channel.unary_unary("/grpc.health.v1.Health/Check")(b"", timeout=5)
                return self
            except grpc.RpcError:
                time.sleep(0.01)

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def disk_bytes(self):
        """Blocks in use. Edge's files are sparse, and may vanish while they are counted."""
        listing = subprocess.run(["du", "-sk", self.data_dir], capture_output=True, text=True)
        return int(listing.stdout.split()[0]) * 1024

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            self.kill()
        self._folder.cleanup()
