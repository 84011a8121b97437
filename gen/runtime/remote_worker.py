"""A worker's side of a remote run: calling bodies, and showing that it is alive."""

import asyncio
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple

from .async_driver import attempt
from .binding import check_bodies
from .encoding import encode_outcome, to_text
from .graph import AnyGraph
from .outcome import Failure, broken
from .remote_wire import activity_name, unpack_call, within_limit
from .wording import Refused


class Timeouts(NamedTuple):
    body: timedelta = timedelta(hours=1)
    heartbeat: timedelta = timedelta(seconds=5)


# By graph and task queue. A workflow reads here the settings of the worker that runs it.
TIMEOUTS: dict[tuple[str, str], Timeouts] = {}


def timeouts(body: float | timedelta, heartbeat: float | timedelta) -> Timeouts:
    spans = [
        x if isinstance(x, timedelta) else timedelta(seconds=x)
        for x in (body, heartbeat)
    ]
    if min(spans) <= timedelta():
        raise ValueError("a timeout must be more than zero")
    return Timeouts(*spans)


class Bodies:
    def __init__(self, graph: AnyGraph, nodes: object, heartbeat: timedelta) -> None:
        check_bodies(graph, nodes, True)
        self._nodes = nodes
        self._works = {(*path, work.method): work for path, work in graph.bodies()}
        self.names = sorted({activity_name(*body) for body in graph.bodies()})
        self.pulse = heartbeat / 5

    async def call(self, text: str, beat: Callable[[], None]) -> tuple[str, str | None]:
        """The outcome as a payload, and in words if it is a failure."""

        async def keep_beating() -> None:
            while True:
                await asyncio.sleep(self.pulse.total_seconds())
                beat()

        need = unpack_call(self._works, text)
        beating = asyncio.create_task(keep_beating())
        try:
            outcome, data = encode_outcome(need.work, await attempt(self._nodes, need))
        finally:
            beating.cancel()
        try:
            reply = within_limit(to_text(data), "its update")
        except Refused as error:
            outcome, data = encode_outcome(need.work, broken(need.work, error))
            reply = to_text(data)
        return reply, outcome.text if isinstance(outcome, Failure) else None
