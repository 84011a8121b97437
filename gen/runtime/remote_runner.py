"""A client of remote runs, with the methods, results and exceptions of `AsyncRunner`."""

from __future__ import annotations

import builtins
import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from typing import Any, Generic
from urllib.parse import quote

from . import core
from .contract import Busy, IncompatibleRun, Rejected, Status, UnknownRun
from .encoding import encode_update, to_text
from .graph import E, Graph
from .paging import check_page, skip_incompatible
from .remote_wire import (
    STATE_LIMIT,
    Declined,
    check_state,
    pack_run,
    unpack_run,
    within_limit,
)
from .run import Cursor, N, Run, S, copy_of, seal
from .starting import new_cursor
from .wording import Refused, describe

_LONGEST_ID = 120  # servers allow a workflow's id from 255 characters up


class RemoteRunner(ABC, Generic[S, N, E]):
    """A subclass speaks to the server. Its methods raise `StorageError` if they cannot."""

    def __init__(self, graph: Graph[S, N, E], task_queue: str) -> None:
        self._graph, self._task_queue = graph, task_queue
        # A task queue stands where a database file does: it keeps its runs apart.
        self._prefix = f"{_shortened(f'{task_queue}/{graph.name}', '/')}/"

    @abstractmethod
    async def _launch(self, id: str, packed: str) -> None:
        """Start the workflow. Raises `RunExists`."""

    @abstractmethod
    async def _update(self, id: str, name: str, *request: str) -> str:
        """The reply to an update. Raises `Declined`, if the workflow has closed too."""

    @abstractmethod
    async def _read(self, id: str, ending: bool) -> str:
        """The packed run; if `ending`, the workflow's result. Raises `UnknownRun`."""

    @abstractmethod
    def _ids(self, only_open: bool) -> AsyncIterator[str]:
        """The ids of this runner's runs, in any order."""

    def _workflow_id(self, id: str) -> str:
        if not isinstance(id, str):
            raise self._unknown(id)
        return self._prefix + _shortened(id, "")

    def _unknown(self, id: object) -> UnknownRun:
        where = f"on the task queue {self._task_queue!r}"
        return UnknownRun(f"`{self._graph.name}` has no run {id!r} {where}")

    async def start(
        self, state: S, *, id: str | None = None, advance: bool = True
    ) -> Run[S, N]:
        """Start a run, and return when it waits or ends. Raises `RunExists`."""
        cursor = new_cursor(self._graph, state, id)
        check_state(self._graph, cursor.state)
        await self._launch(
            cursor.id, within_limit(pack_run(self._graph, cursor), "the run")
        )
        return await self._settled(cursor) if advance else seal(cursor)

    async def send(
        self,
        id: str,
        event: E,
        values: Mapping[str, object] | None = None,
        *,
        version: int | None = None,
        advance: bool = True,
    ) -> Run[S, N]:
        """Apply an event, and return when the run waits or ends, or refuses it."""
        asked = {"event": event, "version": version, "wait": advance}
        try:
            return await self._change(id, asked, values)
        except Declined as declined:
            cursor = await self._cursor(id)
            if declined.kind == "Rejected":
                cursor.rejected = Rejected(*json.loads(str(declined)))
                return _shown(cursor)
            return self._refuse_event(cursor, event, values, version, declined)

    def _refuse_event(
        self, cursor: Cursor, event: Any, values: Any, version: Any, cause: Declined
    ) -> Run[S, N]:
        """For an event that never reached the run: what the run would have said to it."""
        if cursor.status == "ready":
            raise Busy(f"run {cursor.id!r} is running `{cursor.current}`")
        trial = copy_of(cursor)
        core.apply_event(self._graph, trial, event, values, version)
        cursor.rejected = trial.rejected or core.rejection(cursor, event, str(cause))
        return seal(cursor)

    async def resolve(
        self,
        id: str,
        *,
        happened: bool,
        update: Mapping[str, object] | None = None,
        retry: bool = False,
        advance: bool = True,
    ) -> Run[S, N]:
        """Settle a run that is `in_doubt`, and return when it waits or ends."""
        asked = {"happened": happened, "retry": retry, "wait": advance}
        try:
            return await self._change(id, asked, update)
        except Declined as declined:
            core.resolve(self._graph, await self._cursor(id), happened, update, retry)
            raise Refused(str(declined)) from None

    async def _change(self, id: str, asked: dict[str, Any], values: Any) -> Run[S, N]:
        schema = self._graph.schema
        try:
            if values is not None:
                values = encode_update(
                    schema, schema.check_update(values, schema.kinds)
                )
            request = within_limit(
                to_text(asked | {"values": values}), "it", STATE_LIMIT
            )
        except (TypeError, ValueError) as error:
            raise Declined("Refused", describe(error)) from None
        try:
            reply = await self._update(id, "change", request)
        except Declined as declined:
            if declined.kind == "Busy":
                raise Busy(str(declined)) from None
            raise
        cursor = await self._from_reply(id, reply)
        return await self._settled(cursor) if asked["wait"] else seal(cursor)

    async def _settled(self, cursor: Cursor) -> Run[S, N]:
        """A reply may come early, when the workflow continues as new."""
        while cursor.status == "ready":
            try:
                cursor = await self._from_reply(
                    cursor.id, await self._update(cursor.id, "settle")
                )
            except Declined:
                cursor = await self._cursor(cursor.id)
        return seal(cursor)

    async def _from_reply(self, id: str, reply: str) -> Cursor:
        return unpack_run(self._graph, reply or await self._read(id, True))[0]

    async def _cursor(self, id: str) -> Cursor:
        return unpack_run(self._graph, await self._read(id, False))[0]

    async def get(self, id: str) -> Run[S, N]:
        """The run as it is now. Raises `UnknownRun`."""
        return _shown(await self._cursor(id))

    async def list(
        self,
        *,
        status: Status | None = None,
        limit: int = 100,
        after: str | None = None,
    ) -> builtins.list[Run[S, N]]:
        """A page of runs in order of id. For the next, pass the last id as `after`."""
        check_page(status, limit, after)
        only_open = status not in (None, "done", "failed")
        ids = {id async for id in self._ids(only_open) if after is None or id > after}
        runs: builtins.list[Run[S, N]] = []
        for id in sorted(ids):
            if len(runs) >= limit:
                break
            try:
                run = await self.get(id)
            except IncompatibleRun as error:
                skip_incompatible(error)
            except UnknownRun:
                pass  # deleted, or past the namespace's retention
            else:
                if status in (None, run.status):
                    runs.append(run)
        return runs


def _shown(cursor: Cursor) -> Run[Any, Any]:
    """A workflow drives its run whenever a body is due."""
    if cursor.status == "ready":
        cursor.status = "running"
    return seal(cursor)


def _shortened(text: str, safe: str) -> str:
    """Text that is safe in a workflow's id and in a query, and differs for each input."""
    quoted = quote(text, safe, errors="surrogatepass")
    if len(quoted) <= _LONGEST_ID:
        return quoted
    return f"{quoted[:80]}+{hashlib.sha256(quoted.encode()).hexdigest()[:32]}"
