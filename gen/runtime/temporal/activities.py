"""A body as an activity that shows it is alive."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache, partial
from inspect import iscoroutinefunction
from typing import Any

from temporalio import activity, exceptions
from temporalio.common import RawValue

from ..execute.async_driver import call_body
from ..execute.bodies import find_body
from ..execute.effects import Invoke, Scope
from ..execute.hooks import Around, Context
from ..execute.recorder import Recorder
from ..machine.frames import new_frame
from ..machine.graph import AnyGraph, Work
from ..machine.outcome import Failure, Outcome, broken, failure, logged
from ..values.encoding import decode_values
from ..values.schema import Schema
from ..values.wording import Refused, Unsavable
from .budget import EXTRA_ROOM
from .hosting import Host
from .payloads import (
    BODY_FAILED,
    NO_SUCH_ACTIVITY,
    PAYLOAD_LIMIT,
    activity_name,
    pack_failure,
    pack_notes,
    pack_outcome,
    printable,
    second_kind,
)
from .server import patiently
from .states import expand, size


class Activities:
    def __init__(
        self,
        graph: AnyGraph,
        nodes: object,
        pulse: timedelta,
        host: Host,
        around: Around | None,
    ) -> None:
        self._nodes, self._pulse, self._host, self._around = nodes, pulse, host, around
        self._graph = graph
        # The items of one `each` share their state, as they do on any other driver.
        self._shared_state = lru_cache(8)(_shared_state)

    # One serves every name, since nested calls may give a body millions of them.
    @activity.defn(dynamic=True)
    async def serve(self, arguments: Sequence[RawValue]) -> str:
        work, call = self._find_work(arguments)
        beating = asyncio.create_task(self._beat())
        try:
            return await self._call(work, call)
        finally:
            beating.cancel()

    def _find_work(self, arguments: Sequence[RawValue]) -> tuple[Work, dict[str, Any]]:
        """Another graph's activity, or another edition's, is handed back."""
        name = activity.info().activity_type
        with suppress(LookupError, TypeError, ValueError):
            [text] = activity.payload_converter().from_payloads(
                [each.payload for each in arguments]
            )
            call, works = json.loads(text), self._graph.works
            *owner, method = call["body"]
            for step in owner:
                called = works[step].call
                works = called.graph.works if called else {}
            work = works[method]
            if not work.call and name == activity_name(self._graph, (*owner,), work):
                return work, call
        unknown = f"this worker of `{self._graph.name}` has no activity {name!r}"
        raise exceptions.ApplicationError(unknown, type=NO_SUCH_ACTIVITY)

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(self._pulse.total_seconds())
            activity.heartbeat()

    async def _call(self, work: Work, call: dict[str, Any]) -> str:
        here = activity.info().workflow_run_id
        notes: dict[str, Any] = {}
        context = self._context(call, work, notes)
        failing = partial(_failed, context.run_id)
        if call.get("safe_in", here) != here:
            text = f"`{work.name}` may have happened before its workflow was reset"
            raise failing(Failure(text), doubted_in=here)
        try:
            effect = self._unpack(work, call, here, context)
        except Refused as error:
            raise failing(failure(work.name, "was not called:", error, True)) from None
        outcome = await self._call_body(effect)
        more = pack_notes({**notes})
        if isinstance(reply := pack_outcome(work, outcome, **more), Failure):
            raise failing(reply, **more)
        weight = size(reply)
        if weight > call.get("room", PAYLOAD_LIMIT) and not await _is_given(weight):
            together = "its update and those beside it are too large together"
            cause = Unsavable(f"{together}: past the limit of {EXTRA_ROOM:,} bytes")
            raise failing(broken(work, cause), **more)
        return reply

    async def _call_body(self, effect: Invoke) -> Outcome:
        """A cancel of the run stops an async body. The workflow spares irreversible ones."""
        calling = call_body(self._nodes, effect)
        if iscoroutinefunction(find_body(self._nodes, effect.scope.owner, effect.work)):
            outcome = await calling
            if isinstance(outcome, Failure) and _is_asked_to_stop():
                raise asyncio.CancelledError
            return outcome
        task = asyncio.create_task(calling)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            if not _is_asked_to_stop():
                task.cancel()
            return await task  # a thread cannot be stopped, so the run waits for it

    def _context(
        self, call: dict[str, Any], work: Work, notes: dict[str, Any]
    ) -> Context:
        unknown = activity.info().workflow_id, work.name, None, 1  # under format 1
        id, node, place, attempt = call.get("context", unknown)
        root = new_frame({"id": id, "trail": (None, node)})
        emit = Recorder(root, lambda _: None, self._host.deliver).emit
        return Context(id, work.name, attempt, notes, partial(emit, place), place)

    def _unpack(
        self, work: Work, call: dict[str, Any], run: str | None, context: Context
    ) -> Invoke:
        if work.each and isinstance(call["state"], str):
            state = self._shared_state(work.schema, call["state"], run)
        else:
            state = _state(work.schema, call["state"])
        kind = second_kind(work)
        rest = [kind.check(kind.decode(data)) for data in call["rest"]]
        scope = Scope(new_frame(), owner=tuple(call["body"][:-1]), around=self._around)
        return Invoke(scope, work, (state, *rest), context)


def _is_asked_to_stop() -> bool:
    details = activity.cancellation_details()
    return details is not None and details.cancel_requested


def _state(schema: Schema, data: Any) -> Any:
    data = json.loads(expand(data)) if isinstance(data, str) else data
    return schema.build(decode_values(schema, data))


def _shared_state(schema: Schema, packed: str, run: str | None) -> Any:
    """`run` is here for the cache, so that no two runs share a value."""
    return _state(schema, packed)


def _failed(
    run_id: str, failed: Failure, **more: object
) -> exceptions.ApplicationError:
    reply = pack_failure(logged(run_id, failed), **more)
    return exceptions.ApplicationError(printable(failed.text), reply, type=BODY_FAILED)


async def _is_given(weight: int) -> bool:
    """Ask the workflow whether its history has room for an outcome."""
    info = activity.info()
    id, run_id = str(info.workflow_id), info.workflow_run_id
    handle = activity.client().get_workflow_handle(id, run_id=run_id)
    return bool(await patiently(lambda: handle.execute_update("make_room", weight)))
