"""The driver that saves a run after every node, on an event loop."""

from __future__ import annotations

import asyncio
import builtins
import os
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar, Generic, TypeVar

from ..contract import Status
from ..execute.async_driver import call_body, perform
from ..execute.bodies import check_bodies
from ..execute.drive import ALL
from ..machine.graph import AnyGraph, E, N, S
from ..run import Run
from .archive import Archive
from .session import Session
from .store import OpenStore

B = TypeVar("B")
T = TypeVar("T")


class AsyncRunner(Generic[S, N, E, B]):
    """`Runner`, with each method awaited. The disk is used off the event loop."""

    _graph: ClassVar[AnyGraph]
    _open_store: ClassVar[OpenStore]

    def __init__(self, nodes: B, path: str | os.PathLike[str]) -> None:
        check_bodies(self._graph, nodes, True)
        self._nodes = nodes
        self._archive = Archive(self._graph, type(self)._open_store(path))

    async def start(
        self, state: S, *, id: str | None = None, advance: bool = True
    ) -> Run[S, N]:
        with _Session(self._archive) as session:
            await _off_loop(session.begin, state, id)
            return await self._drive(session, ALL if advance else 0)

    async def send(
        self,
        id: str,
        event: E,
        values: Mapping[str, object] | None = None,
        *,
        at: str | None = None,
        version: int | None = None,
        advance: bool = True,
    ) -> Run[S, N]:
        with _Session(self._archive) as session:
            accepted = await _off_loop(session.send, id, event, values, at, version)
            return await self._drive(session, ALL if advance and accepted else 0)

    async def resolve(
        self,
        id: str,
        *,
        happened: bool,
        update: Mapping[str, object] | None = None,
        retry: bool = False,
        at: str | None = None,
        version: int | None = None,
        advance: bool = True,
    ) -> Run[S, N]:
        with _Session(self._archive) as session:
            await _off_loop(session.resolve, id, happened, update, retry, at, version)
            return await self._drive(session, ALL if advance else 0)

    async def resume(self, id: str) -> Run[S, N]:
        with _Session(self._archive) as session:
            await _off_loop(session.open, id)
            return await self._drive(session, ALL)

    async def stream(self, id: str) -> AsyncIterator[Run[S, N]]:
        with _Session(self._archive) as session:
            await _off_loop(session.open, id)
            if not session.would_change:
                return
            while (run := await self._drive(session, 1)).status == "ready":
                yield run
        yield run

    async def get(self, id: str) -> Run[S, N]:
        return await _off_loop(self._archive.get, id)

    async def list(
        self,
        *,
        status: Status | None = None,
        limit: int = 100,
        after: str | None = None,
    ) -> builtins.list[Run[S, N]]:
        return await _off_loop(self._archive.page, status, limit, after)

    async def delete(self, id: str) -> None:
        await _off_loop(self._archive.delete, id)

    async def _drive(self, session: _Session, nodes: int) -> Run[S, N]:
        call = partial(call_body, self._nodes, on_thread=session.watch)
        await perform(session.drive(nodes), call, partial(_off_loop, session.save))
        return session.run()


class _Session(Session):
    """A thread cannot be cancelled. While one is still inside an irreversible body, the
    run stays locked, or it could be resolved and the body called again beside it."""

    _effect: Future[Any] | None = None

    def watch(self, thread: Future[Any]) -> None:
        if self.frame.effect_pending:
            self._effect = thread

    def release(self) -> None:
        effect, self._effect = self._effect, None
        if effect is None:
            super().release()
        else:
            effect.add_done_callback(lambda _: self.release())


async def _off_loop(work: Callable[..., T], *args: object) -> T:
    """Do blocking work in a thread. If cancelled, wait for it: it holds the run's lock."""
    future = asyncio.get_running_loop().run_in_executor(None, work, *args)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        while not future.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([future])
        raise
