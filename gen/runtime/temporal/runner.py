"""A client of runs on Temporal, with the methods and results of `AsyncRunner`."""

from __future__ import annotations

import asyncio
import builtins
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import Any, ClassVar, Generic

from temporalio.client import Client

from .. import contract
from ..contract import Busy, IncompatibleRun, Rejected, Status, UnknownRun
from ..durable.history import check_after
from ..durable.paging import check_page, saved_names, skip_incompatible
from ..execute.answers import Answers, rejection
from ..execute.effects import Scope
from ..execute.starting import new_root
from ..machine import core
from ..machine.frames import EMPTY, Frame, copy_frame
from ..machine.graph import AnyGraph, E, N, S
from ..machine.places import date_wait, due_of, has_open_wait, places
from ..machine.records import Record
from ..machine.rewriting import incompatible
from ..run import Run, to_run
from ..values.encoding import to_text
from ..values.wording import Refused, listing
from .editions import edition_of, has_moved, is_foreign
from .following import follow, read_records
from .payloads import (
    BUSY,
    ENDED,
    LOOK,
    MOVING,
    Declined,
    check_state,
    pack_run,
    unpack_run,
)
from .requests import Asked, check_name, likely_graphs, pack_request
from .retrying import pack_retry
from .server import Seen, Server, Stuck, pauses
from .states import States


class Runner(Generic[S, N, E]):
    _graph: ClassVar[AnyGraph]

    def __init__(
        self,
        client: Client,
        *,
        task_queue: str,
        observe: None = None,
        around: None = None,
    ) -> None:
        if observe is not None or around is not None:
            mend = (
                "give `observe` and `around` to `worker`, or follow a run with `watch`"
            )
            raise TypeError(f"on Temporal a `Runner` calls no body: {mend}")
        self._server = Server(client, task_queue, self._graph.name)

    async def start(
        self, state: S, *, id: str | None = None, advance: bool = True
    ) -> Run[S, N]:
        """Start a run, and return when it waits or ends. Raises `RunExists`."""
        frame = new_root(self._graph, state, id, recorded=True)
        date_wait(frame, frame.status, frame.clock)
        encoded = States().encode(self._graph.schema, frame.state)
        check_state(encoded)
        opening = {"kind": "start", "node": self._graph.start, "moves": frame.moves}
        due = 0 if frame.status == "ready" else due_of(self._graph, frame)
        notes = {"opening": opening, "alarm": due}
        packed = pack_run(self._graph, frame, encoded, notes=notes)
        await self._server.launch(frame.id, packed)
        if advance and due is not None and due <= frame.clock():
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
        by: str | None = None,
        advance: bool = True,
    ) -> Run[S, N]:
        """Apply an event, and return when the run waits or ends, or refuses it."""
        check_name(by)
        asked = {"event": event, "at": at, "version": version}
        try:
            return await self._change(id, asked | {"by": by, "wait": advance}, values)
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
        by: str | None = None,
        advance: bool = True,
    ) -> Run[S, N]:
        """Settle a run that is `in_doubt`, and return when it waits or ends."""
        check_name(by)
        asked = {"happened": happened, "retry": retry, "at": at, "version": version}
        try:
            return await self._change(id, asked | {"by": by, "wait": advance}, update)
        except Declined as declined:
            answers = self._answers(await self._frame(id))
            answers.resolve(happened, update, retry, at, version)
            raise Refused(str(declined)) from None

    async def resume(self, id: str, *, advance: bool = True) -> Run[S, N]:
        """Return once what is due has been done, which the workflow does unasked."""
        if edition_of(self._graph):
            await self._take_over(id)  # which starts any timer that the spec has gained
        return await (self._answer(id, MOVING, True) if advance else self.get(id))

    async def cancel(
        self, id: str, *, by: str | None = None, advance: bool = True
    ) -> Run[S, N]:
        """Send the run to `on_cancel`, or end it. A `running` one is only asked to."""
        check_name(by)
        try:
            asked = {"by": by, "wait": advance, "edition": edition_of(self._graph)}
            reply = await self._ask(id, self._server.cancel, to_text(asked))
        except Declined as declined:
            frame = await self._frame(id)
            if declined.kind == "Refused":
                if not Answers(self._graph, Scope(frame)).check_cancel():
                    return to_run(frame)
                raise Refused(str(declined)) from None
            if frame.status == "running":
                return to_run(frame)
            reply = LOOK
        return await (
            self.get(id) if reply == BUSY else self._answer(id, reply, advance)
        )

    async def retry(
        self, id: str, *, by: str | None = None, advance: bool = True
    ) -> Run[S, N]:
        """Make the failed node due again, and return when the run waits or ends."""
        check_name(by)
        seen = await self._server.read(id)
        if seen.cut_short:
            raise Refused(f"run {id!r} cannot be retried: {seen.cut_short}")
        if seen.result_of is None:
            frame = self._unpack(seen)
            self._answers(frame)
            # It has not failed, or else its workflow is about to close.
            if frame.status == "failed":
                return await self.retry(id, by=by, advance=advance)
        packed = pack_retry(self._graph, seen.packed, by)
        assert seen.result_of is not None
        await self._server.retry(id, seen.result_of, packed)
        return await self._answer(id, MOVING if advance else packed, advance)

    async def history(
        self, id: str, *, after: int | None = None
    ) -> builtins.list[Record]:
        """The run's records, after the one of that number."""
        return (await read_records(self._server, self._graph, id, check_after(after)))[
            0
        ]

    async def watch(
        self, id: str, *, after: int | None = None
    ) -> AsyncIterator[Record]:
        """The same, and then each as it comes, until the run ends."""
        async for record in follow(self._server, self._graph, id, check_after(after)):
            yield record

    async def _change(self, id: str, asked: Asked, values: Any) -> Run[S, N]:
        graphs = likely_graphs(self._graph, asked)
        asked = asked | {"edition": edition_of(self._graph)}
        while True:
            try:
                request = pack_request(graphs, asked, values)
                reply = await self._ask(id, self._server.change, request)
            except Declined as declined:
                if declined.kind == "Busy":
                    raise Busy(str(declined)) from None
                if declined.kind != "Elsewhere":
                    raise
                if (graph := self._graph.family.get(str(declined))) is None:
                    cause = (
                        f"its wait is in `{declined}`, which this code does not call"
                    )
                    raise IncompatibleRun(f"run {id!r} does not fit: {cause}") from None
                graphs = [graph]
            else:
                return await self._answer(id, reply, asked["wait"])

    async def _ask(
        self, id: str, send: Callable[[str, str], Awaitable[str]], request: str
    ) -> str:
        """The reply, once the run is in a history of the right edition."""
        if edition_of(self._graph):
            await self._frame(id)  # a request must not wait for a worker that would fit
        waits = pauses()
        while True:
            try:
                return await send(id, request)
            except Declined as declined:
                if declined.kind == "Older":
                    cause = Refused(f"{declined}: deploy the newer code")
                    raise incompatible(self._graph, id, cause) from None
                if declined.kind != "Renew":
                    raise
            await self._take_over(id)
            await asyncio.sleep(next(waits))

    async def _take_over(self, id: str) -> None:
        """Reading the run first shows that it fits this spec."""
        version = (await self._frame(id)).version
        await self._server.renew(id, version, edition_of(self._graph))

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
        if reply in (LOOK, ENDED):
            return await self._frame(id)
        return self._unpack(Seen(reply))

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
        node: str | None = None,
    ) -> builtins.list[Run[S, N]]:
        """A page of runs in order of id. For the next, pass the last id as `after`."""
        check_page(status, limit, after)
        names = saved_names(self._graph, node)
        only_open = status not in (None, *contract.ENDED)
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
                if status in (None, run.status) and (not names or run.current in names):
                    runs.append(run)
        return runs

    async def incompatible(self) -> dict[str, str]:
        """By id, why this spec could not take over each run. It reads every run."""
        reasons = {}
        for id in sorted({id async for id in self._server.ids(False)}):
            try:
                seen = await self._server.read(id)
                document = unpack_run(self._graph, seen.packed)[1]
                is_bound = document.get("has_moved") and not seen.cut_short
                if is_bound and is_foreign(self._graph, document):
                    raise has_moved(self._graph, id)
            except (IncompatibleRun, Stuck) as error:
                reasons[id] = str(error)
            except UnknownRun:
                pass  # deleted, or past the namespace's retention
        return reasons
