"""What a workflow may ask of the worker that runs it. None of it can change the run."""

import asyncio
from collections.abc import Callable

from temporalio import workflow
from temporalio.client import Client
from temporalio.worker import Interceptor, WorkflowInterceptorClassInput

from ..execute.async_driver import on_loop
from ..execute.hooks import Observe
from ..machine.records import Record
from .renewals import Renewals

_TELL, _REST = "gen.tell", "gen.rest"


class Host(Interceptor):
    """A workflow has a thread of its own, and little time. So it only leaves word."""

    def __init__(self, client: Client, observe: Observe | None) -> None:
        self._observe, self.renewals = observe, Renewals(client)
        self._loop: asyncio.AbstractEventLoop | None = None
        self.deliver: Observe | None = None

    def open(self) -> None:
        """Call this on the worker's loop, before it polls."""
        self._loop, self.deliver = asyncio.get_running_loop(), on_loop(self._observe)

    def workflow_interceptor_class(self, input: WorkflowInterceptorClassInput) -> None:
        input.unsafe_extern_functions.update({_TELL: self._tell, _REST: self._rest})

    def _tell(self, record: Record) -> None:
        if self.deliver is not None:
            self.deliver(record)

    def _rest(self, history: tuple[str, str], version: int | None) -> None:
        if self._loop is not None:
            self._loop.call_soon_threadsafe(self.renewals.note, history, version)


def tell(record: Record) -> None:
    """Give a record to the worker's `observe`, unless a replay has made it again."""
    if not workflow.unsafe.is_replaying():
        _lent(_TELL)(record)


def note_rest(version: int | None) -> None:
    """The run has moved in this history, and waits; or with None, the history closes."""
    info = workflow.info()
    _lent(_REST)((info.workflow_id, info.run_id), version)


def _lent(name: str) -> Callable[..., None]:
    """A `Replayer` lends nothing."""
    return workflow.extern_functions().get(name, lambda *_: None)
