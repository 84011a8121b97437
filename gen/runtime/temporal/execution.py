"""One run inside a workflow. The server's history does what SQLite does for `Runner`."""

import asyncio
import json
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from temporalio import workflow

from .. import contract
from ..durable.journal import Journal
from ..execute.answers import Answers
from ..execute.async_driver import perform
from ..execute.drive import drive
from ..execute.effects import Gather, Plan, SavePart, Scope
from ..machine.clocks import SECOND
from ..machine.frames import Move
from ..machine.graph import AnyGraph
from ..machine.places import Place, places
from ..machine.records import Record
from ..values.encoding import to_text
from ..values.wording import Refused
from .agenda import Agenda, workflow_clock
from .budget import GLANCE, STEP, Budget
from .calls import Calls
from .editions import Edition
from .format1 import Format1Budget
from .hosting import note_rest, tell
from .live import LiveRun
from .logbook import Logbook, page_of
from .ownership import Ownership
from .payloads import BUSY, ENDED, LOOK, MOVING, Declined, count_parts_begun, unpack_run
from .replays import follows_reducer
from .requests import apply_request
from .states import States, size

_UPDATES_REMEMBERED = 1_000
_MOST_SETTLING = 5  # of the ten updates that the server lets a workflow have open
# A reply stays in the history, so one with more children than this is left to a query.
_CHILDREN_IN_REPLY = 20_000  # bytes

# An effect of our own. `perform` hands it to `save`, as any that it does not know.
_Await = Callable[[], Awaitable[None]]


class _Trial(NamedTuple):
    """What a request would make of the run."""

    request: str
    run: LiveRun
    found: list[Place]
    records: list[Record]


class Execution:
    def __init__(self, graph: AnyGraph, packed: str) -> None:
        self.graph = graph
        frame, document = unpack_run(graph, packed, workflow_clock)
        self._owner = Ownership(graph, document)
        self._has_moved = False
        self.budget = Format1Budget() if document["format"] == 1 else Budget()
        self._states = states = States()
        states.remember(graph.schema, frame.state, document["state"])
        self._logbook = Logbook(graph, page_of(document), tell)
        self._run, self._agenda = LiveRun(graph, frame, states, self._record), Agenda()
        self._run.cancel_request = document.get("cancel")
        # Like a reducer, `migrate` may give other values in a replay.
        self._run.has_reduced = self._owner.has_migrated
        self._survey(places(graph, frame))
        if self._owner.is_foreign:
            at_once = 0 if document["status"] == "ready" else None
            self._agenda.only_wait_for(document.get("alarm", at_once))
        self._calls = Calls(self.budget, states, document)
        self._journal = Journal(frame, document["kept"])
        # What it took to read the input. Plain values take next to no time.
        self.budget.charge(len(packed) * bool(graph.schema.coded))
        self.budget.charge(count_parts_begun(frame) * STEP // 4)
        self._attempt = frame.attempt
        self._parcels: dict[str, str] = {}
        self._validated: _Trial | None = None
        self._settling = 0  # callers that wait for the run to wait or end
        self._is_changing = self._is_closed = False
        # The server knows an update that comes twice only within one history.
        self.applied = deque(document.get("applied", ()), _UPDATES_REMEMBERED)
        self._record_opening(document.get("opening"))

    def _survey(self, found: list[Place]) -> None:
        self._agenda.survey(self._run.frame, found, self._run.is_cancelling)

    def _record_opening(self, opening: dict[str, Any] | None) -> None:
        """What the client did before this workflow began: a start, or a retry."""
        if opening is not None:
            frame, recorder = self._run.frame, self._run.recorder()
            frame.moves = [Move(*move) for move in opening.pop("moves", ())]
            recorder.record(**opening)

    def _record(self, record: Record) -> None:
        self._logbook.add(record, self._states.latest(self.graph.schema))
        if self._logbook.is_full:
            self.budget.leave_early()

    @property
    def ended(self) -> bool:
        return self._run.frame.status in contract.ENDED

    async def drive(self) -> str:
        """Go on until the run ends or this history must, and give the run as it is.

        Raises `Refused` if that is past the payload limit.
        """
        budget, agenda = self.budget, self._agenda
        while not self._must_stop():
            if agenda.is_idle:
                if self._has_moved:
                    note_rest(self._run.frame.version)
                await agenda.rest(self._must_stop)
            elif self._owner.is_foreign:
                self._owner.take_over()
                budget.leaving = True
            elif not budget.has_time():
                await budget.next_task()
            elif agenda.must_tick:
                self._run.answers().tick()
                self._end_change()
            else:
                await self._node()
        budget.leaving = True
        await workflow.wait_condition(workflow.all_handlers_finished)
        self._is_closed = True
        note_rest(None)
        return self._logbook.handover(self._handover(), workflow.info().run_id)

    def _notes(self) -> dict[str, Any]:
        """What the next history must know, beside the run and its records."""
        notes = self._calls.notes() | self._owner.notes()
        notes |= {"kept": self._journal.outcomes, "applied": [*self.applied]}
        return notes | {"cancel": self._run.cancel_request, "alarm": self._agenda.due}

    def _handover(self) -> str:
        run = self._run
        # The alarm has to be the one that the next history will set.
        self._survey(places(self.graph, run.frame))
        try:
            return run.handover(self._notes())
        except Refused as error:
            if not (run.frame.children or self._journal.outcomes):
                raise
            run.fail(error)
            self._end_change()
            return run.handover(self._notes() | {"kept": {}, "losses": {}})

    def _must_stop(self) -> bool:
        # A replay calls a reducer again, and an impure one then gives other values. So
        # they become a history's input before anyone answers them or acts on them.
        run = self._run
        if run.has_reduced and (
            not self._agenda.is_busy
            or run.frame.children
            or (run.work and run.work.acts)
        ):
            self.budget.leave_early()
        return self.ended or self.budget.should_leave()

    def _end_change(self) -> None:
        """After a node or a timer, which cannot be refused as an answer can."""
        self._is_changing = True
        try:
            found = self._run.end_change()
        except Refused as error:
            self._run.fail(error)
            found = self._run.end_change()
        self._is_changing = False
        self._changed(found)

    def _changed(self, found: list[Place]) -> None:
        frame = self._run.frame
        self._survey(found)
        self.budget.progressed = self._has_moved = True
        self.budget.charge(STEP + GLANCE * count_parts_begun(frame))

    async def _node(self) -> None:
        """Finish the current node, or as much of it as this history can take."""
        budget, run = self.budget, self._run
        self._attempt = run.frame.attempt
        assert run.work is not None
        try:
            budget.check_node(run.work, run.frame.state)
        except Refused as error:
            run.fail(error)
            return self._end_change()
        self._is_changing = True
        scope = run.begin_change()
        assert scope.saving is not None
        saving = scope.saving._replace(
            before_step=lambda scope: partial(self._before_step, scope)
        )
        scope = scope._replace(
            saving=saving, keeps_trying=budget.keeps_trying, parks=budget.parks
        )
        plan = self._journal.answering(drive(self.graph, run.frame, scope, 1))
        task = asyncio.create_task(
            perform(self._metered(plan, 1), self._calls.make, self._between_calls)
        )
        while not (task.done() or budget.must_close):
            await workflow.wait_condition(
                lambda: task.done() or budget.must_close or self._must_stop_bodies()
            )
            if self._must_stop_bodies():
                self._calls.stop()
        if task.done():
            task.result()
            self._calls.forget_losses()
            self._end_change()
        else:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    def _must_stop_bodies(self) -> bool:
        return self._run.is_cancelling and bool(self._calls.stoppable)

    async def _before_step(self, scope: Scope) -> None:
        if follows_reducer(self.graph, scope):
            self.budget.leave_early()
        await self.budget.before_step()

    def _metered(self, plan: Plan, around: int) -> Plan:
        """The plan, with each start of a part counted against the budget."""
        answer: Any = None
        yield partial(self.budget.compute, STEP)  # type: ignore[misc]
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

    async def _between_calls(self, effect: SavePart | _Await) -> None:
        """There is nothing to save: a replay of the history builds the frames again."""
        if not isinstance(effect, SavePart):
            return await effect()
        self._run.note_part(effect)
        if self._run.frame.attempt != self._attempt:  # one has just failed
            self._attempt = self._run.frame.attempt
            await self.budget.stop_if_long()

    def _check_not_busy(self) -> None:
        if self._agenda.is_busy:
            frame = self._run.frame
            raise Declined("Busy", f"run {frame.id!r} is running `{frame.current}`")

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
        self._owner.check(request)
        if not (self.budget.fits(size(request)) and self.budget.has_time()):
            raise Declined("Later", "this task is full")
        self._validated = self._after(request)

    def validate_renew(self, version: int, sender: Edition) -> None:
        is_due = self._has_moved or self._owner.must_change(sender)
        is_still = self._agenda.is_idle and version == self._run.frame.version
        if self.budget.leaving or not (is_due and is_still):
            raise Declined("Done", "there is no need, or it has moved on")
        try:
            self._run.view(**self._notes())
        except Refused as error:  # which would fail a run that could have gone on
            raise Declined("Refused", str(error)) from None

    def renew(self, sender: Edition) -> None:
        self.budget.leaving = True
        self._owner.give_way(sender)

    def _after(self, request: str) -> _Trial:
        """The run after an event or a resolution; it changes nothing. Raises `Declined`."""
        self._check_not_busy()
        records: list[Record] = []
        trial = self._run.trial(records.append)
        try:
            apply_request(self.graph, trial.answers(), request)
            if trial.frame.rejected is not None:
                raise Declined("Rejected", json.dumps(trial.frame.rejected))
            return _Trial(request, trial, trial.end_change(), records)
        except Refused as error:
            raise Declined("Refused", str(error)) from None

    async def change(self, request: str) -> str:
        if _update_id() in self.applied:
            return LOOK
        self._owner.require_own()
        request = self._opened(request)
        self.budget.spend(size(request))
        trial, self._validated = self._validated, None  # a replay has none
        if trial is None or trial.request != request:
            trial = self._after(request)
        self._run, trial.run.listen = trial.run, self._record
        for record in trial.records:
            self._record(record)
        self._changed(trial.found)
        self.applied.append(_update_id())
        return await self.settled() if json.loads(request)["wait"] else self._reply()

    def validate_cancel(self, request: str) -> None:
        """Raises `Declined` if the run cannot be cancelled, or needs no request."""
        run = self._run
        try:
            is_due = Answers(self.graph, Scope(run.frame)).check_cancel()
        except Refused as error:
            raise Declined("Refused", str(error)) from None
        if not is_due:
            raise Declined("Done", "it has been cancelled")
        self._owner.check(request, self._agenda.is_busy)
        # To leave `on_cancel` and come back would do its work twice.
        at_goal = run.frame.current == self.graph.on_cancel
        if self._agenda.is_busy and (run.is_cancelling or at_goal):
            raise Declined("Busy", "it is being cancelled")

    async def cancel(self, request: str) -> str:
        """A busy run takes it once its bodies have stopped. No caller waits for that."""
        self._owner.require_own()
        asked, run = json.loads(request), self._run
        self.budget.spend(size(request))
        run.cancel_request = run.cancel_request or {"by": asked["by"]}
        if self._agenda.is_busy:
            return BUSY
        self._end_change()
        return await self.settled() if asked["wait"] else self._reply()

    def validate_settle(self) -> None:
        """Only a caller with something to wait for here may lengthen the history."""
        due, now = self._agenda.due, workflow_clock()
        if due is None or due > now:
            if due is None or not self._agenda.keeps_callers:
                raise Declined("Refused", "nothing is due")
            raise Declined("Pause", str((due - now) / SECOND))
        if self.budget.leaving or self._settling >= _MOST_SETTLING:
            raise Declined("Later", "this history is closing, or has many callers")

    async def settled(self) -> str:
        """The run once it waits or ends, unless this history closes first.

        Nobody waits here through a long backoff, which would keep other senders out.
        """
        agenda = self._agenda
        self.budget.observe()
        agenda.wake()
        self._settling += 1
        await workflow.wait_condition(lambda: self.budget.leaving or agenda.is_idle)
        self._settling -= 1
        return self._reply() if agenda.is_idle and not agenda.keeps_callers else MOVING

    def _reply(self) -> str:
        if self.ended:
            return ENDED
        run = self._run
        if run.weigh_children() <= _CHILDREN_IN_REPLY and self.budget.fits(
            run.state.size
        ):
            with suppress(Refused):
                packed = run.view()
                if self.budget.fits(size(packed)):
                    self.budget.spend(size(packed))
                    return packed
        return LOOK

    def read(self) -> str:
        """The run, unless the task that closes this history is carrying it already."""
        if self._is_closed:
            return MOVING
        if self._is_changing:
            return self._run.glimpse(has_moved=True)
        is_busy = self._agenda.is_busy
        return self._run.view(parked=not is_busy, has_moved=self._has_moved or is_busy)

    def records(self, after: int) -> str:
        if self._is_closed:
            return MOVING
        return to_text({"records": self._logbook.after(after, workflow.info().run_id)})


def _update_id() -> str:
    update = workflow.current_update_info()
    assert update is not None
    return update.id
