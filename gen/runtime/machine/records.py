"""What happened to a run, as its history and its observers are told."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ..readonly import ReadOnlyDict
from .clocks import SECOND, to_datetime
from .frames import Move

if TYPE_CHECKING:
    from datetime import datetime

RecordKind = Literal[
    "start",
    "node",  # its work ended, well or badly
    "part",  # the same, of one item or branch
    "event",
    "timer",
    "attempt",  # an irreversible body is about to be called
    "retry",  # an attempt failed, and another will follow
    "interrupted",
    "resolve",
    "cancel",
    "late_cancel",  # the run ended before the request was seen
    "manual_retry",
    "emit",  # only an observer is told
]

_NONE: Mapping[str, Any] = ReadOnlyDict()


OF_FIELDS = ("changes", "covered")  # the attributes that hold values of the state


class Record(NamedTuple):
    """One thing that happened to a run."""

    run_id: str
    timestamp: float  # seconds since 1970
    kind: RecordKind
    node: str
    number: int = 0  # from 1. An emit has none
    place: str | None = None  # its path, if it happened in a part of `node`
    by: str | None = None
    event: str | None = None
    # Each field that changed, with its new value, or if in `appended` what it gained.
    changes: Mapping[str, Any] = _NONE
    appended: tuple[str, ...] = ()
    values: Mapping[str, Any] = _NONE  # the event's others, as JSON data
    covered: Mapping[str, Any] = _NONE  # what an `approve` signed off
    notes: Mapping[str, Any] = _NONE
    error: str | None = None
    traceback: str | None = None
    seconds: float | None = None
    happened: bool | None = None  # what a resolution said
    retry: bool | None = None
    group: str | None = None  # whose deadline fired, if not the node's own timer
    data: Any = None  # what was emitted

    # The rest are not public.
    moves: tuple[Move, ...] = ()  # the edges followed from `node`, in order
    undone: int = 0  # the entries of `visited` that a manual retry took back
    called: str | None = None  # the graph of its fields, if it is not the run's own
    fields: tuple[str, ...] = ()  # the names of the event's values

    @property
    def time(self) -> "datetime":
        """In UTC."""
        time = to_datetime(round(self.timestamp * SECOND))
        assert time is not None
        return time

    @property
    def entered(self) -> list[str]:
        """The nodes moved to, less those whose limit turned the run away."""
        names: list[str] = []
        for via, to in self.moves:
            if via == "limit":
                names.pop()
            names.append(to)
        return names

    def as_dict(self) -> dict[str, Any]:
        """Its public attributes, for a log or a reply."""
        public = self._fields[2 : self._fields.index("moves")]
        names = ("run_id", "time", *public, "entered")
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        usual = self._field_defaults
        told = {k: x for k, x in self.as_dict().items() if x is not usual.get(k)}
        return f"Record({', '.join(f'{k}={x!r}' for k, x in told.items())})"
