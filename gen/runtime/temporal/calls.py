"""Calling a body from a workflow: as an activity, and again if its worker is lost."""

import asyncio
import json
from collections.abc import Mapping
from datetime import timedelta
from functools import partial
from typing import Any, NamedTuple

from temporalio import exceptions, workflow
from temporalio.common import RetryPolicy

from ..durable.journal import decode_outcome
from ..execute.effects import PAUSED, Invoke
from ..machine.attempts import MOST_INTERRUPTIONS, crash_leaves_doubt
from ..machine.errors import classes_of
from ..machine.graph import graph_of
from ..machine.outcome import Failure, Outcome, broken, failure
from ..values.encoding import to_text
from ..values.wording import Refused
from .budget import Budget
from .payloads import BODY_FAILED, NO_SUCH_ACTIVITY, Call, activity_name, pack_call
from .states import States


class Timeouts(NamedTuple):
    body: timedelta = timedelta(hours=1)
    heartbeat: timedelta = timedelta(seconds=5)


# By graph and task queue. A workflow reads here the settings of the worker that runs it.
TIMEOUTS: dict[tuple[str, str], Timeouts] = {}
_GRACE = 30  # seconds for an activity to report that its body's `timeout` has passed
_SOONEST, _LATEST = 0.05, 5  # seconds until a call that was misdirected is sent again


class _Lost(Exception):
    """The worker died, or stopped, before the body's outcome was known."""


class _Misdirected(Exception):
    """It went to a worker of another edition, which called nothing."""


class _Stopped(Exception):
    """The run is being cancelled, so the body was stopped or not called."""


class Calls:
    def __init__(
        self, budget: Budget, states: States, notes: Mapping[str, Any]
    ) -> None:
        self._budget, self._states = budget, states
        # The ordinary bodies under way that have not been asked to stop, in their order.
        self.stoppable: dict[workflow.ActivityHandle[str], None] = {}
        # By a frame's path, how often its current attempt has been lost.
        self._losses: dict[str, int] = dict(notes.get("losses", {}))
        # A reset discards part of a history, and with it the record of any effect there.
        # So afterwards each step is in doubt once, and `_doubted` names, by a frame's
        # path, the last one there that was.
        # These two decide only what is in a payload, which a replay does not compare.
        info = workflow.info()
        is_reset = info.run_id != info.original_execution_run_id
        self._was_reset: bool = is_reset or notes.get("was_reset", False)
        self._doubted: dict[str, str] = {} if is_reset else notes.get("doubted", {})

    def notes(self) -> dict[str, Any]:
        """What the next history must know."""
        losses, was_reset, doubted = self._losses, self._was_reset, self._doubted
        return {"losses": losses, "was_reset": was_reset, "doubted": doubted}

    def forget_losses(self) -> None:
        self._losses = {}

    def stop(self) -> None:
        """Each learns of it with its next heartbeat, and is waited for."""
        while self.stoppable:
            self.stoppable.popitem()[0].cancel()

    async def make(self, effect: Invoke) -> Any:
        """The outcome, or `PAUSED` if a cancel stopped the body.

        The loss of a worker is a crash: the body is called again if that is safe.
        """
        path, may_repeat = _path(effect), not crash_leaves_doubt(effect.scope.frame)
        pause = 0.0
        while True:
            losses = self._losses.get(path, 0)
            try:
                outcome = await self._once(effect, not (losses or pause))
            except _Misdirected:
                await asyncio.sleep(pause := min(2 * pause or _SOONEST, _LATEST))
                continue
            except _Stopped:
                return PAUSED
            except _Lost as lost:
                name = effect.work.name
                effect.scope.record(
                    "interrupted", name if effect.scope.frame.trail else ""
                )
                self._losses[path] = losses = losses + 1
                if losses < MOST_INTERRUPTIONS and may_repeat:
                    continue
                outcome = Failure(f"`{name}` was lost with its worker ({lost})")
            self._losses.pop(path, None)
            if losses and isinstance(outcome, Failure):
                # This call may have done nothing, but a lost one may have acted.
                return outcome._replace(harmless=False)
            return outcome

    async def _once(self, effect: Invoke, is_first: bool) -> Outcome:
        work, pack = effect.work, partial(pack_call, effect, self._states)
        try:
            call = await self._budget.admit(effect, pack, is_first)
        except ValueError as error:
            return failure(work.name, "was not called:", error, harmless=True)
        try:
            if not work.irreversible and effect.scope.should_stop(effect.scope.frame):
                raise _Stopped
            text = await self._activity(effect, call)
            if text is None:
                classes = classes_of(TimeoutError())
                return Failure(f"`{work.name}` timed out", classes=classes)
            await self._budget.compute(len(text))
            data = json.loads(text)
            if data.get("doubted_in") == workflow.info().run_id:
                self._doubted[_path(effect)] = _step_name(effect)
            elif "failure" not in data:
                self._doubted.pop(_path(effect), None)
            effect.context.note(**data.get("notes", {}))
            outcome = decode_outcome(work, data)
            if isinstance(outcome, Failure):
                outcome = outcome._replace(cause=data.get("cause"))
            await self._budget.compute(0)  # a large one is merged in the next task
            return outcome
        except Refused as error:
            return broken(work, error)
        finally:
            self._budget.release(effect, call)

    async def _activity(self, effect: Invoke, call: Call) -> str | None:
        """Run an activity once. Gives None if it timed out, and may raise `_Lost`."""
        info, data = workflow.info(), call.data | {"room": call.room}
        if crash_leaves_doubt(effect.scope.frame):
            was_doubted = self._doubted.get(_path(effect)) == _step_name(effect)
            data["safe_in"] = info.run_id if was_doubted or not self._was_reset else ""
        allowed = TIMEOUTS.get((info.workflow_type, info.task_queue), Timeouts())
        longest = allowed.body
        if effect.work.timeout is not None:
            longest = max(longest, timedelta(seconds=effect.work.timeout + _GRACE))
        beats = allowed.heartbeat if allowed.heartbeat < longest else None
        handle: workflow.ActivityHandle[str] = workflow.start_activity(
            activity_name(
                graph_of(effect.scope.root.state), effect.scope.owner, effect.work
            ),
            to_text(data),
            result_type=str,
            start_to_close_timeout=longest,
            heartbeat_timeout=beats,
            retry_policy=RetryPolicy(maximum_attempts=1),  # the spec's own apply
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        if effect.work.irreversible is None:
            self.stoppable[handle] = None
        try:
            return await handle
        except exceptions.ActivityError as error:
            self._budget.observe()
            match error.cause:
                case exceptions.ApplicationError() as cause if (
                    cause.type == BODY_FAILED
                ):
                    return str(cause.details[0])
                # Format 1 took this for a loss, and a replay of it still must.
                case (
                    exceptions.ApplicationError() as cause
                ) if cause.type == NO_SUCH_ACTIVITY and workflow.patched("misdirected"):
                    raise _Misdirected from None
                case exceptions.TimeoutError(
                    type=exceptions.TimeoutType.START_TO_CLOSE
                ):
                    return None
                case exceptions.CancelledError():
                    if (
                        effect.work.irreversible is None
                        and handle not in self.stoppable
                    ):
                        raise _Stopped from None
                    raise
            raise _Lost(str(error.cause)[:200]) from None
        finally:
            self.stoppable.pop(handle, None)


def _path(effect: Invoke) -> str:
    return "/".join(effect.scope.path)


def _step_name(effect: Invoke) -> str:
    """Its idempotency key is not enough, since `key` may give two frames the same."""
    return f"{effect.scope.frame.nonce}/{effect.args[1]}"
