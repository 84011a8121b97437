"""A client's calls to the Temporal server, with its errors as ours."""

import asyncio
import hashlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

from temporalio import exceptions
from temporalio.api.enums.v1 import WorkflowTaskFailedCause as Cause
from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import (
    Client,
    RPCTimeoutOrCancelledError,
    WorkflowExecutionStatus,
    WorkflowFailureError,
    WorkflowHandle,
    WorkflowQueryFailedError,
    WorkflowUpdateFailedError,
)
from temporalio.common import WorkflowIDReusePolicy
from temporalio.service import RPCError, RPCStatusCode

from ..contract import Busy, IncompatibleRun, RunExists, StorageError, UnknownRun
from ..values.encoding import to_text
from .editions import Edition, is_refusal
from .payloads import DECLINED, LOOK, MOVING, REQUEST_LIMIT, RETRY, Declined
from .states import size

T = TypeVar("T")

_LONGEST_ID = 120  # servers allow a workflow's id from 255 characters up
_OPEN = (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW)
_TRIES = 20  # while a workflow has too many callers, or its task has just failed
_WORKERS_ASKED = 7  # in a deploy, a query may go to a worker that refuses the run
_LONGEST_PAUSE = 10  # seconds: another caller may end a run during its backoff
_TASK_TROUBLE = (
    RPCStatusCode.FAILED_PRECONDITION,
    RPCStatusCode.DEADLINE_EXCEEDED,
    RPCStatusCode.CANCELLED,
)
_OUR_FAULTS = (
    Cause.WORKFLOW_TASK_FAILED_CAUSE_NON_DETERMINISTIC_ERROR,
    Cause.WORKFLOW_TASK_FAILED_CAUSE_WORKFLOW_WORKER_UNHANDLED_FAILURE,
)


class Stuck(StorageError):
    """One run's workflow cannot go on with the code that its workers have."""


class Unfit(Stuck, IncompatibleRun):
    """The worker that was asked has refused the run. In a deploy, another may not."""


class _UnknownUpdate(StorageError):
    """The workflow has no handler for an update."""


class Seen(NamedTuple):
    packed: str
    cut_short: str = ""  # what ended the workflow before its run had ended
    result_of: str | None = None  # the history that ended with it, if one did


class Server:
    """One graph's workflows on one task queue. Any method may raise `StorageError`."""

    def __init__(self, client: Client, task_queue: str, graph: str) -> None:
        self._client, self._task_queue, self._graph = client, task_queue, graph
        # As a database file does, a task queue keeps its runs apart from others.
        self._prefix = f"{_shortened(f'{task_queue}/{graph}', '/')}/"

    def handle(self, id: str, history: str | None = None) -> WorkflowHandle[Any, str]:
        return self._client.get_workflow_handle(
            self._workflow_id(id), run_id=history, result_type=str
        )

    async def launch(self, id: str, packed: str) -> None:
        """Start the workflow. Raises `RunExists`."""
        with self._reaching(f"start run {id!r}"):
            try:
                await self._client.start_workflow(
                    self._graph,
                    packed,
                    id=self._workflow_id(id),
                    task_queue=self._task_queue,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                    memo={"id": id},
                )
            except exceptions.WorkflowAlreadyStartedError:
                raise RunExists(f"`{self._graph}` already has a run {id!r}") from None

    async def retry(self, id: str, failed: str, packed: str) -> None:
        """Start the workflow that follows the history `failed`. Raises `Busy`."""
        name, is_first = f"{RETRY}/{failed}", True
        with self._reaching(f"retry run {id!r}"):
            try:
                await self._client.start_workflow(
                    RETRY,
                    args=[self._graph, self._workflow_id(id), packed],
                    id=name,
                    task_queue=self._task_queue,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                    memo={"id": id},
                )
            except exceptions.WorkflowAlreadyStartedError:
                is_first = False
            try:
                is_started = await self._client.get_workflow_handle(name).result()
            except WorkflowFailureError as error:
                cause = f"the workflow {name!r} did not finish: {error.cause}"
                raise StorageError(f"run {id!r} was not retried: {cause}") from error
        if not (is_first and is_started):
            raise Busy(f"another caller has just retried run {id!r}")

    async def cancel(self, id: str, request: str) -> str:
        """The reply to a cancel. Raises `Declined`."""
        with self._reaching(f"reach run {id!r}"):
            return await patiently(lambda: self._update(id, "cancel", request))

    async def renew(self, id: str, version: int, edition: Edition) -> None:
        """Have the run continue as new, if it is still at that version."""
        with self._reaching(f"reach run {id!r}"), suppress(Declined):
            await patiently(lambda: self._update(id, "renew", version, edition))

    async def change(self, id: str, request: str) -> str:
        """The reply to an event or a resolution. Raises `Declined`."""
        # Every try has this name, so the workflow applies no more than one.
        name = os.urandom(8).hex()
        with self._reaching(f"reach run {id!r}"):
            try:
                if size(request) <= REQUEST_LIMIT:
                    return await self._update(id, "change", request, name=name)
                return await self._change_by_parcel(id, request, name)
            except RPCError as error:
                if error.status is not RPCStatusCode.RESOURCE_EXHAUSTED:
                    raise
            # The SDK tries many times, and an early try may have got through.
            with suppress(WorkflowQueryFailedError):
                if await self._query(id, "has_applied", name):
                    return LOOK
            raise Declined("Busy", f"run {id!r} has too many callers at once")

    async def _change_by_parcel(self, id: str, request: str, name: str) -> str:
        """A history may close at any step, and then the next one is asked."""
        while True:
            try:
                run_id = await self._update(id, "expect_parcel", size(request))
            except _UnknownUpdate:  # its worker is of format 1
                return await self._update(id, "change", request, name=name)
            if run_id == LOOK:
                continue
            try:
                await self.handle(id, run_id).signal("parcel", args=[name, request])
                return await self._update(
                    id, "change", to_text({"parcel": name}), name=name
                )
            except Declined as declined:
                if declined.kind != "Lost":
                    raise
            except RPCError as error:
                if error.status is not RPCStatusCode.NOT_FOUND:
                    raise

    async def settle(self, id: str) -> str:
        """The reply once nothing is due, or the run's history closes."""
        with self._reaching(f"reach run {id!r}"):
            try:
                return await patiently(lambda: self._update(id, "settle"))
            except Declined as declined:
                if declined.kind != "Pause":
                    return LOOK
                await asyncio.sleep(min(float(str(declined)), _LONGEST_PAUSE))
                return MOVING

    async def _update(
        self, id: str, handler: str, *args: object, name: str | None = None
    ) -> str:
        """Raises `Declined`, also if the workflow has closed."""
        send = partial(self.handle(id).execute_update, handler, args=args, id=name)
        waits = pauses()
        while True:
            try:
                return str(await self._despite_failed_tasks(id, send, Unfit))
            except WorkflowUpdateFailedError as error:
                if (
                    getattr(error.cause, "type", "")
                    == "AcceptedUpdateCompletedWorkflow"
                ):
                    return LOOK
                _raise_unless_for_later(id, error.cause)
            except RPCError as error:
                if error.status is RPCStatusCode.NOT_FOUND:
                    raise Declined("Refused", "its workflow has closed") from None
                raise
            await asyncio.sleep(next(waits))

    async def read(self, id: str, query: str = "read", *args: object) -> Seen:
        """The query's answer, or the run if its workflow has none. Raises `UnknownRun`."""
        with self._reaching(f"read run {id!r}"):
            try:
                waits = pauses()
                while (seen := await self._look(id, query, args)).packed == MOVING:
                    await asyncio.sleep(next(waits))
            except RPCError as error:
                if error.status is RPCStatusCode.NOT_FOUND:
                    raise self._unknown(id) from None
                raise
        return seen

    async def input_of(self, id: str, history: str) -> str | None:
        """The run as that history began. None if the server no longer keeps it."""
        with self._reaching(f"read run {id!r}"):
            try:
                events = self.handle(id, history).fetch_history_events(page_size=1)
                return await self._input(await anext(events))
            except RPCError as error:
                if error.status is RPCStatusCode.NOT_FOUND:
                    return None
                raise

    async def _input(self, first: HistoryEvent) -> str:
        payloads = first.workflow_execution_started_event_attributes.input.payloads
        [packed] = await self._client.data_converter.decode(payloads)
        return str(packed)

    async def _look(self, id: str, query: str, args: Sequence[object]) -> Seen:
        latest = await self.handle(id).describe()
        handle = self.handle(id, latest.run_id)  # a retry may start another at any time
        if latest.status is WorkflowExecutionStatus.COMPLETED:
            return Seen(await handle.result(), result_of=latest.run_id)
        if latest.status not in _OPEN:
            return await self._last_seen(handle, query, args)
        waits = islice(pauses(), _WORKERS_ASKED)
        while True:
            try:
                return Seen(await self._query(id, query, *args))
            except WorkflowQueryFailedError as error:
                if not (is_refusal(str(error)) and (pause := next(waits, None))):
                    raise _stuck(id, str(error)) from error
            await asyncio.sleep(pause)

    async def _query(self, id: str, handler: str, *args: object) -> Any:
        ask = partial(self.handle(id).query, handler, args=args)
        return await patiently(partial(self._despite_failed_tasks, id, ask))

    async def _last_seen(
        self, handle: WorkflowHandle[Any, str], query: str, args: Sequence[object]
    ) -> Seen:
        """The run of a workflow that was cancelled or terminated, or that failed."""
        first, *_, last = (await handle.fetch_history()).events
        if last.HasField("workflow_execution_terminated_event_attributes"):
            reason = last.workflow_execution_terminated_event_attributes.reason
            how = f"was terminated: {reason}" if reason else "was terminated"
        elif last.HasField("workflow_execution_failed_event_attributes"):
            failure = last.workflow_execution_failed_event_attributes.failure
            how = f"failed: {failure.message}"
        elif last.HasField("workflow_execution_canceled_event_attributes"):
            how = "was cancelled"
        else:
            how = "timed out"
        with suppress(RPCError, WorkflowQueryFailedError):
            if (packed := await handle.query(query, args=args)) != MOVING:
                return Seen(packed, f"its workflow {how}")
        stale = (
            "no worker could replay it, so this is the run as its last history began"
        )
        return Seen(await self._input(first), f"its workflow {how}; {stale}")

    async def _despite_failed_tasks(
        self, id: str, call: Callable[[], Awaitable[T]], *passing: type[Stuck]
    ) -> T:
        """A workflow's task may fail once, as when a message comes while it closes."""
        waits = pauses()
        for left in range(_TRIES, -1, -1):
            try:
                return await call()
            except RPCError as error:
                if error.status in _TASK_TROUBLE:
                    with suppress(*passing if left else ()):
                        await self._check_not_stuck(id)
                is_aborted = "update was aborted" in error.message
                is_early = error.status is RPCStatusCode.FAILED_PRECONDITION
                if not (left and (is_aborted or is_early)):
                    raise
            await asyncio.sleep(next(waits))
        raise AssertionError("the last try returns or raises")

    async def _check_not_stuck(self, id: str) -> None:
        """Raise `Stuck` if the workflow's own code keeps failing its task."""
        handle = self.handle(id)
        if (await handle.describe()).raw_description.pending_workflow_task.attempt < 2:
            return
        for event in reversed((await handle.fetch_history()).events):
            failed = event.workflow_task_failed_event_attributes
            if failed.cause in _OUR_FAULTS:
                raise _stuck(id, failed.failure.message)
            if event.HasField("workflow_task_completed_event_attributes"):
                return

    async def ids(self, only_open: bool) -> AsyncIterator[str]:
        """The ids of the runs, in any order."""
        status = "= 'Running'" if only_open else "!= 'ContinuedAsNew'"
        query = f"WorkflowId STARTS_WITH '{self._prefix}' AND ExecutionStatus {status}"
        with self._reaching("list the runs"):
            async for found in self._client.list_workflows(query):
                if found.id.startswith(self._prefix):
                    yield await found.memo_value("id", type_hint=str)

    def _workflow_id(self, id: str) -> str:
        if not isinstance(id, str):
            raise self._unknown(id)
        return self._prefix + _shortened(id, "")

    def _unknown(self, id: object) -> UnknownRun:
        where = f"on the task queue {self._task_queue!r}"
        return UnknownRun(f"`{self._graph}` has no run {id!r} {where}")

    @contextmanager
    def _reaching(self, what: str) -> Iterator[None]:
        try:
            yield
        except (RPCError, RPCTimeoutOrCancelledError) as error:
            # The SDK wraps a cancellation, which `asyncio.timeout` must see as it is.
            if isinstance(error.__cause__, asyncio.CancelledError):
                raise error.__cause__ from None
            hint = f"are the server and a worker for {self._task_queue!r} up?"
            raise StorageError(f"Temporal could not {what}: {error}; {hint}") from error


async def patiently(call: Callable[[], Awaitable[T]]) -> T:
    """Call again while the server says that the workflow has too many callers."""
    for pause in islice(pauses(), _TRIES):
        try:
            return await call()
        except RPCError as error:
            if error.status is not RPCStatusCode.RESOURCE_EXHAUSTED:
                raise
        await asyncio.sleep(pause)
    return await call()


def pauses() -> Iterator[float]:
    pause = 0.01
    while True:
        yield pause
        pause = min(pause * 2, 1)


def _raise_unless_for_later(id: str, cause: BaseException) -> None:
    """Raise what a failed update means, unless it is only to be sent again."""
    if isinstance(cause, exceptions.ApplicationError):
        if cause.type == DECLINED and cause.details[0] != "Later":
            raise Declined(cause.details[0], cause.message) from None
        if cause.type in (DECLINED, "UnprocessedUpdate"):  # its history was closing
            return
    kind = _UnknownUpdate if "expected but not found" in str(cause) else StorageError
    raise kind(f"the workflow of run {id!r} failed to answer: {cause}") from cause


def _stuck(id: str, cause: str) -> Stuck:
    if is_refusal(cause):
        return Unfit(cause)
    mend = (
        "it goes on once a worker has the code that it began with, and time to run it"
    )
    return Stuck(f"run {id!r} is stuck: {cause}; {mend}")


def _shortened(text: str, safe: str) -> str:
    """Text that is safe in a workflow's id and in a query, and differs for each input."""
    quoted = quote(text, safe, errors="surrogatepass")
    if len(quoted) <= _LONGEST_ID:
        return quoted
    return f"{quoted[:80]}+{hashlib.sha256(quoted.encode()).hexdigest()[:32]}"
