"""A client's calls to the Temporal server, with its errors as ours."""

import hashlib
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from temporalio import exceptions
from temporalio.client import (
    Client,
    WorkflowExecutionStatus,
    WorkflowFailureError,
    WorkflowHandle,
    WorkflowQueryFailedError,
    WorkflowUpdateFailedError,
)
from temporalio.common import WorkflowIDReusePolicy
from temporalio.service import RPCError, RPCStatusCode

from ..contract import RunExists, StorageError, UnknownRun
from .payloads import DECLINED, Declined

_LONGEST_ID = 120  # servers allow a workflow's id from 255 characters up
_OPEN = (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW)


class Server:
    """One graph's workflows on one task queue. Any method may raise `StorageError`."""

    def __init__(self, client: Client, task_queue: str, graph: str) -> None:
        self._client, self._task_queue, self._graph = client, task_queue, graph
        # As a database file does, a task queue keeps its runs apart from others.
        self._prefix = f"{_shortened(f'{task_queue}/{graph}', '/')}/"

    def handle(self, id: str) -> WorkflowHandle[Any, str]:
        return self._client.get_workflow_handle(self._workflow_id(id), result_type=str)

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

    async def update(self, id: str, name: str, *request: str) -> str:
        """The reply to an update. Raises `Declined`, also if the workflow has closed."""
        with self._reaching(f"reach run {id!r}"):
            try:
                return str(await self.handle(id).execute_update(name, args=request))
            except WorkflowUpdateFailedError as error:
                match error.cause:
                    case exceptions.ApplicationError() as cause if (
                        cause.type == DECLINED
                    ):
                        raise Declined(cause.details[0], cause.message) from None
                raise _cut_short(id, error.cause) from None
            except RPCError as error:
                if error.status is RPCStatusCode.NOT_FOUND:
                    raise Declined("Refused", "its workflow has closed") from None
                raise

    async def read(self, id: str, ending: bool) -> str:
        """The packed run; if `ending`, the workflow's result. Raises `UnknownRun`."""
        handle = self.handle(id)
        with self._reaching(f"read run {id!r}"):
            try:
                if not ending and (await handle.describe()).status in _OPEN:
                    return str(await handle.query("read"))
                return await handle.result()
            except WorkflowFailureError as error:
                raise _cut_short(id, error.cause) from None
            except RPCError as error:
                if error.status is RPCStatusCode.NOT_FOUND:
                    raise self._unknown(id) from None
                raise

    async def ids(self, only_open: bool) -> AsyncIterator[str]:
        """The ids of the runs, in any order."""
        wanted = ("Running",) if only_open else ("Running", "Completed")
        statuses = f"ExecutionStatus IN ({', '.join(map(repr, wanted))})"
        query = f"WorkflowId STARTS_WITH '{self._prefix}' AND {statuses}"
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
        except (RPCError, WorkflowQueryFailedError) as error:
            hint = f"are the server and a worker for {self._task_queue!r} up?"
            raise StorageError(f"Temporal could not {what}: {error}; {hint}") from error


def _cut_short(id: str, cause: BaseException | None) -> StorageError:
    return StorageError(f"the workflow of run {id!r} was cut short: {cause}")


def _shortened(text: str, safe: str) -> str:
    """Text that is safe in a workflow's id and in a query, and differs for each input."""
    quoted = quote(text, safe, errors="surrogatepass")
    if len(quoted) <= _LONGEST_ID:
        return quoted
    return f"{quoted[:80]}+{hashlib.sha256(quoted.encode()).hexdigest()[:32]}"
