"""What a place that keeps runs must do. It holds text, and knows no graph but by name.

A run is a *head*, which every save replaces, a *history*, which only grows, and *parts*,
each of which stays as it is until a save names it. Any method may raise `StorageError`.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from ..contract import Status, StorageError

PIECE = "#"  # begins the name of a part that holds some of a large value
AFTER_PIECES = "$"  # the name of any other part sorts after this
NO_HISTORY = 2**31 - 1  # as a number of records to skip


class NothingSaved(StorageError):
    """The place has no tables, and was opened without leave to make them."""


class Head(NamedTuple):
    graph: str
    id: str  # any text, even with a NUL or a lone surrogate
    status: Status  # as it stands when nobody is driving the run
    records: int  # the length of its history
    document: str
    has_parts: bool
    cancel: str | None = None  # a request that is yet to be carried out


class Entry(NamedTuple):
    """One record of a history."""

    record: str  # short, and read whenever the run is
    details: str | None = None  # of any length, and read only by `Store.history`


class Stored(NamedTuple):
    """A run as it was at one moment."""

    head: Head
    parts: dict[str, str]
    history: list[str]  # from the record that was asked for


class Wait(NamedTuple):
    """The queue that a head or a part stands in, until it is next saved."""

    queue: str
    since: int


NO_WAIT = None, None  # in the columns of a `Wait`


class Turn(NamedTuple):
    """A wait's place in the order of all waits."""

    since: int
    key: int  # the store's own number for the run
    part: str  # "" for the head


class Queued(NamedTuple):
    turn: Turn
    queue: str
    id: str


class Change(NamedTuple):
    """One save."""

    status: Status
    node: str  # with `due`, for finding runs without reading their documents
    due: int | None  # when a worker next has something to do
    document: str
    records: Sequence[Entry]  # to add to the history
    parts: Mapping[str, str | None]  # None removes the part
    clears_cancel: bool = False
    waits: Mapping[str, Wait] = {}  # of those of `parts` that wait; "" is the head


class Lock(Protocol):
    """The right to change one run. It ends with `release`, or with its process.

    A write happens whole and has reached the disk, or does not happen. It raises `Busy`
    if the lock has ended, or the run is no longer as this lock last saw it.
    """

    def load(self, skip: int, pieces: Sequence[str] | None = None) -> Stored | None:
        """`Store.load`, for the locked run."""
        ...

    def create(self, change: Change) -> None:
        """Raises `RunExists`."""

    def update(self, change: Change) -> str | None:
        """Change the run that was loaded or created. Gives its `cancel` afterwards."""

    def confirm(self) -> str | None:
        """The run's `cancel` as it is now. Raises as a write does if the lock has ended."""

    def delete(self) -> bool:
        """False if there is no such run."""
        ...

    def release(self) -> None: ...


class Store(Protocol):
    """Threads may share one. Only a `Lock` writes, but for `request_cancel`."""

    name: str  # for messages, so it holds no password
    is_remote: bool  # even to give up a lock waits for a server

    def lock(self, graph: str, id: str) -> Lock | None:
        """None if another caller holds it. The run need not exist."""
        ...

    def is_locked(self, graph: str, id: str) -> bool:
        """Asking never makes another caller's `lock` fail."""
        ...

    def locked(self, graph: str, ids: Iterable[str]) -> set[str]:
        """`is_locked` for many. It need not read `ids` if no run at all is locked."""
        ...

    def find(self, graph: str, id: str) -> Head | None: ...

    def load(
        self, graph: str, id: str, skip: int, pieces: Sequence[str] | None = None
    ) -> Stored | None:
        """The whole run, less the first `skip` records of its history.

        Of the parts that are pieces it gives only those named, if `pieces` is given.
        """
        ...

    def history(
        self, graph: str, id: str, skip: int, most: int | None = None
    ) -> tuple[Head, list[Entry]] | None:
        """The head and its history at one moment: `most` records after `skip`, or all."""
        ...

    def scan(
        self,
        graph: str,
        status: str | None,
        after: str | None,
        node: str | None = None,
        backwards: bool = False,
    ) -> Iterator[Head]:
        """In order of id, as Python orders text. `after` is in the scan's own direction."""
        ...

    def ids(self, graph: str, status: str, node: str | None = None) -> Iterator[str]:
        """In any order. Nothing is read until the first is asked for."""
        ...

    def queues(self, most: int) -> dict[str, int]:
        """The length of each queue that has a wait in it, counted no further than `most`."""
        ...

    def queued(
        self, queues: Sequence[str], after: Turn, limit: int, backwards: bool = False
    ) -> list[Queued]:
        """The next waits of these queues, in turn. The others cost nothing."""
        ...

    def due(self, graph: str, now: int) -> Iterator[Head]:
        """The runs whose `due` has come, earliest first. The others cost nothing."""
        ...

    def request_cancel(self, graph: str, id: str, request: str) -> None:
        """Set `cancel`, unless the run has one, has ended or does not exist."""

    def cancel_requests(self, graph: str) -> list[str]:
        """The ids of the runs that have a `cancel`. The others cost nothing."""
        ...

    def graphs(self) -> list[str]: ...


OpenStore = Callable[[str | os.PathLike[str]], Store]
