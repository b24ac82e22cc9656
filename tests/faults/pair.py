"""Two sidecars on one control plane and index, with clocks that a test can set."""

import asyncio
import os
import time
from contextlib import contextmanager, suppress
from subprocess import Popen

import httpx
import psutil

from likewise_cli.tour import free_ports
from likewise_client import Client
from likewise_store.store import Store
from tests.operator.installation import answers, metric
from tests.support.served import LIKEWISE, eventually

# Only for Likewise's own code: gRPC compares its deadlines with the real clock.
_SITECUSTOMIZE = """
import os, sys, time
_time, _file = time.time, os.open(os.path.join(os.path.dirname(__file__), "seconds"), os.O_RDONLY)
def shifted():
    is_ours = sys._getframe(1).f_globals.get("__name__", "").startswith("likewise")
    return _time() + is_ours * int(os.pread(_file, 12, 0))
time.time = shifted
"""


class Clock:
    """The system's clock, as the processes that have `env` see it."""

    def __init__(self, folder):
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(_SITECUSTOMIZE)
        self._file = folder / "seconds"
        self._file.write_bytes(b"%12d" % 0)
        self.env = {**os.environ, "PYTHONPATH": str(folder)}

    def set(self, seconds):
        with self._file.open("r+b") as file:
            file.write(b"%12d" % seconds)


class Pair:
    """The sidecar of `likewise serve`, and a second one beside it."""

    def __init__(self, served, clocks, stack):
        ports = free_ports(3)
        wiring = [
            each for each in served.parts()["sidecar"].cmdline() if each.startswith(("--up", "--control"))
        ]
        own = map("--{}={}".format, ("port", "admin-port", "grpc-port"), ports)
        self._command, self._second = [LIKEWISE, "sidecar", *wiring, *own], None
        self._admin_ports = served.admin_port, ports[1]
        self.served, self.clocks = served, clocks
        self.http = stack.enter_context(httpx.Client(trust_env=False, timeout=60))
        self.urls = [f"http://127.0.0.1:{port}/openai" for port in (served.port, ports[0])]
        self.apis = [
            stack.enter_context(Client("", f"127.0.0.1:{port}", timeout=30))
            for port in (served.grpc_port, ports[2])
        ]
        stack.callback(self._kill)
        self.restart()

    def _kill(self):
        if self._second:
            workers = psutil.Process(self._second.pid).children()
            self._second.kill()
            self._second.wait()
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
            psutil.wait_procs(workers, 2)

    def restart(self):
        self._kill()
        self._second = Popen(self._command, env=self.clocks[1].env)
        self.wait_until_ready()
        eventually(lambda: self.apis[1].lookup("Ready?").reason != "unreachable")

    def wait_until_ready(self):
        eventually(lambda: all(answers(f"http://127.0.0.1:{port}/readyz") for port in self._admin_ports), 90)

    def hear(self, *sidecars):
        """Each in turn sends its own invalidations, and hears the log up to here."""
        for each in sidecars:
            self.apis[each].invalidate(tags=["unused"])

    def on_index(self, call):
        """The results for each collection."""

        async def work():
            store = Store.connect(self.served.address("index"))
            try:
                return [await call(store, name) for name in await store.collections()]
            finally:
                await store.close()

        return asyncio.run(work())

    def evict(self, entry):
        """As the sweeper does past the quota."""
        selector = (frozenset({f"entry:{entry}"}),)
        eventually(lambda: any(self.on_index(lambda s, name: s.purge(name, selector, before=2**52, now=0))))

    @contextmanager
    def backlog(self, sidecar, tenant):
        """Gives a function that freezes the index and fills the backlog, and text that then finds no room."""
        api, index, text = self.apis[sidecar], self.served.parts()["index"], " Water it weekly." * 60_000
        scopes = ({"n": f"{time.time()} {n}"} for n in range(17))
        misses = [api.lookup("Define loam.", tenant=tenant, scope=each, exact_only=True) for each in scopes]
        dropped = []

        def count():
            return metric(self._admin_ports[sidecar], "likewise_entries_dropped_total")

        def fill():
            index.suspend()
            for miss in misses:
                api.store(miss, text, tags=["filler"])
            dropped.append(count())

        try:
            yield fill, text
            assert count() == dropped[0] + 1, "the backlog had room"
        finally:
            index.resume()
        api.invalidate(tags=["filler"])
        self.wait_until_ready()
