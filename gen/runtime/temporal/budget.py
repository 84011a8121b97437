"""What one workflow task and one history may still take, so that no limit is passed.

The server terminates a workflow whose task sends or stores more than 4 MiB, or whose
history passes 50 MiB, and the SDK fails a task that computes for 2 seconds. So all
that the workflow sends or computes is first counted here. What does not fit waits for
the next task, or for the next history.

A replay must decide as the first run did. It sees no refused update and no query, so
those may read the budget but never change it.
"""

import asyncio
from collections.abc import Callable
from typing import Any

from temporalio import workflow

from ..execute.effects import Invoke
from ..machine.children import count_parts
from ..machine.graph import Work
from .payloads import PAYLOAD_LIMIT, Call, check_parts

# Half of what a task may send. The other half is for one query's answer, the run that
# a closing history hands on, or the 2 MiB of results that the server stores with it.
_TASK_BYTES = PAYLOAD_LIMIT + 10_000
_ENVELOPE = 1_000  # what the server adds to a payload, generously

# A clock would differ on replay, so computing is counted in bytes of JSON handled.
_TASK_EFFORT = 1_000_000
_PARTS_AT_ONCE = 1_000  # where one `each` runs inside another
STEP = 800  # the effort of starting an item or a branch
GLANCE = 100  # of passing over one, which each answer does to all the others
# A worker has 10 seconds to replay a history, and each answer or timer takes its share.
_HISTORY_EFFORT = 6 * _TASK_EFFORT

# A history starts no call once it is long. What is then in flight adds at most
# 6 * 2 MB of outcomes, 194 * 50 kB of smaller ones, the extra room and the parcels.
_LONG_HISTORY_BYTES = 5_000_000
_LONG_HISTORY_EVENTS = 10_000
MOST_CALLS = 200
_ROOMY_CALLS = 6
_SMALL_OUTCOME = 50_000
EXTRA_ROOM = 12_000_000
_PARCEL_BYTES = 4_000_000
_PARCEL_SECONDS = 10  # for its sender to use it


class Budget:
    keeps_trying, parks = False, True  # for `Scope`

    def __init__(self) -> None:
        self.calls = 0  # in flight
        self._attempted = 0  # irreversible steps that are recorded, and not yet sent
        self.leaving = False  # the history closes once no call is in flight
        self.progressed = False  # a fresh history is not given up before it is used
        self._task = 0  # known by the length of the history as it began
        self._bytes = self._effort = 0  # of that task
        self._history_effort = 0
        self._is_full = self._is_long = False
        self._roomy_calls = self._extra_given = self._parcel_bytes = 0

    def observe(self) -> None:
        """Look at the history. Only what the history records may lead here."""
        info = workflow.info()
        if (length := info.get_current_history_length()) != self._task:
            self._task, self._bytes, self._effort, self._is_full = length, 0, 0, False
            self._is_long = (
                info.is_continue_as_new_suggested()
                or info.get_current_history_size() > _LONG_HISTORY_BYTES
                or length > _LONG_HISTORY_EVENTS
                or self._history_effort > _HISTORY_EFFORT
            )

    def fits(self, weight: int) -> bool:
        """Whether the present task can send this many bytes more."""
        return self._is_new() or self._bytes + weight + _ENVELOPE <= _TASK_BYTES

    def has_time(self) -> bool:
        """Whether the present task can compute more."""
        return self._is_new() or self._effort <= _TASK_EFFORT

    def _is_new(self) -> bool:
        return workflow.info().get_current_history_length() != self._task

    def charge(self, effort: int) -> None:
        """Count computing that could not wait."""
        self.observe()
        self._effort += effort
        self._history_effort += effort

    async def next_task(self) -> None:
        self._end_task()
        await workflow.wait_condition(lambda: not self._is_full)

    def spend(self, weight: int) -> None:
        self.observe()
        self._bytes += weight + _ENVELOPE

    def give_extra_room(self, weight: int) -> bool:
        """Whether the history will take an outcome that is past its call's `room`."""
        self.spend(0)
        given = self._extra_given + weight <= EXTRA_ROOM
        self._extra_given += weight if given else 0
        return given

    def takes_parcels(self) -> bool:
        return self._parcel_bytes <= _PARCEL_BYTES

    def expect_parcel(self, weight: int) -> None:
        self.spend(0)
        self._parcel_bytes += weight
        if not self.takes_parcels():
            # Even if no parcel is ever applied, the next senders need a new history.
            asyncio.get_running_loop().call_later(
                _PARCEL_SECONDS, self._give_up_parcels
            )

    def _give_up_parcels(self) -> None:
        self.progressed = True

    def should_leave(self) -> bool:
        is_used_up = self._history_is_long() or not self.takes_parcels()
        return self.leaving or (self.progressed and is_used_up)

    @property
    def must_close(self) -> bool:
        """It never closes between an attempt and its outcome."""
        return self.leaving and not self.calls and not self._attempted

    def _history_is_long(self) -> bool:
        return self._is_long

    def leave_early(self) -> None:
        """Close this history although it is not long."""
        self.leaving = True

    def check_node(self, work: Work, state: Any) -> None:
        """Raises `Refused` for a node with more parts than a history could hand on."""
        check_parts(count_parts(work, state))

    def narrow(self, width: int, around: int) -> int:
        """How many of a node's parts to start, when `around` such nodes run at once."""
        return min(width, MOST_CALLS, max(1, _PARTS_AT_ONCE // around))

    async def stop_if_long(self) -> None:
        """If the history is long, never return: the rest is for the next one."""
        if self.should_leave():
            self.leaving = True
            await asyncio.Future()

    async def compute(self, effort: int) -> None:
        """Wait for a task that has time left."""
        self.observe()
        while self._is_full or not self.has_time():
            await self.next_task()
        self._effort += effort

    async def before_step(self) -> None:
        """Wait until an attempt may be recorded, after which it has to be sent.

        They are recorded one at a time, so a long history has at most one more to take.
        """
        while self._attempted:
            await workflow.wait_condition(lambda: not self._attempted)
        await self.stop_if_long()

    async def admit(
        self, effect: Invoke, pack: Callable[[], Call], is_first: bool
    ) -> Call:
        """Wait until the call can be sent, and count it as in flight until `release`."""
        is_attempted = is_first and effect.work.irreversible is not None
        self._attempted += is_attempted
        try:
            call = await self._room_for(pack, is_attempted)
        finally:
            self._attempted -= is_attempted
        self.spend(call.weight)
        self.calls += 1
        if self._roomy_calls >= _ROOMY_CALLS:
            return call._replace(room=_SMALL_OUTCOME)
        self._roomy_calls += 1
        return call

    async def _room_for(self, pack: Callable[[], Call], is_attempted: bool) -> Call:
        call = None
        while True:
            await self.compute(0)
            if not is_attempted:
                await self.stop_if_long()
            if self.calls >= MOST_CALLS:
                await workflow.wait_condition(lambda: self.calls < MOST_CALLS)
                continue
            call = call or pack()
            if self.fits(call.weight):
                return call
            self._end_task()

    def release(self, effect: Invoke, call: Call) -> None:
        self.calls -= 1
        self._roomy_calls -= call.room == PAYLOAD_LIMIT
        self.progressed = True

    def _end_task(self) -> None:
        """A timer brings the next task, unless something else does first."""
        if not self._is_full:
            self._is_full = True
            asyncio.get_running_loop().call_later(0.001, self.observe)
