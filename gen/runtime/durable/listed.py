"""A run in a list, which reads its state and its history only if they are used."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..contract import IncompatibleRun, StorageError
from ..machine.documents import parse
from ..machine.frames import Frame, Trail
from ..machine.graph import AnyGraph
from ..run import Run
from .store import Head, Store, Stored


class Stale(StorageError):
    """The store no longer holds the run as it was listed."""


class Snapshot:
    """What the store held of a run when it was listed. All but its head is read late."""

    def __init__(self, store: Store, head: Head) -> None:
        self._store, self.head = store, head
        self._parts: dict[str, str] | None = None if head.has_parts else {}
        self._history: list[str] | None = None

    def is_of(self, head: Head) -> bool:
        return (head.document, head.records) == (self.head.document, self.head.records)

    def keep(self, stored: Stored) -> None:
        """Take what it still lacks from the run as it has just been read."""
        if self._parts is None and self.is_of(stored.head):
            self._parts = stored.parts
        # A history only grows, so a later one begins with this one.
        is_all = len(stored.history) == stored.head.records >= self.head.records
        if (
            self._history is None
            and is_all
            and _nonce(stored.head) == _nonce(self.head)
        ):
            self._history = stored.history[: self.head.records]

    def with_parts(self) -> Stored:
        if self._parts is None:
            self._load(self.head.records)
        if self._parts is None:
            raise self._gone()
        return Stored(self.head, self._parts, [])

    def with_history(self) -> Stored:
        if self._history is None:
            self._load(0)
        if self._history is None:
            raise self._gone()
        return Stored(self.head, {}, self._history)

    def _load(self, skip: int) -> None:
        if stored := self._store.load(self.head.graph, self.head.id, skip):
            self.keep(stored)

    def _gone(self) -> Stale:
        cause = "was changed or deleted after it was listed, and before this was read"
        return Stale(f"run {self.head.id!r} {cause}: `get` gives it as it is now")


def _nonce(head: Head) -> str:
    nonce: str = parse(head.document)["nonce"]
    return nonce


class ListedRun(Run[Any, Any]):
    """It leaves the slots `_rest` and `_trail` empty, and fills each on first use."""

    __slots__ = ("_graph", "_mutex", "_outline", "_read", "_read_trail")

    def __init__(
        self,
        graph: AnyGraph,
        outline: Frame,  # the root, with no state, children or earlier nodes
        read: Callable[[], Frame],  # the root, with no earlier nodes
        read_trail: Callable[[], Trail],
    ) -> None:
        self._graph, self._outline, self._mutex = graph, outline, threading.RLock()
        self._read, self._read_trail = read, read_trail
        self._status, self._version = outline.status, outline.version
        self._rejected = None

    def __getattr__(self, name: str) -> Any:
        if name not in ("_rest", "_trail"):
            raise AttributeError(f"a run has no attribute {name!r}")
        with self._mutex:
            try:
                return object.__getattribute__(self, name)  # another thread was first
            except AttributeError:
                pass
            if name == "_trail":
                self._trail = self._read_trail()
            else:
                self._rest = self._read()
                self._rest.status = self._status
            with suppress(AttributeError):  # until both are read
                rest = object.__getattribute__(self, "_rest")
                rest.trail = object.__getattribute__(self, "_trail")
            return object.__getattribute__(self, name)

    @property
    def id(self) -> str:
        return self._outline.id

    @property
    def current(self) -> Any:
        return self._outline.current

    @property
    def error(self) -> str:
        """A run with a child in doubt is never listed this way."""
        return self._outline.error

    @property
    def groups(self) -> tuple[str, ...]:
        node = self._graph.nodes.get(self.current)
        return node.groups if node else ()

    def _frames(self) -> Frame:
        return self._rest

    def __repr__(self) -> str:
        try:
            return super().__repr__()
        except (IncompatibleRun, StorageError):
            shown = ("id", "status", "current", "version")
            return f"Run({', '.join(f'{k}={getattr(self, k)!r}' for k in shown)}, ...)"
