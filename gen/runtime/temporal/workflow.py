"""The workflow's handlers, as the SDK wants them declared."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar

from temporalio import exceptions, workflow

from ..contract import IncompatibleRun
from ..machine.graph import AnyGraph
from .editions import Edition
from .execution import Execution
from .payloads import DECLINED, Declined, printable


class Workflow:
    """A graph's subclass adds `run`, which the SDK does not let it inherit."""

    _graph: ClassVar[AnyGraph]

    @workflow.init
    def __init__(self, packed: str) -> None:
        self._execution = Execution(self._graph, packed)

    async def _drive(self) -> str:
        try:
            packed = await self._execution.drive()
        except IncompatibleRun:
            raise  # only its task fails, so another worker may take it
        except ValueError as error:
            raise exceptions.ApplicationError(printable(str(error))) from None
        if not self._execution.ended:
            workflow.continue_as_new(packed)
        return packed

    @workflow.update
    async def change(self, request: str) -> str:
        """An event or a resolution."""
        with _declining():
            return await self._execution.change(request)

    @change.validator
    def _validate(self, request: str) -> None:
        """What is refused here leaves no trace in the history."""
        with _declining():
            self._execution.validate(request)

    @workflow.update
    async def cancel(self, request: str) -> str:
        return await self._execution.cancel(request)

    @cancel.validator
    def _validate_cancel(self, request: str) -> None:
        with _declining():
            self._execution.validate_cancel(request)

    @workflow.update
    def renew(self, version: int, edition: Edition) -> None:
        """Continue as new, if the run still waits at that version."""
        self._execution.renew(edition)

    @renew.validator
    def _validate_renew(self, version: int, edition: Edition) -> None:
        with _declining():
            self._execution.validate_renew(version, edition)

    @workflow.update
    async def settle(self) -> str:
        """Wait until what is due has been done."""
        return await self._execution.settled()

    @settle.validator
    def _validate_settle(self) -> None:
        with _declining():
            self._execution.validate_settle()

    @workflow.update
    def make_room(self, weight: int) -> bool:
        """An activity asks before it returns a large outcome."""
        return self._execution.budget.give_extra_room(weight)

    @workflow.update
    def expect_parcel(self, weight: int) -> str:
        """A sender asks before it sends a large request. Gives the history to send it to."""
        self._execution.budget.expect_parcel(weight)
        return workflow.info().run_id

    @expect_parcel.validator
    def _validate_parcel(self, weight: int) -> None:
        with _declining():
            self._execution.validate_parcel()

    @workflow.signal
    def parcel(self, name: str, request: str) -> None:
        self._execution.keep_parcel(name, request)

    @workflow.query
    def has_applied(self, update_id: str) -> bool:
        return update_id in self._execution.applied

    @workflow.query
    def read(self) -> str:
        return self._execution.read()

    @workflow.query
    def records(self, after: int) -> str:
        return self._execution.records(after)


@contextmanager
def _declining() -> Iterator[None]:
    try:
        yield
    except Declined as declined:
        raise exceptions.ApplicationError(
            printable(str(declined)), declined.kind, type=DECLINED
        ) from None
