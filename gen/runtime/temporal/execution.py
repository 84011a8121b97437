"""One run inside a workflow. The server's history does what SQLite does for `Runner`."""

import asyncio
import json
from collections.abc import Collection
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple

from temporalio import exceptions, workflow
from temporalio.common import RetryPolicy

from ..durable.journal import Journal, decode_outcome
from ..execute.async_driver import perform
from ..execute.drive import drive
from ..execute.effects import Invoke, Saving, Scope
from ..machine import attempts, core
from ..machine.events import apply_event
from ..machine.frames import Frame, copy_frame
from ..machine.graph import AnyGraph
from ..machine.outcome import Failure, Outcome, broken, failure
from ..values.encoding import check_savable, decode_update, encode_update
from ..values.schema import Schema
from ..values.wording import Refused
from .payloads import (
    BODY_FAILED,
    Declined,
    activity_name,
    check_state,
    pack_call,
    pack_run,
    size,
    unpack_run,
    within_limit,
)

# The server takes 4 MB of commands at a time, and 2,000 unfinished activities.
_BYTES_IN_FLIGHT = 3_000_000
_CALLS_IN_FLIGHT = 200
_MOST_LOSSES = 10  # a body that kills every worker it meets must not go round for ever


class Timeouts(NamedTuple):
    body: timedelta = timedelta(hours=1)
    heartbeat: timedelta = timedelta(seconds=5)


# By graph and task queue. A workflow reads here the settings of the worker that runs it.
TIMEOUTS: dict[tuple[str, str], Timeouts] = {}


class _Lost(Exception):
    """The worker died, or stopped, before the body's outcome was known."""


class _TimedOut(Exception):
    """The body took longer than its worker allows."""


class Execution:
    def __init__(self, graph: AnyGraph, packed: str) -> None:
        self.graph = graph
        self.frame, journal = unpack_run(graph, packed)
        self._journal = Journal(self.frame, journal)
        self._calls = self._bytes = 0  # in flight
        self._progressed = False  # a fresh history is not given up before it is used
        self._leaving = False

    @property
    def ended(self) -> bool:
        return self.frame.status in ("done", "failed")

    def packed(self) -> str:
        return pack_run(self.graph, self.frame)

    async def drive(self) -> str:
        """Go on until the run ends or the history is long, and give the run as it is.

        Raises `Refused` if that is past the payload limit.
        """
        while not self.ended and not self._should_leave():
            if self.frame.status == "ready":
                await self._node()
            else:
                await workflow.wait_condition(
                    lambda: self.ended or self._is_busy() or self._should_leave()
                )
        self._leaving = True
        await workflow.wait_condition(workflow.all_handlers_finished)
        try:
            return within_limit(
                pack_run(self.graph, self.frame, self._journal.outcomes), "the run"
            )
        except Refused as error:
            if not (self.frame.children or self._journal.outcomes):
                raise
            failed = failure(self.frame.current, "failed:", error)
            core.fail(self.graph, self.frame, failed.text)
            return within_limit(self.packed(), "the run")

    def _is_busy(self) -> bool:
        return self.frame.status == "ready"

    def _should_leave(self) -> bool:
        is_long = workflow.info().is_continue_as_new_suggested()
        return self._leaving or (self._progressed and is_long)

    async def _node(self) -> None:
        """Finish the current node, or as many of its parts as this history can take."""
        scope = Scope(saving=Saving(self._check_savable, encode_update, workflow.time))
        plan = self._journal.answering(drive(self.graph, self.frame, scope, 1))
        # There is nothing to save: a replay of the history builds the frames again.
        task = asyncio.create_task(perform(plan, self._call, None, _CALLS_IN_FLIGHT))
        await workflow.wait_condition(
            lambda: task.done() or (self._leaving and not self._calls)
        )
        if task.done():
            task.result()
            self._progressed = True
        else:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    async def _call(self, effect: Invoke) -> Outcome:
        outcome = await self._call_when_there_is_room(effect)
        self._progressed = self._progressed or bool(effect.scope.path)
        return outcome

    async def _call_when_there_is_room(self, effect: Invoke) -> Outcome:
        try:
            payload = pack_call(effect)
        except ValueError as error:
            return failure(effect.work.name, "was not called:", error, harmless=True)
        weight = size(payload)

        def has_room() -> bool:
            return (
                self._calls < _CALLS_IN_FLIGHT
                and self._bytes + weight <= _BYTES_IN_FLIGHT
            )

        while not has_room():
            await workflow.wait_condition(has_room)
        if effect.scope.path and self._should_leave():
            self._leaving = True
            await asyncio.Future()  # this part is for the next history
        self._calls, self._bytes = self._calls + 1, self._bytes + weight
        try:
            return await self._outcome(effect, payload)
        finally:
            self._calls, self._bytes = self._calls - 1, self._bytes - weight

    async def _outcome(self, effect: Invoke, payload: str) -> Outcome:
        """The loss of a worker is a crash: the body is called again if that is safe."""
        work, cause = effect.work, ""
        name = activity_name(effect.scope.owner, work)
        for losses in range(_MOST_LOSSES):
            try:
                text = await self._activity(name, payload)
                outcome = decode_outcome(work, json.loads(text))
            except _TimedOut:
                return Failure(f"`{work.name}` timed out")
            except Refused as error:
                return broken(work, error)
            except _Lost as lost:
                cause = f"`{work.name}` was lost with its worker ({lost})"
                if attempts.crash_leaves_doubt(self.frame):
                    break
            else:
                # This call may have done nothing, but a lost one may have acted.
                doubtful = losses and isinstance(outcome, Failure)
                return Failure(str(outcome[0])) if doubtful else outcome
        return Failure(cause)

    async def _activity(self, name: str, payload: str) -> str:
        """Run an activity once. Raises `_Lost` or `_TimedOut`."""
        queue = workflow.info().task_queue
        allowed = TIMEOUTS.get((self.graph.name, queue), Timeouts())
        beats = allowed.heartbeat if allowed.heartbeat < allowed.body else None
        try:
            outcome: str = await workflow.execute_activity(
                name,
                payload,
                result_type=str,
                start_to_close_timeout=allowed.body,
                heartbeat_timeout=beats,
                retry_policy=RetryPolicy(maximum_attempts=1),  # the spec's own apply
            )
        except exceptions.ActivityError as error:
            match error.cause:
                case exceptions.ApplicationError() as cause if (
                    cause.type == BODY_FAILED
                ):
                    return str(cause.details[0])
                case exceptions.TimeoutError(
                    type=exceptions.TimeoutType.START_TO_CLOSE
                ):
                    raise _TimedOut from None
                case exceptions.CancelledError():
                    raise
            raise _Lost(str(error.cause)[:200]) from None
        return outcome

    def _check_savable(
        self, schema: Schema, old: Any, new: Any, names: Collection[str]
    ) -> None:
        if schema is not self.graph.schema:  # a called graph's
            check_savable(schema, old, new, names)
        elif names:
            check_state(self.graph, new)

    def after(self, request: str) -> Frame:
        """The run after an event or a resolution; it changes nothing. Raises `Declined`."""
        if self._is_busy():
            raise Declined(
                "Busy", f"run {self.frame.id!r} is running `{self.frame.current}`"
            )
        graph, frame, asked = self.graph, copy_frame(self.frame), json.loads(request)
        try:
            values = asked["values"] and decode_update(graph.schema, asked["values"])
            if "event" not in asked:
                attempts.resolve(
                    graph,
                    frame,
                    asked["happened"],
                    values,
                    asked["retry"],
                    self._check_savable,
                )
                return frame
        except Refused as error:
            raise Declined("Refused", str(error)) from None
        apply_event(
            graph, frame, asked["event"], values, asked["version"], self._check_savable
        )
        if frame.rejected is not None:
            raise Declined("Rejected", json.dumps(frame.rejected))
        return frame

    async def change(self, request: str) -> str:
        self.frame, self._progressed = self.after(request), True
        return await self.settled() if json.loads(request)["wait"] else self._reply()

    async def settled(self) -> str:
        """The run once it waits or ends, or as it is when this history closes."""
        await workflow.wait_condition(lambda: self._leaving or not self._is_busy())
        return self._reply()

    def _reply(self) -> str:
        """Empty for a run that has ended, which is the workflow's result instead."""
        return "" if self.ended else self.packed()
