"""A run in a list, which decodes its state only if that is used."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ..contract import IncompatibleRun, StorageError
from ..machine.frames import Frame, Trail
from ..machine.graph import AnyGraph
from ..run import Run


class ListedRun(Run[Any, Any]):
    """It leaves the slots `_rest` and `_trail` empty, and fills each on first use."""

    __slots__ = ("_graph", "_mutex", "_outline", "_read", "_read_trail")

    def __init__(
        self,
        graph: AnyGraph,
        outline: Frame,  # the root, with no state, children or earlier nodes
        read: Callable[[], Frame],
        read_trail: Callable[[], Trail],  # it works even if the state does not fit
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
