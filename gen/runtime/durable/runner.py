"""The driver that saves a run after every node."""

from __future__ import annotations

import builtins
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from typing import ClassVar, Generic, TypeVar

from ..contract import Status
from ..execute.bodies import check_bodies
from ..execute.drive import ALL
from ..execute.sync_driver import perform
from ..machine.clocks import Now
from ..machine.graph import AnyGraph, E, N, S
from ..run import Run
from .archive import Archive
from .session import Session
from .store import OpenStore

B = TypeVar("B")


class Runner(Generic[S, N, E, B]):
    """Runs that survive a crash, in a SQLite file. Threads may share a runner."""

    _graph: ClassVar[AnyGraph]
    _open_store: ClassVar[OpenStore]

    def __init__(
        self,
        nodes: B,
        path: str | os.PathLike[str],
        *,
        clock: Callable[[], Now] | None = None,
    ) -> None:
        check_bodies(self._graph, nodes, False)
        self._nodes = nodes
        self._archive = Archive(self._graph, type(self)._open_store(path), clock)

    def start(
        self, state: S, *, id: str | None = None, advance: bool = True
    ) -> Run[S, N]:
        """Save a new run, and drive it until it waits or ends. Raises `RunExists`."""
        with Session(self._archive) as session:
            session.begin(state, id)
            return self._drive(session, ALL if advance else 0)

    def send(
        self,
        id: str,
        event: E,
        values: Mapping[str, object] | None = None,
        *,
        at: str | None = None,
        version: int | None = None,
        advance: bool = True,
    ) -> Run[S, N]:
        """Apply an event, and drive on. A refusal is in `rejected` and saves nothing."""
        with Session(self._archive) as session:
            accepted = session.send(id, event, values, at, version)
            return self._drive(session, ALL if advance and accepted else 0)

    def resolve(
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
        """Settle a run that is `in_doubt`, and drive on."""
        with Session(self._archive) as session:
            session.resolve(id, happened, update, retry, at, version)
            return self._drive(session, ALL if advance else 0)

    def resume(self, id: str, *, advance: bool = True) -> Run[S, N]:
        """Fire a timer that is due, and drive the run on from where it was last saved."""
        with Session(self._archive) as session:
            session.resume(id)
            return self._drive(session, ALL if advance else 0)

    def stream(self, id: str) -> Iterator[Run[S, N]]:
        """`resume`, yielding the run after each node. Between nodes, the run is free."""
        session: Session | None = None
        while True:
            with ExitStack() as turn:
                if session is None or not turn.enter_context(session).reopen():
                    session = turn.enter_context(Session(self._archive))
                    session.resume(id)
                if not session.would_change:
                    return
                run = self._drive(session, 1)
            yield run
            if run.status != "ready":
                return

    def get(self, id: str) -> Run[S, N]:
        """The run as last saved. Raises `UnknownRun`."""
        return self._archive.get(id)

    def list(
        self,
        *,
        status: Status | None = None,
        limit: int = 100,
        after: str | None = None,
    ) -> builtins.list[Run[S, N]]:
        """A page of runs in order of id. For the next, pass the last id as `after`."""
        return self._archive.page(status, limit, after)

    def delete(self, id: str) -> None:
        """Remove a run and its record."""
        self._archive.delete(id)

    def _drive(self, session: Session, nodes: int) -> Run[S, N]:
        perform(session.drive(nodes), self._nodes, session.save)
        return session.run()
