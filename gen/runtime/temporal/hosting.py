"""What a workflow may ask of the worker that runs it. None of it can change the run."""

from collections.abc import Callable

from temporalio import workflow
from temporalio.worker import Interceptor, WorkflowInterceptorClassInput

from ..execute.async_driver import on_loop
from ..execute.recorder import Observe
from ..machine.records import Record

_TELL = "gen.tell"


class Host(Interceptor):
    """A workflow has a thread of its own, and little time. So it only leaves word."""

    def __init__(self, observe: Observe | None) -> None:
        self._observe = observe
        self.deliver: Observe | None = None

    def open(self) -> None:
        """Call this on the worker's loop, before it polls."""
        self.deliver = on_loop(self._observe)

    def workflow_interceptor_class(self, input: WorkflowInterceptorClassInput) -> None:
        input.unsafe_extern_functions[_TELL] = self._tell

    def _tell(self, record: Record) -> None:
        if self.deliver is not None:
            self.deliver(record)


def tell(record: Record) -> None:
    """Give a record to the worker's `observe`, unless a replay has made it again."""
    if not workflow.unsafe.is_replaying():
        _lent(_TELL)(record)


def _lent(name: str) -> Callable[..., None]:
    """A `Replayer` lends nothing."""
    return workflow.extern_functions().get(name, lambda *_: None)
