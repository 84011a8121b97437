"""The driver that saves a run after every node, on an event loop."""

from __future__ import annotations

import builtins
import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import ExitStack
from typing import ClassVar, Generic, TypeVar

from ..contract import Status
from ..execute.async_driver import call_body, perform
from ..execute.bodies import check_bodies
from ..execute.drive import ALL
from ..execute.effects import Invoke, SavePart, cut_short
from ..machine.clocks import Now
from ..machine.graph import AnyGraph, E, N, S
from ..machine.outcome import Outcome
from ..run import Run
from .archive import Archive
from .cancelling import Postponement, off_loop, start_off_loop
from .session import Session
from .store import OpenStore

B = TypeVar("B")


class AsyncRunner(Generic[S, N, E, B]):
    """`Runner`, with each method awaited. The disk is used off the event loop.

    A call that is cancelled during an irreversible step first finishes and saves the step.
    """

    _graph: ClassVar[AnyGraph]
    _open_store: ClassVar[OpenStore]

    def __init__(
        self,
        nodes: B,
        path: str | os.PathLike[str],
        *,
        clock: Callable[[], Now] | None = None,
    ) -> None:
        check_bodies(self._graph, nodes, True)
        self._nodes = nodes
        self._archive = Archive(self._graph, type(self)._open_store(path), clock)

    async def start(
        self, state: S, *, id: str | None = None, advance: bool = True
    ) -> Run[S, N]:
        with Session(self._archive) as session:
            await off_loop(session.begin, state, id)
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
        with Session(self._archive) as session:
            accepted = await off_loop(session.send, id, event, values, at, version)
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
        with Session(self._archive) as session:
            await off_loop(session.resolve, id, happened, update, retry, at, version)
            return await self._drive(session, ALL if advance else 0)

    async def resume(self, id: str, *, advance: bool = True) -> Run[S, N]:
        with Session(self._archive) as session:
            await off_loop(session.resume, id)
            return await self._drive(session, ALL if advance else 0)

    async def stream(self, id: str) -> AsyncIterator[Run[S, N]]:
        session: Session | None = None
        while True:
            with ExitStack() as turn:
                if session is None or not await off_loop(
                    turn.enter_context(session).reopen
                ):
                    session = turn.enter_context(Session(self._archive))
                    await off_loop(session.resume, id)
                if not session.would_change:
                    return
                run = await self._drive(session, 1)
            yield run
            if run.status != "ready":
                return

    async def get(self, id: str) -> Run[S, N]:
        return await off_loop(self._archive.get, id)

    async def list(
        self,
        *,
        status: Status | None = None,
        limit: int = 100,
        after: str | None = None,
    ) -> builtins.list[Run[S, N]]:
        return await off_loop(self._archive.page, status, limit, after)

    async def delete(self, id: str) -> None:
        await off_loop(self._archive.delete, id)

    async def _drive(self, session: Session, nodes: int) -> Run[S, N]:
        postponed = Postponement()

        async def call(effect: Invoke) -> Outcome:
            calling = call_body(self._nodes, effect)
            is_step = effect.work.irreversible is not None
            return await (postponed.protect(calling) if is_step else calling)

        async def save(part: SavePart) -> None:
            await postponed.finish(start_off_loop(session.save, part))

        with postponed:
            plan = session.drive(nodes, postponed.is_cancelled)
            await perform(cut_short(plan, postponed.is_cancelled), call, save)
        return session.run()
