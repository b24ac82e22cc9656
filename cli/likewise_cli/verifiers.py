"""A policy's verifiers, for the commands that decide in their own process."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from likewise.fields import seconds
from likewise.matching.replacement import Verifiers
from likewise.policy import Spec
from likewise_sidecar.judge_client import JudgeClient, open_session


@asynccontextmanager
async def opened(spec: Spec | None) -> AsyncIterator[Verifiers]:
    if spec is None or spec.judge is None:
        yield Verifiers(spec.verifiers if spec else ())
        return
    async with open_session() as session:
        yield Verifiers(spec.verifiers, JudgeClient(session, spec.judge, seconds(spec.judge.timeout)))
