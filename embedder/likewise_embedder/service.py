"""Both models on one device, each with a lane for lookups and a lane for bulk work."""

import logging
from collections.abc import Sequence
from functools import partial
from operator import add
from typing import Literal

import tokenizers

from likewise.errors import ConfigError
from likewise_embedder import cpu, cuda
from likewise_embedder.batching import Lane, Limits
from likewise_embedder.engine import Engine, Results

Device = Literal["auto", "cpu", "cuda"]

MOST_ITEMS = 2048
MOST_BYTES = 16 * 2**20

_log = logging.getLogger(__name__)
_GPU_LIMITS = {
    ("embedder", "lookups"): Limits(workers=2, batch_tokens=4096, queued_batches=64),
    ("embedder", "bulk"): Limits(workers=3, batch_tokens=32_768, queued_batches=32),
    ("verifier", "lookups"): Limits(workers=2, batch_tokens=4096, queued_batches=32),
    ("verifier", "bulk"): Limits(workers=3, batch_tokens=32_768, queued_batches=16),
}


class Service:
    def __init__(self, embedder: Engine, verifier: Engine, device: Device) -> None:
        self.embedder, self.verifier = embedder, verifier
        if device == "cuda" or (device == "auto" and cuda.gpu_present()):
            try:
                self._open("cuda")
                return
            except ConfigError as error:
                if device == "cuda":
                    raise ConfigError(f"{error} To run without the GPU, use --device cpu.") from error
                _log.warning("There is a GPU, but the models will run on the CPU. %s", error)
        self._open("cpu")

    def _open(self, device: Device) -> None:
        cores = cpu.usable_cores()
        tokenizers.set_max_threads(min(cores, 4) if device == "cuda" else 1)
        self.device = device
        self._lanes: dict[tuple[str, bool], Lane] = {}
        for engine in (self.embedder, self.verifier):
            for bulk in (False, True):
                if device == "cuda":
                    limits = _GPU_LIMITS[engine.card.role, "bulk" if bulk else "lookups"]
                    lane = Lane(engine, limits, partial(cuda.make_runner, engine, lookups=not bulk))
                else:
                    limits = Limits(cores, 1024, 256) if bulk else Limits(cores, 128, 64)
                    lane = Lane(engine, limits, partial(getattr, engine, "reference"))
                self._lanes[engine.card.role, bulk] = lane

    async def embed(self, texts: Sequence[str], *, bulk: bool, prefix: str | None = None) -> Results:
        texts = self.embedder.prefixed(texts, prefix)
        return await self._lanes["embedder", bulk].compute(texts, list(map(len, texts)))

    async def entail(self, premises: Sequence[str], hypotheses: Sequence[str], *, bulk: bool) -> Results:
        characters = list(map(add, map(len, premises), map(len, hypotheses)))
        return await self._lanes["verifier", bulk].compute(
            list(zip(premises, hypotheses, strict=True)), characters
        )

    async def close(self) -> None:
        for lane in self._lanes.values():
            lane.close()
