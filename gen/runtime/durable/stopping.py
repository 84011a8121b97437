"""Stopping the async bodies of runs that someone has asked to cancel."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from ..execute.effects import PAUSED
from ..execute.postponing import start_off_loop
from ..machine.outcome import Failure, Outcome
from .session import Session

_POLL = 0.1  # seconds

# The bodies under way on one loop, of one runner.
_Bodies = dict[asyncio.Timeout, Session]


class Stopper:
    """One query serves all of a runner's bodies, and a quick body costs none."""

    def __init__(self) -> None:
        self._by_loop: WeakKeyDictionary[asyncio.AbstractEventLoop, _Bodies]
        self._by_loop = WeakKeyDictionary()

    async def call(self, session: Session, calling: Awaitable[Outcome]) -> Any:
        """The outcome, or `PAUSED` if the body was stopped."""
        loop = asyncio.get_running_loop()
        if (bodies := self._by_loop.get(loop)) is None:
            bodies = self._by_loop[loop] = {}
            loop.call_later(_POLL, self._poll, bodies)
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as limit:
                bodies[limit] = session
                try:
                    outcome = await calling
                finally:
                    del bodies[limit]
            if not (limit.expired() and isinstance(outcome, Failure)):
                return outcome
        return PAUSED

    def _poll(self, bodies: _Bodies) -> None:
        if session := next(iter(bodies.values()), None):
            asking = start_off_loop(session.store.cancel_requests, session.graph.name)
            asking.add_done_callback(partial(self._stop, bodies))
        else:
            del self._by_loop[asyncio.get_running_loop()]

    def _stop(self, bodies: _Bodies, asked: asyncio.Future[list[str]]) -> None:
        # If the store is down, each run learns of that at its next save.
        ids = set() if asked.exception() else set(asked.result())
        loop = asyncio.get_running_loop()
        for limit, session in bodies.items():
            is_asked = session.frame.id in ids and session.cancel_drops_work
            if is_asked and not limit.expired():
                limit.reschedule(loop.time())
        loop.call_later(_POLL, self._poll, bodies)
