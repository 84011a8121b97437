"""The driver that saves a run after every node."""

from __future__ import annotations

import builtins
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack

from ..contract import Status
from ..execute.drive import ALL
from ..execute.sync_driver import perform
from ..machine.graph import E, N, S
from ..machine.records import Record
from ..run import Run
from . import cancels, driving
from .base import B, BaseRunner
from .following import Follower
from .session import Session
from .worker.agenda import Agenda, Stop


class Runner(BaseRunner[S, N, E, B]):
    """Runs that survive a crash, in SQLite or Postgres. Threads may share a runner."""

    _is_async = False

    def start(
        self, state: S, *, id: str | None = None, advance: bool = True
    ) -> Run[S, N]:
        """Save a new run, and drive it until it waits or ends. Raises `RunExists`."""
        with self._session() as session:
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
        by: str | None = None,
        advance: bool = True,
    ) -> Run[S, N]:
        """Apply an event, and drive on. A refusal is in `rejected` and saves nothing."""
        with self._session() as session:
            accepted = session.send(id, event, values, at, version, by)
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
        by: str | None = None,
        advance: bool = True,
    ) -> Run[S, N]:
        """Settle a run that is `in_doubt`, and drive on."""
        with self._session() as session:
            session.resolve(id, happened, update, retry, at, version, by)
            return self._drive(session, ALL if advance else 0)

    def resume(self, id: str, *, advance: bool = True) -> Run[S, N]:
        """Fire a timer that is due, and drive the run on from where it was last saved."""
        with self._session() as session:
            session.resume(id)
            return self._drive(session, ALL if advance else 0)

    def cancel(
        self, id: str, *, by: str | None = None, advance: bool = True
    ) -> Run[S, N]:
        """Send the run to `on_cancel`, or end it. One that is running goes after its node."""
        with self._session() as session:
            run = cancels.cancel(session, id, by)
            return run or self._drive(session, ALL if advance else 0)

    def retry(
        self, id: str, *, by: str | None = None, advance: bool = True
    ) -> Run[S, N]:
        """Make the node that ended a failed run due again, and drive on."""
        with self._session() as session:
            session.retry(id, by)
            return self._drive(session, ALL if advance else 0)

    def stream(self, id: str) -> Iterator[Run[S, N]]:
        """`resume`, yielding the run after each node. Between nodes, the run is free."""
        session: Session | None = None
        while True:
            with ExitStack() as turn:
                if session is None or not turn.enter_context(session).reopen():
                    session = turn.enter_context(self._session())
                    session.resume(id)
                if not driving.would_change(session):
                    return
                run = self._drive(session, 1)
            yield run
            if run.status != "ready":
                return

    def work(
        self,
        *,
        concurrency: int = 8,
        drain: float = 30,
        until_idle: bool = False,
        stop: Stop | None = None,
    ) -> None:
        """Drive every run that is ready or due, until SIGTERM, SIGINT or `stop`.

        Then it starts no node, and gives those under way `drain` seconds.
        """
        from .worker import threads  # only a worker needs its threads and signals

        agenda = Agenda(self._archive, concurrency, drain, until_idle, stop)
        threads.work(agenda, self._session, self._nodes)

    def get(self, id: str) -> Run[S, N]:
        """The run as last saved. Raises `UnknownRun`."""
        return self._archive.get(id)

    def history(self, id: str, *, after: int | None = None) -> builtins.list[Record]:
        """The run's records, or those after that number."""
        return Follower(self._archive, id, after).read()

    def watch(self, id: str, *, after: int | None = None) -> Iterator[Record]:
        """`history`, and then each record as any process saves it, until the run ends."""
        follower = Follower(self._archive, id, after)
        yield from follower.read()
        while not follower.has_ended:
            time.sleep(follower.pause)
            yield from follower.read()

    def list(
        self,
        *,
        status: Status | None = None,
        limit: int = 100,
        after: str | None = None,
        node: str | None = None,
    ) -> builtins.list[Run[S, N]]:
        """A page of runs in order of id. For the next, pass the last id as `after`."""
        return self._archive.page(status, limit, after, node)

    def incompatible(self) -> dict[str, str]:
        """By id, why each saved run does not fit the spec. It reads every run."""
        return self._archive.incompatible()

    def delete(self, id: str) -> None:
        """Remove a run and its record."""
        self._archive.delete(id)

    def _session(self) -> Session:
        return Session(self._archive, self._observe, self._around)

    def _drive(self, session: Session, nodes: int) -> Run[S, N]:
        perform(driving.drive(session, nodes), self._nodes, session.stage)
        return session.run()
