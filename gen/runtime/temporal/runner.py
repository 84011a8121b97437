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
from ..machine.frames import Frame, copy_frame
from ..machine.graph import AnyGraph, E, N, S
from ..run import Run, to_run
from ..values.encoding import encode_update, to_text
from ..values.wording import Refused, describe
from .payloads import (
    ENDED,
    LOOK,
    MOVING,
    STATE_LIMIT,
    Declined,
    check_state,
    pack_run,
    unpack_run,
    within_limit,
)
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
        encoded = States().encode(self._graph.schema, frame.state)
        check_state(encoded)
        await self._server.launch(frame.id, pack_run(self._graph, frame, encoded))
        if advance and frame.status == "ready":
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
                return _shown(frame)
            return self._refuse_event(frame, asked, values, declined)

    def _refuse_event(
        self, frame: Frame, asked: dict[str, Any], values: Any, cause: Declined
    ) -> Run[S, N]:
        """For an event that never reached the run: what the run would have said to it."""
        if frame.status == "ready":
            raise Busy(f"run {frame.id!r} is running `{frame.current}`")
        trial, event = copy_frame(frame), asked["event"]
        answers = Answers(self._graph, Scope(trial))
        answers.send(event, values, asked["at"], asked["version"])
        frame.rejected = trial.rejected or rejection(event, frame.current, str(cause))
        return to_run(frame)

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
            answers = Answers(self._graph, Scope(await self._frame(id)))
            answers.resolve(happened, update, retry, at, version)
            raise Refused(str(declined)) from None

    async def _change(self, id: str, asked: dict[str, Any], values: Any) -> Run[S, N]:
        schema = self._graph.schema
        try:
            if values is not None:
                values = encode_update(
                    schema, schema.check_update(values, schema.kinds)
                )
            request = within_limit(
                to_text(asked | {"values": values}), "it", STATE_LIMIT
            )
        except (TypeError, ValueError) as error:
            raise Declined("Refused", describe(error)) from None
        try:
            reply = await self._server.change(id, request)
        except Declined as declined:
            if declined.kind == "Busy":
                raise Busy(str(declined)) from None
            raise
        return await self._answer(id, reply, asked["wait"])

    async def _answer(self, id: str, reply: str, wait: bool) -> Run[S, N]:
        """The run that a reply stands for; if `wait`, once no body is due."""
        while True:
            if reply != MOVING:
                frame = await self._from_reply(id, reply)
                if not wait or frame.status != "ready":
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
        frame = unpack_run(self._graph, seen.packed)[0]
        if seen.cut_short:
            doubt = f"; `{frame.current}` may have happened" * frame.effect_pending
            frame.status = "failed"
            core.set_error(self._graph, frame, seen.cut_short + doubt, None)
        return frame

    async def get(self, id: str) -> Run[S, N]:
        """The run as it is now. Raises `UnknownRun`."""
        return _shown(await self._frame(id))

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


def _shown(frame: Frame) -> Run[Any, Any]:
    """A workflow drives its run whenever a body is due."""
    if frame.status == "ready":
        frame.status = "running"
    return to_run(frame)
