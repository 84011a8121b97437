"""One run inside a workflow. The server's history does what SQLite does for `Runner`."""

import asyncio
import json
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, Protocol

from . import core
from .async_driver import perform
from .encoding import decode_outcome, decode_update
from .graph import AnyGraph
from .journal import Journal
from .outcome import Failure, Outcome, broken, failure
from .plan import Checkpoint, Invoke, Keep, Scope, plan
from .remote_wire import (
    Declined,
    activity_name,
    check_state,
    pack_call,
    pack_run,
    size,
    unpack_run,
    within_limit,
)
from .run import Cursor, copy_of
from .wording import Refused

# The server takes 4 MB of commands at a time, and 2,000 unfinished activities.
_BYTES_IN_FLIGHT = 3_000_000
_CALLS_IN_FLIGHT = 200
_MOST_LOSSES = 10  # a body that kills every worker it meets must not go round for ever


class Lost(Exception):
    """The worker died, or stopped, before the body's outcome was known."""


class TimedOut(Exception):
    """The body took longer than its worker allows."""


class Host(Protocol):
    """What the SDK provides."""

    async def until(self, condition: Callable[[], bool]) -> None: ...

    async def call(self, name: str, payload: str) -> str:
        """Run an activity once. Raises `Lost` or `TimedOut`."""
        ...

    def history_is_long(self) -> bool: ...

    def is_answering(self) -> bool:
        """Whether any sender is still waiting for a reply."""
        ...


class Execution:
    def __init__(self, graph: AnyGraph, host: Host, packed: str) -> None:
        self.graph, self.host = graph, host
        self.cursor, self._kept = unpack_run(graph, packed)
        self._calls = self._bytes = 0  # in flight
        self._progressed = False  # a fresh history is not given up before it is used
        self._leaving = False

    @property
    def ended(self) -> bool:
        return self.cursor.status in ("done", "failed")

    def packed(self) -> str:
        return pack_run(self.graph, self.cursor)

    async def drive(self) -> str:
        """Go on until the run ends or the history is long, and give the run as it is.

        Raises `Refused` if that is past the payload limit.
        """
        while not self.ended and not self._should_leave():
            if self.cursor.status == "ready":
                await self._node()
            else:
                await self.host.until(
                    lambda: self.ended or self._is_busy() or self._should_leave()
                )
        self._leaving = True
        await self.host.until(lambda: not self.host.is_answering())
        try:
            return within_limit(
                pack_run(self.graph, self.cursor, self._kept), "the run"
            )
        except Refused as error:
            if not self._kept:
                raise
            failed = failure(self.cursor.current, "failed:", error)
            core.fail(self.graph, self.cursor, failed.text)
            return within_limit(self.packed(), "the run")

    def _is_busy(self) -> bool:
        return self.cursor.status == "ready"

    def _should_leave(self) -> bool:
        return self._leaving or (self._progressed and self.host.history_is_long())

    async def _node(self) -> None:
        """Finish the current node, or as many of its parts as this history can take."""
        scope = Scope((), "", Journal(self._kept), self._vet)
        steps = plan(self.graph, self.cursor, scope)
        task = asyncio.create_task(
            perform(steps, self._call, self._save, _CALLS_IN_FLIGHT)
        )
        await self.host.until(
            lambda: task.done() or (self._leaving and not self._calls)
        )
        if task.done():
            task.result()
            self._kept, self._progressed = {}, True
        else:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    async def _save(self, need: Checkpoint | Keep) -> None:
        if isinstance(need, Keep):
            self._kept[need.address] = need.data
            self._progressed = True

    async def _call(self, need: Invoke) -> Outcome:
        try:
            payload = pack_call(need)
        except ValueError as error:
            return failure(need.work.name, "was not called:", error, harmless=True)
        weight = size(payload)

        def has_room() -> bool:
            return (
                self._calls < _CALLS_IN_FLIGHT
                and self._bytes + weight <= _BYTES_IN_FLIGHT
            )

        while not has_room():
            await self.host.until(has_room)
        whole = self.graph.places[self.cursor.current].work
        if not (whole and whole.simple) and self._should_leave():
            self._leaving = True
            await asyncio.Future()  # this part is for the next history
        self._calls, self._bytes = self._calls + 1, self._bytes + weight
        try:
            return await self._outcome(need, payload)
        finally:
            self._calls, self._bytes = self._calls - 1, self._bytes - weight

    async def _outcome(self, need: Invoke, payload: str) -> Outcome:
        """The loss of a worker is a crash: the body is called again if that is safe."""
        work, cause = need.work, ""
        for losses in range(_MOST_LOSSES):
            try:
                text = await self.host.call(activity_name(need.path, work), payload)
                outcome = decode_outcome(work, json.loads(text))
            except TimedOut:
                return Failure(f"`{work.name}` timed out")
            except Refused as error:
                return broken(work, error)
            except Lost as lost:
                cause = f"`{work.name}` was lost with its worker ({lost})"
                if core.is_exposed(self.graph, self.cursor):
                    break
            else:
                # This call may have done nothing, but a lost one may have acted.
                doubtful = losses and isinstance(outcome, Failure)
                return Failure(str(outcome[0])) if doubtful else outcome
        return Failure(cause)

    def _vet(self, state: Any, changed: Collection[str]) -> None:
        if changed:
            check_state(self.graph, state)

    def after(self, request: str) -> Cursor:
        """The run after an event or a resolution; it changes nothing. Raises `Declined`."""
        if self._is_busy():
            raise Declined(
                "Busy", f"run {self.cursor.id!r} is running `{self.cursor.current}`"
            )
        graph, cursor, asked = self.graph, copy_of(self.cursor), json.loads(request)
        try:
            values = asked["values"] and decode_update(graph.schema, asked["values"])
            if "event" not in asked:
                core.resolve(
                    graph, cursor, asked["happened"], values, asked["retry"], self._vet
                )
                return cursor
        except Refused as error:
            raise Declined("Refused", str(error)) from None
        core.apply_event(
            graph, cursor, asked["event"], values, asked["version"], self._vet
        )
        if cursor.rejected is not None:
            raise Declined("Rejected", json.dumps(cursor.rejected))
        return cursor

    async def change(self, request: str) -> str:
        self.cursor, self._progressed = self.after(request), True
        return await self.settled() if json.loads(request)["wait"] else self._reply()

    async def settled(self) -> str:
        """The run once it waits or ends, or as it is when this history closes."""
        await self.host.until(lambda: self._leaving or not self._is_busy())
        return self._reply()

    def _reply(self) -> str:
        """Empty for a run that has ended, which is the workflow's result instead."""
        return "" if self.ended else self.packed()
