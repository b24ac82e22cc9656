"""The models on one device, each with a lane for lookups and a lane for bulk work."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal

import tokenizers

from likewise.errors import ConfigError
from likewise.models import FOR_AUDITS
from likewise_embedder import cpu, cuda, driver
from likewise_embedder.batching import Lane, Limits
from likewise_embedder.card import Role
from likewise_embedder.engine import Engine, Results, Runner

Device = Literal["auto", "cpu", "cuda"]

MOST_ITEMS = 2048
MOST_BYTES = 16 * 2**20

_log = logging.getLogger(__name__)


def _limits(device: Device, role: Role, bulk: bool) -> Limits:
    """A full queue holds under a second of lookups. Bulk work may wait longer."""
    if device == "cuda":
        # Each worker holds the weights anew.
        return (
            Limits(3 if role == "embedder" else 1, 24_576, 2**20)
            if bulk
            else Limits(2, 4096, 2**18, inline_tokens=100)
        )
    cores = cpu.usable_cores()
    if bulk:
        return Limits(cores, 1024, 2**18)
    # The pairs of one lookup go to two cores, if two are free. With one core, the event loop
    # keeps nobody waiting by doing the work itself.
    batch, share = (256, 64) if role != "verifier" else (128, 8)
    return Limits(cores, batch, 8192, inline_tokens=batch if cores == 1 else 0, share_tokens=share)


def _runner(engine: Engine, device: Device, bulk: bool) -> Runner:
    return cuda.make_runner(engine, lookups=not bulk) if device == "cuda" else engine.reference


class Service:
    def __init__(
        self,
        embedder: Engine,
        classifiers: Mapping[str, Engine],
        verifiers: Mapping[str, Engine],
        device: Device,
    ) -> None:
        """`verifiers` are by name, and that of `--verifier` also has the empty name."""
        self.embedder, self.classifiers, self.verifiers = embedder, classifiers, verifiers
        self.broken = asyncio.Event()
        """Set when a model keeps failing. A fault on a GPU lasts until the process ends."""
        if device == "cuda" or (device == "auto" and driver.gpu_present()):
            try:
                self._open("cuda")
                return
            except ConfigError as error:
                if device == "cuda":
                    raise ConfigError(f"{error} To run without the GPU, use --device cpu.") from error
                _log.warning("There is a GPU, but the models will run on the CPU. %s", error)
        self._open("cpu")

    def _open(self, device: Device) -> None:
        tokenizers.set_max_threads(min(cpu.usable_cores(), 4) if device == "cuda" else 1)
        self.device = device
        self._lanes: dict[tuple[Engine, bool], Lane] = {}
        for engine in dict.fromkeys((self.embedder, *self.classifiers.values(), *self.verifiers.values())):
            # No lookup waits for an audit.
            for bulk in (True,) if engine.card.name in FOR_AUDITS else (False, True):
                make_runner = partial(_runner, engine, device, bulk)
                role = engine.card.role
                self._lanes[engine, bulk] = Lane(
                    engine,
                    _limits(device, role, bulk),
                    make_runner,
                    self.broken,
                    "bulk" if bulk else "lookup",
                )

    @property
    def lanes(self) -> list[Lane]:
        return list(self._lanes.values())

    async def embed(self, texts: Sequence[str], *, bulk: bool, prefix: str | None = None) -> Results:
        texts = self.embedder.prefixed(texts, prefix)
        return await self._lanes[self.embedder, bulk].compute(texts, list(map(len, texts)))

    async def entail(
        self, premises: Sequence[str], hypotheses: Sequence[str], *, bulk: bool, verifier: str = ""
    ) -> Results:
        engine = self.verifiers[verifier]
        pairs, rows = engine.distinct(list(zip(premises, hypotheses, strict=True)))
        lane = self._lanes[engine, bulk or verifier in FOR_AUDITS]
        return (await lane.compute(pairs, [len(a) + len(b) for a, b in pairs]))[rows]

    async def classify(self, engine: Engine, texts: Sequence[str], *, bulk: bool) -> Results:
        return await self._lanes[engine, bulk].compute(texts, list(map(len, texts)))

    def close(self) -> None:
        for lane in self._lanes.values():
            lane.close()
