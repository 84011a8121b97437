"""What happened to a run, as its history and its other listeners are told."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from ..readonly import ReadOnlyDict
from .frames import Move

RecordKind = Literal[
    "start",
    "node",  # its work ended, well or badly
    "event",
    "timer",
    "attempt",  # an irreversible body is about to be called
    "retry",  # an attempt failed, and another will follow
    "interrupted",
    "resolve",
]


class Record(NamedTuple):
    time: float  # seconds since 1970
    kind: RecordKind
    node: str
    moves: tuple[Move, ...] = ()  # the edges followed from `node`, in order
    # Each field that changed, with its new value; or, for a list in `appended`, its
    # new items.
    changes: Mapping[str, Any] = ReadOnlyDict()
    appended: tuple[str, ...] = ()
    seconds: float | None = None
    error: str | None = None
    event: str | None = None
    fields: tuple[str, ...] = ()  # the names of the event's values
    happened: bool | None = None  # what a resolution said
    retry: bool | None = None
    group: str | None = None  # whose deadline fired, if not the node's own timer
    place: str | None = None  # its path, if it happened in a graph that `node` calls

    @property
    def entered(self) -> list[str]:
        """The nodes moved to, less those whose limit turned the run away."""
        names: list[str] = []
        for via, to in self.moves:
            if via == "limit":
                names.pop()
            names.append(to)
        return names
