"""A worker for one graph."""

from datetime import timedelta
from typing import Any, Generic, TypeVar

from temporalio.client import Client
from temporalio.worker import Worker

from ..execute.bodies import check_bodies
from ..execute.hooks import Around, Observe, check_hooks
from .activities import Activities
from .calls import TIMEOUTS, Timeouts
from .hosting import Host
from .retrying import Retry
from .workflow import Workflow

B = TypeVar("B")

_DEFAULTS = Timeouts()


class _Worker(Worker):
    host: Host

    async def run(self) -> None:
        self.host.open()
        try:
            await super().run()
        finally:
            self.host.renewals.abandon()

    async def shutdown(self) -> None:
        await self.host.renewals.finish()
        await super().shutdown()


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
        observe: Observe | None = None,
        around: Around | None = None,
        **options: Any,
    ) -> Worker:
        """A worker for this graph. Timeouts are in seconds; `options` go to the SDK."""
        graph = self._graph
        allowed = Timeouts(_span(activity_timeout), _span(heartbeat_timeout))
        check_bodies(graph, nodes, True)
        check_hooks(observe, around)
        TIMEOUTS[graph.name, task_queue] = allowed
        pulse = allowed.heartbeat / 5
        options.setdefault("graceful_shutdown_timeout", timedelta(seconds=30))
        options.setdefault("max_heartbeat_throttle_interval", pulse)
        options.setdefault(
            "sticky_queue_schedule_to_start_timeout", timedelta(seconds=2)
        )
        host = Host(client, observe)
        options["interceptors"] = [*options.get("interceptors", ()), host]
        worker = _Worker(
            client,
            task_queue=task_queue,
            workflows=[self._workflow, Retry],
            activities=[Activities(graph, nodes, pulse, host, around).serve],
            **options,
        )
        worker.host = host
        return worker


def _span(time: float | timedelta) -> timedelta:
    span = time if isinstance(time, timedelta) else timedelta(seconds=time)
    if span <= timedelta():
        raise ValueError("a timeout must be more than zero")
    return span
