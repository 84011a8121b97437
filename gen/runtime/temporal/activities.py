"""A body as an activity that shows it is alive."""

import asyncio
import json
from collections.abc import Callable
from datetime import timedelta
from functools import lru_cache
from typing import Any

from temporalio import activity, exceptions

from ..execute.async_driver import call_body
from ..execute.effects import Invoke, Scope
from ..execute.hooks import Context
from ..machine.frames import new_frame
from ..machine.graph import AnyGraph, Work
from ..machine.outcome import Failure, broken, failure, logged
from ..values.encoding import decode_values
from ..values.schema import Schema
from ..values.wording import Refused, Unsavable
from .budget import EXTRA_ROOM
from .payloads import (
    BODY_FAILED,
    PAYLOAD_LIMIT,
    activity_name,
    pack_failure,
    pack_outcome,
    printable,
    second_kind,
)
from .server import patiently
from .states import expand, size


class Activities:
    def __init__(self, graph: AnyGraph, nodes: object, pulse: timedelta) -> None:
        self._nodes, self._pulse = nodes, pulse
        self._works = {(*owner, work.method): work for owner, work in graph.bodies()}
        # The items of one `each` share their state, as they do on any other driver.
        self._shared_state = lru_cache(8)(_shared_state)
        names = sorted({activity_name(*body) for body in graph.bodies()})
        self.all = [self._named(name) for name in names]

    def _named(self, name: str) -> Callable[[str], Any]:
        @activity.defn(name=name)
        async def call(payload: str) -> str:
            beating = asyncio.create_task(self._beat())
            try:
                return await self._call(json.loads(payload))
            finally:
                beating.cancel()

        return call

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(self._pulse.total_seconds())
            activity.heartbeat()

    async def _call(self, call: dict[str, Any]) -> str:
        work, here = self._works[tuple(call["body"])], activity.info().workflow_run_id
        if call.get("safe_in", here) != here:
            text = f"`{work.name}` may have happened before its workflow was reset"
            raise _failed(Failure(text), doubted_in=here)
        try:
            effect = self._unpack(work, call, here)
        except Refused as error:
            raise _failed(failure(work.name, "was not called:", error, True)) from None
        reply, failed = pack_outcome(work, await call_body(self._nodes, effect))
        if failed is not None:
            raise _failed(failed)
        weight = size(reply)
        if weight > call.get("room", PAYLOAD_LIMIT) and not await _is_given(weight):
            together = "its update and those beside it are too large together"
            cause = Unsavable(f"{together}: past the limit of {EXTRA_ROOM:,} bytes")
            raise _failed(broken(work, cause))
        return reply

    def _unpack(self, work: Work, call: dict[str, Any], run: str | None) -> Invoke:
        if work.each and isinstance(call["state"], str):
            state = self._shared_state(work.schema, call["state"], run)
        else:
            state = _state(work.schema, call["state"])
        kind = second_kind(work)
        rest = [kind.check(kind.decode(data)) for data in call["rest"]]
        scope = Scope(new_frame(), owner=tuple(call["body"][:-1]))
        return Invoke(scope, work, (state, *rest), Context(_run_id(), work.name))


def _run_id() -> str:
    return str(activity.info().workflow_id)


def _state(schema: Schema, data: Any) -> Any:
    data = json.loads(expand(data)) if isinstance(data, str) else data
    return schema.build(decode_values(schema, data))


def _shared_state(schema: Schema, packed: str, run: str | None) -> Any:
    """`run` is here for the cache, so that no two runs share a value."""
    return _state(schema, packed)


def _failed(failed: Failure, **more: object) -> exceptions.ApplicationError:
    reply = pack_failure(logged(_run_id(), failed), **more)
    return exceptions.ApplicationError(printable(failed.text), reply, type=BODY_FAILED)


async def _is_given(weight: int) -> bool:
    """Ask the workflow whether its history has room for an outcome."""
    info = activity.info()
    id, run_id = str(info.workflow_id), info.workflow_run_id
    handle = activity.client().get_workflow_handle(id, run_id=run_id)
    return bool(await patiently(lambda: handle.execute_update("make_room", weight)))
