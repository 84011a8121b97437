"""A client of runs on Temporal, with the methods and results of `AsyncRunner`."""

from __future__ import annotations

import builtins
import json
from collections.abc import Mapping
from typing import Any, ClassVar, Generic

from temporalio.client import Client

from ..contract import Busy, IncompatibleRun, Rejected, Status, UnknownRun
from ..durable.paging import check_page, skip_incompatible
from ..execute.answers import Answers, rejection
from ..execute.effects import Scope
from ..execute.starting import new_root
from ..machine import core
from ..machine.frames import EMPTY, Frame, copy_frame
from ..machine.graph import AnyGraph, E, N, S
from ..machine.places import due_of, has_open_wait, places
from ..run import Run, to_run
from ..values.wording import Refused, listing
from .live import date
from .payloads import ENDED, LOOK, MOVING, Declined, check_state, pack_run, unpack_run
from .requests import Asked, graphs_in, likely_graphs, pack_request
from .server import Seen, Server, Stuck
from .states import States


class Runner(Generic[S, N, E]):
    _graph: ClassVar[AnyGraph]

    def __init__(self, client: Client, *, task_queue: str) -> None:
        self._server = Server(client, task_queue, self._graph.name)

    async def start(
        self, state: S, *, id: str | None = None, advance: bool = True
    ) -> Run[S, N]:
        """Start a run, and return when it waits or ends. Raises `RunExists`."""
        frame = new_root(self._graph, state, id)
        date(frame)
        encoded = States().encode(self._graph.schema, frame.state)
        check_state(encoded)
        await self._server.launch(frame.id, pack_run(self._graph, frame, encoded))
        due = due_of(self._graph, frame)
        is_due = frame.status == "ready" or (due is not None and due <= frame.clock())
        if advance and is_due:
            return await self._answer(frame.id, MOVING, True)
        return to_run(frame)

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
        """Apply an event, and return when the run waits or ends, or refuses it."""
        asked = {"event": event, "at": at, "version": version, "wait": advance}
        try:
            return await self._change(id, asked, values)
        except Declined as declined:
            frame = await self._frame(id)
            if declined.kind == "Rejected":
                frame.rejected = Rejected(*json.loads(str(declined)))
                return to_run(frame)
            return self._refuse_event(frame, asked, values, declined)

    def _refuse_event(
        self, frame: Frame, asked: Asked, values: Any, cause: Declined
    ) -> Run[S, N]:
        """For an event that never reached the run: what the run would have said to it."""
        trial, event, at = copy_frame(frame), asked["event"], asked["at"]
        self._answers(trial).send(event, values, at, asked["version"])
        if trial.rejected is None:
            where = self._answers(frame).find("waiting", at, None).at
            trial.rejected = rejection(event, where, str(cause))
        frame.rejected = trial.rejected
        return to_run(frame)

    def _answers(self, frame: Frame) -> Answers:
        if frame.status == "running":
            raise Busy(f"run {frame.id!r} is running `{frame.current}`")
        return Answers(self._graph, Scope(frame))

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
        """Settle a run that is `in_doubt`, and return when it waits or ends."""
        asked = {"happened": happened, "retry": retry, "at": at, "version": version}
        try:
            return await self._change(id, asked | {"wait": advance}, update)
        except Declined as declined:
            answers = self._answers(await self._frame(id))
            answers.resolve(happened, update, retry, at, version)
            raise Refused(str(declined)) from None

    async def resume(self, id: str, *, advance: bool = True) -> Run[S, N]:
        """Return once what is due has been done, which the workflow does unasked."""
        return await (self._answer(id, MOVING, True) if advance else self.get(id))

    async def _change(self, id: str, asked: Asked, values: Any) -> Run[S, N]:
        graphs = likely_graphs(self._graph, asked)
        while True:
            try:
                request = pack_request(graphs, asked, values)
                reply = await self._server.change(id, request)
            except Declined as declined:
                if declined.kind == "Busy":
                    raise Busy(str(declined)) from None
                if declined.kind != "Elsewhere":
                    raise
                if (graph := graphs_in(self._graph).get(str(declined))) is None:
                    cause = (
                        f"its wait is in `{declined}`, which this code does not call"
                    )
                    raise IncompatibleRun(f"run {id!r} does not fit: {cause}") from None
                graphs = [graph]
            else:
                return await self._answer(id, reply, asked["wait"])

    async def _answer(self, id: str, reply: str, wait: bool) -> Run[S, N]:
        """The run that a reply stands for; if `wait`, once no body is due."""
        while True:
            if reply != MOVING:
                frame = await self._from_reply(id, reply)
                is_due = frame.status == "running" or (
                    frame.status == "ready"  # it waits out a backoff
                    and not has_open_wait(places(self._graph, frame))
                )
                if frame.status == "running":
                    frame.status = "ready"
                if not (wait and is_due):
                    return to_run(frame)
            reply = await self._server.settle(id)

    async def _from_reply(self, id: str, reply: str) -> Frame:
        if reply == LOOK:
            return await self._frame(id)
        ended = reply == ENDED
        return self._unpack(await self._server.result(id) if ended else Seen(reply))

    async def _frame(self, id: str) -> Frame:
        return self._unpack(await self._server.read(id))

    def _unpack(self, seen: Seen) -> Frame:
        frame, document = unpack_run(self._graph, seen.packed)
        if seen.cut_short:
            steps = document.get("unsettled", [frame.current] * frame.effect_pending)
            doubt = f"; {listing(steps)} may have happened" * bool(steps)
            frame.status, frame.children, frame.due = "failed", EMPTY, None
            core.set_error(self._graph, frame, seen.cut_short + doubt, None)
        elif frame.status == "ready" and not document.get("parked"):
            frame.status = "running"  # a workflow drives its run whenever a body is due
        return frame

    async def get(self, id: str) -> Run[S, N]:
        """The run as it is now. Raises `UnknownRun`."""
        return to_run(await self._frame(id))

    async def list(
        self,
        *,
        status: Status | None = None,
        limit: int = 100,
        after: str | None = None,
    ) -> builtins.list[Run[S, N]]:
        """A page of runs in order of id. For the next, pass the last id as `after`."""
        check_page(status, limit, after)
        only_open = status not in (None, "done", "failed")
        ids = {
            id
            async for id in self._server.ids(only_open)
            if after is None or id > after
        }
        runs: builtins.list[Run[S, N]] = []
        for id in sorted(ids):
            if len(runs) >= limit:
                break
            try:
                run = await self.get(id)
            except (IncompatibleRun, Stuck) as error:
                skip_incompatible(error)
            except UnknownRun:
                pass  # deleted, or past the namespace's retention
            else:
                if status in (None, run.status):
                    runs.append(run)
        return runs
