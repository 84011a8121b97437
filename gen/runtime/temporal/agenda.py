"""When a run next has something to do, and the durable timer that wakes it then."""

import asyncio
from collections.abc import Callable

from temporalio import workflow

from ..machine.clocks import SECOND
from ..machine.frames import Frame
from ..machine.places import Place, has_open_wait, holds_effect, next_body_due

_SHORTEST, _LONGEST = 0.001, 365 * 86_400  # seconds of one timer; another may follow


def workflow_clock() -> int:
    """When the present task began, which a replay reads from the history."""
    return workflow.time_ns() // 1000


class Agenda:
    """It answers as of its last `wake`, which only what the history records may call."""

    def __init__(self) -> None:
        self._now = 0
        self._body_due: int | None = None
        self._timer_due: int | None = None
        self._has_open_wait = False
        self._alarm: asyncio.TimerHandle | None = None
        self._alarm_due: int | None = None

    def survey(self, root: Frame, found: list[Place], is_cancelling: bool) -> None:
        """The run has changed, and stands at these places."""
        if root.status != "ready":
            self._body_due = None
        elif not is_cancelling:
            self._body_due = next_body_due(found)
        elif not holds_effect(root):
            self._body_due = 0  # the cancel waits for no backoff
        else:  # it waits for these to be settled, and no other body is called
            steps = [x for x in found if x.status == "ready" and x.frame.effect_pending]
            self._body_due = next_body_due(steps) if steps else None
        self._has_open_wait = has_open_wait(found)
        times = (place.due for place in found if place.status == "waiting")
        self._timer_due = min((due for due in times if due is not None), default=None)
        self.wake()

    def only_wait_for(self, due: int | None) -> None:
        """Set the timer that other code would, whatever this spec has to do."""
        self._body_due, self._timer_due = None, due

    def wake(self) -> None:
        self._now = workflow_clock()

    @property
    def due(self) -> int | None:
        times = (self._body_due, self._timer_due)
        return min((due for due in times if due is not None), default=None)

    def _has_come(self, due: int | None) -> bool:
        return due is not None and due <= self._now

    @property
    def is_busy(self) -> bool:
        """Whether a body is due, or under way."""
        return self._has_come(self._body_due)

    @property
    def keeps_callers(self) -> bool:
        """Whether whoever waits for the run must sit out a backoff."""
        is_parked = self._body_due is not None and not self.is_busy
        return is_parked and not self._has_open_wait

    @property
    def must_tick(self) -> bool:
        return self._has_come(self._timer_due)

    @property
    def is_idle(self) -> bool:
        return not (self.is_busy or self.must_tick)

    async def rest(self, until: Callable[[], bool]) -> None:
        """Wait for the next due time, or for a change of it, or for the condition."""
        if self.due != self._alarm_due:
            self._set_alarm(self.due)
        await workflow.wait_condition(
            lambda: until() or not self.is_idle or self.due != self._alarm_due
        )

    def _set_alarm(self, due: int | None) -> None:
        if self._alarm is not None:
            self._alarm.cancel()
        self._alarm, self._alarm_due = None, due
        if due is not None:
            seconds = min(max((due - workflow_clock()) / SECOND, _SHORTEST), _LONGEST)
            self._alarm = asyncio.get_running_loop().call_later(seconds, self._ring)

    def _ring(self) -> None:
        self._alarm = self._alarm_due = None
        self.wake()
