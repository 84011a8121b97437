"""A run: the immutable value that programs hold, and the cursor that the core moves."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Generic, TypeVar

from .contract import Rejected, Status

S = TypeVar("S")
N = TypeVar("N", bound=str)

# The nodes entered, as (earlier trail or None, latest name): adding one copies nothing.
Trail = tuple[Any, Any]


def extend(trail: Any, names: Iterable[str]) -> Any:
    for name in names:
        trail = (trail, name)
    return trail


def names_since(trail: Any, earlier: Trail | None = None) -> list[Any]:
    """The names that `trail` has added to `earlier`, oldest first."""
    names = []
    while trail is not earlier:
        trail, name = trail
        names.append(name)
    names.reverse()
    return names


class Cursor:
    """A run while it is being changed. Its dicts are replaced, never edited."""

    __slots__ = (
        "counts",
        "error",
        "failed_at",
        "id",
        "nonce",
        "rejected",
        "rounds",
        "state",
        "status",
        "trail",
        "unsure",
        "version",
    )

    id: str
    nonce: str  # random, so that a new run under an old id has new idempotency keys
    state: Any
    trail: Trail
    status: Status
    version: int
    rejected: Rejected | None
    counts: Mapping[str, int]  # entries of each limited node since its last reset
    rounds: Mapping[str, int]  # resets of each irreversible step
    error: str
    failed_at: str | None  # the node whose success clears `error`
    unsure: bool  # the current irreversible step may have had its effect

    @property
    def current(self) -> str:
        name: str = self.trail[1]
        return name


class Run(Generic[S, N]):
    """One run of a graph at one moment. Every change gives a new `Run`."""

    # What a plain event changes is held here, and the rest in a cursor that is shared
    # with the runs before and after and never moves again.
    __slots__ = ("_rejected", "_rest", "_status", "_trail", "_version", "_visited")

    _rest: Cursor
    _trail: Trail
    _status: Status
    _version: int
    _rejected: Rejected | None
    _visited: tuple[N, ...]  # unset until it is first asked for

    @property
    def id(self) -> str:
        return self._rest.id

    @property
    def state(self) -> S:
        state: S = self._rest.state
        return state

    @property
    def current(self) -> N:
        """The node that the run is at."""
        name: N = self._trail[1]
        return name

    @property
    def status(self) -> Status:
        return self._status

    @property
    def version(self) -> int:
        """A number that rises with every accepted change."""
        return self._version

    @property
    def visited(self) -> tuple[N, ...]:
        """The nodes entered, in order, from the start node."""
        if not hasattr(self, "_visited"):
            self._visited = tuple(names_since(self._trail))
        return self._visited

    @property
    def rejected(self) -> Rejected | None:
        """Why the last event was refused, if it was."""
        return self._rejected

    @property
    def error(self) -> str:
        """The latest failure in words, or empty."""
        return self._rest.error

    def _compared(self) -> tuple[object, ...]:
        rest = self._rest
        hidden = (rest.counts, rest.rounds, rest.failed_at, rest.unsure)
        shown = (self.id, self.version, self.status, self.rejected, self.error)
        return (*shown, self.state, *hidden)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Run):
            return NotImplemented
        return self._compared() == other._compared() and self.visited == other.visited

    def __hash__(self) -> int:
        return hash((self.id, self.version, self.current))

    def __repr__(self) -> str:
        shown = ["id", "status", "current", "version", "state"]
        shown += [name for name in ("error", "rejected") if getattr(self, name)]
        return f"Run({', '.join(f'{k}={getattr(self, k)!r}' for k in shown)})"

    def __reduce__(self) -> tuple[Any, ...]:
        cursor = open_run(self)
        parts = {name: getattr(cursor, name) for name in Cursor.__slots__}
        return _restore, (parts | {"trail": self.visited},)


def _restore(parts: dict[str, Any]) -> Run[Any, Any]:
    cursor = Cursor()
    for name, value in parts.items():
        setattr(cursor, name, extend(None, value) if name == "trail" else value)
    return seal(cursor)


def seal(cursor: Cursor) -> Run[Any, Any]:
    """The cursor as a run. The cursor must not move afterwards; see `snapshot`."""
    run: Run[Any, Any] = Run()
    run._rest = cursor
    run._trail = cursor.trail
    run._status = cursor.status
    run._version = cursor.version
    run._rejected = cursor.rejected
    return run


def open_run(run: Run[Any, Any]) -> Cursor:
    """A new cursor that stands where the run does."""
    rest, cursor = run._rest, Cursor()
    cursor.trail = run._trail
    cursor.status = run._status
    cursor.version = run._version
    cursor.rejected = run._rejected
    cursor.id = rest.id
    cursor.nonce = rest.nonce
    cursor.state = rest.state
    cursor.counts = rest.counts
    cursor.rounds = rest.rounds
    cursor.error = rest.error
    cursor.failed_at = rest.failed_at
    cursor.unsure = rest.unsure
    return cursor


def copy_of(cursor: Cursor) -> Cursor:
    """Another cursor in the same place. Moving one leaves the other where it is."""
    return open_run(seal(cursor))


def snapshot(cursor: Cursor) -> Run[Any, Any]:
    """The run as it is now, from a cursor that goes on moving."""
    return seal(copy_of(cursor))
