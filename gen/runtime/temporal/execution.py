"""One run inside a workflow. The server's history does what SQLite does for `Runner`."""

import asyncio
import json
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

from temporalio import workflow

from ..durable.journal import Journal
from ..execute.answers import Answers
from ..execute.async_driver import perform
from ..execute.drive import drive
from ..execute.effects import Gather, Plan, SavePart, Saving, Scope
from ..machine import core
from ..machine.frames import Frame, copy_frame
from ..machine.graph import AnyGraph
from ..machine.outcome import failure
from ..values.encoding import decode_update
from ..values.schema import Schema
from ..values.wording import Refused
from .budget import STEP, Budget
from .calls import Calls
from .format1 import Format1Budget
from .payloads import (
    ENDED,
    LOOK,
    MOVING,
    Declined,
    check_state,
    count_parts_begun,
    pack_run,
    unpack_run,
)
from .replays import may_differ, reduced_by_import
from .states import Encoded, States, size

_UPDATES_REMEMBERED = 1_000


class _Compute(NamedTuple):
    """An effect of our own. `perform` hands it to `save`, as any that it does not know."""

    effort: int


class Execution:
    def __init__(self, graph: AnyGraph, packed: str) -> None:
        self.graph = graph
        self.frame, document = unpack_run(graph, packed)
        self.budget = Format1Budget() if document["format"] == 1 else Budget()
        self._states = States()
        self._states.remember(graph.schema, self.frame.state, document["state"])
        self._calls = Calls(self.budget, self._states, document)
        self._journal = Journal(self.frame, document["kept"])
        # What it took to read the input. Plain values take next to no time.
        self._read_effort = len(packed) * bool(graph.schema.coded)
        self._read_effort += count_parts_begun(self.frame) * STEP // 4
        self._attempt = self.frame.attempt
        self._has_reduced = False  # an imported reducer may have run in this history
        self._parcels: dict[str, str] = {}
        self._validated: tuple[str, Frame] | None = None  # a request, and its result
        self._is_closed = False
        # The server knows an update that comes twice only within one history.
        self.applied = deque(document.get("applied", ()), _UPDATES_REMEMBERED)

    @property
    def ended(self) -> bool:
        return self.frame.status in ("done", "failed")

    async def drive(self) -> str:
        """Go on until the run ends or this history must, and give the run as it is.

        Raises `Refused` if that is past the payload limit.
        """
        budget = self.budget
        await budget.compute(self._read_effort)
        while not self.ended and not self._should_leave():
            if self._is_busy():
                await self._node()
            else:
                await workflow.wait_condition(
                    lambda: self.ended or self._is_busy() or self._should_leave()
                )
        budget.leaving = True
        await workflow.wait_condition(workflow.all_handlers_finished)
        self._is_closed = True
        notes = self._calls.notes() | {"kept": self._journal.outcomes}
        notes["applied"] = [*self.applied]
        try:
            return pack_run(self.graph, self.frame, self._state(), notes)
        except Refused as error:
            if not (self.frame.children or self._journal.outcomes):
                raise
            self._fail(error)
            notes |= {"kept": {}, "losses": {}}
            return pack_run(self.graph, self.frame, self._state(), notes)

    def _fail(self, error: Refused) -> None:
        failed = failure(self.frame.current, "failed:", error)
        core.fail(self.graph, self.frame, failed.text)

    def _is_busy(self) -> bool:
        return self.frame.status == "ready"

    def _should_leave(self) -> bool:
        # A replay calls a reducer again, and an impure one then gives other values. So
        # they become a history's input before anyone answers them or acts on them.
        if self._has_reduced and (
            not self._is_busy() or self.graph.nodes[self.frame.current].irreversible
        ):
            self.budget.leave_early()
        return self.budget.should_leave()

    def _state(self) -> Encoded:
        return self._states.encode(self.graph.schema, self.frame.state)

    def _scope(self, frame: Frame) -> Scope:
        frame.clock = _workflow_clock
        # A child's update is tested as it leaves its activity, and again as it is joined.
        saving = Saving(self._check_savable, lambda *_: None)
        return Scope(frame, saving=saving, keeps_trying=self.budget.keeps_trying)

    async def _node(self) -> None:
        """Finish the current node, or as much of it as this history can take."""
        budget, self._attempt = self.budget, self.frame.attempt
        work = self.graph.nodes[self.frame.current].work
        assert work is not None
        try:
            budget.check_node(work, self.frame.state)
        except Refused as error:
            self._fail(error)
            return
        scope = self._scope(self.frame)
        plan = self._journal.answering(drive(self.graph, self.frame, scope, 1))
        task = asyncio.create_task(
            perform(self._metered(plan, 1), self._calls.make, self._between_calls)
        )
        await workflow.wait_condition(
            lambda: task.done() or (budget.leaving and not budget.calls)
        )
        if task.done():
            task.result()
            budget.progressed = True
            self._has_reduced = self._has_reduced or may_differ(work)
            self._calls.forget_losses()
        else:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    def _metered(self, plan: Plan, around: int) -> Plan:
        """The plan, with each start of a part counted against the budget."""
        answer: Any = None
        yield _Compute(STEP)  # type: ignore[misc]
        while True:
            try:
                effect = plan.send(answer)
            except StopIteration as stop:
                return stop.value
            if isinstance(effect, Gather):
                effect = self._metered_parts(effect, around)
            answer = yield effect

    def _metered_parts(self, gather: Gather, around: int) -> Gather:
        width = self.budget.narrow(gather.width, around)
        return gather._replace(
            plan=lambda index: self._metered(gather.plan(index), around * width),
            width=width,
        )

    async def _between_calls(self, effect: SavePart | _Compute) -> None:
        """There is nothing to save: a replay of the history builds the frames again."""
        if isinstance(effect, _Compute):
            await self.budget.compute(effect.effort)
        elif self.frame.attempt != self._attempt:  # one has just failed
            self._attempt = self.frame.attempt
            await self.budget.stop_if_long()

    def _check_savable(
        self, schema: Schema, old: Any, new: Any, names: Collection[str]
    ) -> None:
        if names:
            edited = reduced_by_import(schema, names)
            check_state(self._states.encode(schema, new, edited))

    def _check_not_busy(self) -> None:
        if self._is_busy():
            raise Declined(
                "Busy", f"run {self.frame.id!r} is running `{self.frame.current}`"
            )

    def validate_parcel(self) -> None:
        self._check_not_busy()
        if not self.budget.takes_parcels():
            raise Declined("Later", "this history takes no more parcels")

    def keep_parcel(self, name: str, request: str) -> None:
        self._parcels[name] = request

    def _opened(self, request: str) -> str:
        """The request itself, or the parcel that it names."""
        name = json.loads(request).get("parcel")
        if name is None:
            return request
        if name not in self._parcels:
            raise Declined("Lost", "the parcel went to an earlier history")
        return self._parcels[name]

    def validate(self, request: str) -> None:
        """Raises `Declined` unless `change` would take the request now."""
        if _update_id() in self.applied:
            return
        self._check_not_busy()
        request = self._opened(request)
        if not self.budget.fits(size(request)):
            raise Declined("Later", "this task is full")
        self._validated = request, self._after(request)

    def _after(self, request: str) -> Frame:
        """The run after an event or a resolution; it changes nothing. Raises `Declined`."""
        self._check_not_busy()
        frame = copy_frame(self.frame)
        try:
            self._apply(frame, json.loads(request))
        except Refused as error:
            raise Declined("Refused", str(error)) from None
        if frame.rejected is not None:
            raise Declined("Rejected", json.dumps(frame.rejected))
        return frame

    def _apply(self, frame: Frame, asked: dict[str, Any]) -> None:
        graph, answers = self.graph, Answers(self.graph, self._scope(frame))
        values = asked["values"] and decode_update(graph.schema, asked["values"])
        at, version = asked.get("at"), asked.get("version")
        if "event" in asked:
            answers.send(asked["event"], values, at, version)
        else:
            happened, retry = asked["happened"], asked["retry"]
            answers.resolve(happened, values, retry, at, version)

    async def change(self, request: str) -> str:
        if _update_id() in self.applied:
            return LOOK
        request = self._opened(request)
        self.budget.spend(size(request))
        validated, self._validated = self._validated, None  # a replay has none
        is_known = validated is not None and validated[0] == request
        self.frame = validated[1] if validated and is_known else self._after(request)
        asked = json.loads(request)
        if asked["values"] and reduced_by_import(
            self.graph.schema, asked["values"]["values"]
        ):
            self._has_reduced = True
        self.applied.append(_update_id())
        self.budget.progressed = True
        return await self.settled() if asked["wait"] else self._reply()

    def validate_settle(self) -> None:
        """A sender that came back at once would only lengthen a closing history."""
        if self.budget.leaving and self._is_busy():
            raise Declined("Later", "this history is closing")

    async def settled(self) -> str:
        """The run once it waits or ends, unless this history closes first."""
        self.budget.observe()
        await workflow.wait_condition(
            lambda: self.budget.leaving or not self._is_busy()
        )
        return MOVING if self._is_busy() else self._reply()

    def _reply(self) -> str:
        if self.ended:
            return ENDED
        if self.budget.fits(self._state().size):
            with suppress(Refused):
                packed = pack_run(self.graph, self.frame, self._state())
                if self.budget.fits(size(packed)):
                    self.budget.spend(size(packed))
                    return packed
        return LOOK

    def read(self) -> str:
        """The run, unless the task that closes this history is carrying it already."""
        if self._is_closed:
            return MOVING
        return pack_run(self.graph, self.frame, self._state())


def _workflow_clock() -> int:
    return workflow.time_ns() // 1000


def _update_id() -> str:
    update = workflow.current_update_info()
    assert update is not None
    return update.id
