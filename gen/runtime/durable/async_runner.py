"""The driver that saves a run after every node, on an event loop."""

from __future__ import annotations

import asyncio
import builtins
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import AsyncExitStack
from functools import cached_property
from inspect import iscoroutinefunction
from typing import Any

from ..contract import Status
from ..execute.async_driver import call_body, on_loop, perform
from ..execute.bodies import find_body
from ..execute.drive import ALL
from ..execute.effects import Chore, Invoke, SavePart, cut_short
from ..execute.postponing import Postponement, off_loop, start_off_loop
from ..machine.graph import E, N, S
from ..machine.records import Record
from ..run import Run
from . import cancels, driving
from .async_session import AsyncSession, SaveQueue
from .base import B, BaseRunner
from .following import Follower
from .session import Session
from .stopping import Stopper
from .worker import tasks
from .worker.agenda import Agenda, Stop
from .worker.job import Job


class AsyncRunner(BaseRunner[S, N, E, B]):
    """`Runner`, with each method awaited. The disk is used off the event loop.

    A call that is cancelled during an irreversible step first finishes and saves the step.
    """

    _is_async = True

    async def start(
        self, state: S, *, id: str | None = None, advance: bool = True
    ) -> Run[S, N]:
        async with self._session() as session:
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
        by: str | None = None,
        advance: bool = True,
    ) -> Run[S, N]:
        async with self._session() as session:
            accepted = await off_loop(session.send, id, event, values, at, version, by)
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
        by: str | None = None,
        advance: bool = True,
    ) -> Run[S, N]:
        async with self._session() as session:
            await off_loop(
                session.resolve, id, happened, update, retry, at, version, by
            )
            return await self._drive(session, ALL if advance else 0)

    async def resume(self, id: str, *, advance: bool = True) -> Run[S, N]:
        async with self._session() as session:
            await off_loop(session.resume, id)
            return await self._drive(session, ALL if advance else 0)

    async def cancel(
        self, id: str, *, by: str | None = None, advance: bool = True
    ) -> Run[S, N]:
        async with self._session() as session:
            run = await off_loop(cancels.cancel, session, id, by)
            return run or await self._drive(session, ALL if advance else 0)

    async def retry(
        self, id: str, *, by: str | None = None, advance: bool = True
    ) -> Run[S, N]:
        async with self._session() as session:
            await off_loop(session.retry, id, by)
            return await self._drive(session, ALL if advance else 0)

    async def stream(self, id: str) -> AsyncIterator[Run[S, N]]:
        session: AsyncSession | None = None
        while True:
            async with AsyncExitStack() as turn:
                if session is not None:
                    await turn.enter_async_context(session)
                if session is None or not await off_loop(session.reopen):
                    session = await turn.enter_async_context(self._session())
                    await off_loop(session.resume, id)
                if not driving.would_change(session):
                    return
                run = await self._drive(session, 1)
            yield run
            if run.status != "ready":
                return

    async def work(
        self,
        *,
        concurrency: int = 8,
        drain: float = 30,
        until_idle: bool = False,
        stop: Stop | None = None,
    ) -> None:
        """Drive every run that is ready or due, until it is cancelled or `stop` is set.

        Then it starts no node, and gives those under way `drain` seconds.
        """
        agenda = Agenda(self._archive, concurrency, drain, until_idle, stop)
        await tasks.work(agenda, self._session, self._drive)

    async def get(self, id: str) -> Run[S, N]:
        return await off_loop(self._archive.get, id)

    async def history(
        self, id: str, *, after: int | None = None
    ) -> builtins.list[Record]:
        return await off_loop(Follower(self._archive, id, after).read)

    async def watch(
        self, id: str, *, after: int | None = None
    ) -> AsyncIterator[Record]:
        follower = Follower(self._archive, id, after)
        while True:
            for record in await off_loop(follower.read):
                yield record
            if follower.has_ended:
                return
            await asyncio.sleep(follower.pause)

    async def list(
        self,
        *,
        status: Status | None = None,
        limit: int = 100,
        after: str | None = None,
        node: str | None = None,
    ) -> builtins.list[Run[S, N]]:
        return await off_loop(self._archive.page, status, limit, after, node)

    async def incompatible(self) -> dict[str, str]:
        return await off_loop(self._archive.incompatible)

    async def delete(self, id: str) -> None:
        await off_loop(self._archive.delete, id)

    def _session(self) -> AsyncSession:
        return AsyncSession(self._archive, on_loop(self._observe), self._around)

    @cached_property
    def _stopper(self) -> Stopper:
        return Stopper()

    async def _drive(self, session: Session, nodes: int | Job) -> Run[S, N]:
        postponed, saves = Postponement(), SaveQueue(session)

        async def call(effect: Invoke) -> Any:
            calling, work = call_body(self._nodes, effect), effect.work
            if work.irreversible is not None:
                return await postponed.protect(calling)
            if iscoroutinefunction(find_body(self._nodes, effect.scope.owner, work)):
                return await self._stopper.call(session, calling)
            # A thread cannot be stopped. A worker keeps the run locked until it ends.
            is_job = isinstance(nodes, Job)
            return await (postponed.protect(calling) if is_job else calling)

        def save(effect: SavePart | Chore) -> Awaitable[None]:
            if isinstance(effect, Chore):
                return postponed.finish(start_off_loop(effect.do))
            return postponed.finish(saves.add(effect))

        with postponed:
            if isinstance(nodes, Job):
                plan = nodes.plan(session)
            else:
                plan = driving.drive(session, nodes, postponed.is_cancelled)
            await perform(cut_short(plan, postponed.is_cancelled), call, save)
        return session.run()
