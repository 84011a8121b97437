"""Having each run that waits continue as new, so that a changed spec can take it over.

That can take the server a second, so it is left until a run has been still for a while,
or until the worker that moved it stops.
"""

import asyncio
from contextlib import suppress

from temporalio.client import Client
from temporalio.exceptions import TemporalError

_STILL = 10  # seconds
_PATIENCE = 10  # seconds, for all that are left as the worker stops
_AT_ONCE = 20


class Renewals:
    """One that is missed is made up for when a worker next replays the run."""

    def __init__(self, client: Client) -> None:
        self._client, self._turn = client, asyncio.Semaphore(_AT_ONCE)
        # By workflow and history: the run's version as it began to wait, and a timer.
        self._waiting: dict[tuple[str, str], tuple[int, asyncio.TimerHandle]] = {}
        self._begun: set[asyncio.Task[None]] = set()

    def note(self, history: tuple[str, str], version: int | None) -> None:
        """The run waits at this version, or with None its history has closed."""
        if earlier := self._waiting.pop(history, None):
            earlier[1].cancel()
        if version is not None:
            timer = asyncio.get_running_loop().call_later(_STILL, self._begin, history)
            self._waiting[history] = version, timer

    async def finish(self) -> None:
        for history in [*self._waiting]:
            self._begin(history)
        if self._begun:
            await asyncio.wait(self._begun, timeout=_PATIENCE)

    def abandon(self) -> None:
        for history in [*self._waiting]:
            self.note(history, None)
        for task in self._begun:
            task.cancel()

    def _begin(self, history: tuple[str, str]) -> None:
        version, timer = self._waiting.pop(history)
        timer.cancel()
        self._begun.add(task := asyncio.create_task(self._renew(*history, version)))
        task.add_done_callback(self._begun.discard)

    async def _renew(self, workflow_id: str, run_id: str, version: int) -> None:
        handle = self._client.get_workflow_handle(workflow_id, run_id=run_id)
        async with self._turn:
            with suppress(TemporalError):  # it has moved on, or the server is down
                await handle.execute_update("renew", args=[version, {}])
