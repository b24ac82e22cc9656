"""The embedder's life. Its ports open only once the models are warm, so whatever answers is ready."""

import asyncio
import gc
import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack

from likewise import models
from likewise_embedder import cache, cpu, cuda, grpc_api
from likewise_embedder.access import Access
from likewise_embedder.engine import Engine
from likewise_embedder.service import Device, Service

_log = logging.getLogger(__name__)


def _engines(
    model: str, verifier: str, extras: Sequence[str]
) -> tuple[Engine, dict[str, Engine], dict[str, Engine]]:
    """One after another, since building a large graph takes much memory."""
    # The small verifier would overrule one that was trained on other labels.
    small = [models.SMALL_VERIFIER] if verifier == models.DEFAULT_VERIFIER else []
    names = dict.fromkeys([verifier, *extras, *small, models.MULTILINGUAL_VERIFIER, *models.FOR_AUDITS])
    embedder = cpu.load(model, "embedder")
    verifiers = {name: cpu.load(name, "verifier") for name in names}
    classifiers = {
        name: cpu.load(name, "classifier") for name in (models.CLASSIFIER, models.ENGLISH_CLASSIFIER)
    }
    return embedder, classifiers, {**verifiers, "": verifiers[verifier]}


def prepare(model: str, verifier: str, extras: Sequence[str], device: Device) -> None:
    """Images are built without a GPU, so the GPU's graphs are left out only on request."""
    embedder, classifiers, verifiers = _engines(model, verifier, extras)
    if device != "cpu":
        for engine in (embedder, *classifiers.values(), *verifiers.values()):
            cuda.build_graphs(engine.card)
    print(f"The models' graphs are in {cache.root()}.")


def load(model: str, verifier: str, extras: Sequence[str], device: Device) -> Service:
    service = Service(*_engines(model, verifier, extras), device)
    gc.freeze()
    return service


async def serve(
    service: Service,
    listen: str,
    http: tuple[str, int] | None,
    access: Access,
    metrics: str | None,
    stop: asyncio.Event,
) -> None:
    from likewise_embedder.metrics import exported

    async with AsyncExitStack() as running:
        running.callback(service.close)
        await running.enter_async_context(exported(service.lanes, metrics))
        if http:
            from likewise_embedder import http_api

            running.push_async_callback((await http_api.start(service, *http, access)).cleanup)
        await running.enter_async_context(grpc_api.listening(service, listen, access))
        _log.info(
            "The embedder is ready on %s, with %s on %s.", listen, service.embedder.card.name, service.device
        )
        endings = [asyncio.create_task(event.wait()) for event in (stop, service.broken)]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
    if service.broken.is_set():
        raise SystemExit("The embedder has stopped, because its models keep failing.")
