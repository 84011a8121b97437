"""A worker for one graph: its bodies as activities that show they are alive."""

import asyncio
from collections.abc import Callable
from datetime import timedelta
from typing import Any, Generic, TypeVar

from temporalio import activity, exceptions
from temporalio.client import Client
from temporalio.worker import Worker

from ..execute.async_driver import call_body
from ..execute.bodies import check_bodies
from .execution import TIMEOUTS, Timeouts
from .payloads import BODY_FAILED, activity_name, pack_outcome, unpack_call
from .workflow import Workflow

B = TypeVar("B")

_DEFAULTS = Timeouts()


class Workers(Generic[B]):
    """Holds a graph's `worker` function, typed for its bodies."""

    def __init__(self, workflow: type[Workflow]) -> None:
        self._workflow, self._graph = workflow, workflow._graph

    def worker(
        self,
        client: Client,
        nodes: B,
        *,
        task_queue: str,
        activity_timeout: float | timedelta = _DEFAULTS.body,
        heartbeat_timeout: float | timedelta = _DEFAULTS.heartbeat,
        **options: Any,
    ) -> Worker:
        """A worker for this graph. Timeouts are in seconds; `options` go to the SDK."""
        graph = self._graph
        allowed = Timeouts(_span(activity_timeout), _span(heartbeat_timeout))
        check_bodies(graph, nodes, True)
        TIMEOUTS[graph.name, task_queue] = allowed
        works = {(*owner, work.method): work for owner, work in graph.bodies()}
        pulse = allowed.heartbeat / 5

        def named(name: str) -> Callable[[str], Any]:
            @activity.defn(name=name)
            async def call(payload: str) -> str:
                effect = unpack_call(works, payload)
                beating = asyncio.create_task(_beat(pulse))
                try:
                    outcome = await call_body(nodes, effect)
                finally:
                    beating.cancel()
                reply, failed = pack_outcome(effect.work, outcome)
                if failed is None:
                    return reply
                raise exceptions.ApplicationError(failed.text, reply, type=BODY_FAILED)

            return call

        names = sorted({activity_name(*body) for body in graph.bodies()})
        options.setdefault("max_heartbeat_throttle_interval", pulse)
        options.setdefault(
            "sticky_queue_schedule_to_start_timeout", timedelta(seconds=2)
        )
        return Worker(
            client,
            task_queue=task_queue,
            workflows=[self._workflow],
            activities=[named(name) for name in names],
            **options,
        )


def _span(time: float | timedelta) -> timedelta:
    span = time if isinstance(time, timedelta) else timedelta(seconds=time)
    if span <= timedelta():
        raise ValueError("a timeout must be more than zero")
    return span


async def _beat(pulse: timedelta) -> None:
    while True:
        await asyncio.sleep(pulse.total_seconds())
        activity.heartbeat()
