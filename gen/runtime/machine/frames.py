"""The frames of a run, which form a tree.

The root frame says where the graph stands. While a node with `each`, `parallel` or `call`
is under way, its items, branches or called graph are that frame's children.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple, get_args

from ..contract import Rejected, Status
from ..readonly import ReadOnlyDict
from ..values.kinds import BOOL, INT, STR, DictOf, Kind, ListOf, OneOf, Optional
from ..values.straight import define
from .clocks import Clock, system_clock

# The nodes entered, as (earlier trail or None, latest name): adding one copies nothing.
Trail = tuple[Any, Any]

# Which kind of edge a run follows. A `limit` leaves a node that was not entered.
Via = Literal["start", "exit", "timer", "error", "limit", "cancel"]


class Move(NamedTuple):
    via: Via | None  # None in a history of format 1, which does not say
    to: str


class _Count(Kind):
    name = "a count"

    def check(self, value: Any) -> int:
        if type(value) is int and value >= 0:
            return value
        raise self.refuse(value)


_COUNT = _Count()
_STATUS = OneOf(*get_args(Status))


class _Empty(ReadOnlyDict):
    """Hashable, so that a dataclass takes it as a default and all frames can share it."""

    __hash__ = object.__hash__  # type: ignore[assignment]


EMPTY: dict[str, Any] = _Empty()


def _saved(kind: Kind, default: Any) -> Any:
    """A field that is saved as it is, and checked against `kind` when it is read."""
    return field(default=default, metadata={"kind": kind, "always": True})


def _hidden(kind: Kind, default: Any) -> Any:
    """The same, but left out at its default, and of no account when runs are compared."""
    return field(default=default, compare=False, metadata={"kind": kind})


@dataclass(slots=True, init=False, repr=False)
class Frame:
    """Copying, comparing, pickling and saving all follow this one list of fields.

    Make one with `new_frame` or `copy_frame`. Copies share their dicts, so a dict is
    replaced rather than edited. Times are in microseconds since 1970.
    """

    # Where a graph stands. An item or a branch uses only `status` and `error`.
    state: Any = None
    trail: Any = field(default=None, compare=False)
    status: Status = _saved(_STATUS, "ready")  # noqa: RUF009 - it gives a `field`
    version: int = _saved(_COUNT, 0)
    spec_version: int = _hidden(_COUNT, 1)
    # Entries of each limited node since its reset, and resets of each irreversible step.
    counts: Mapping[str, int] = _saved(DictOf(STR, _COUNT), EMPTY)
    rounds: Mapping[str, int] = _saved(DictOf(STR, _COUNT), EMPTY)
    # The present name of a node by each that it has had, oldest first. A later spec may
    # drop its `was`, and the history and the keys still need it.
    was: Mapping[str, str] = _hidden(DictOf(STR, STR), EMPTY)
    # By gate field, the fingerprint of each value that was approved.
    approved: Mapping[str, Any] = _hidden(DictOf(STR, DictOf(STR, STR)), EMPTY)
    # The conditional approvals that the current step needed as it was entered.
    needed: Sequence[str] = _hidden(ListOf(STR), ())
    error: str = _saved(STR, "")
    failed_at: str | None = _saved(Optional(STR), None)  # its success clears `error`
    raised: Sequence[str] = _hidden(ListOf(STR), ())  # the classes of that error
    # When the timer of each node or group that the run is in fires. None: it will not.
    timers: Mapping[str, int | None] = _hidden(DictOf(STR, Optional(INT)), EMPTY)
    since: int | None = _hidden(Optional(INT), None)  # when a runner saved this wait
    # The current irreversible step may have had its effect; and it was idempotent then.
    effect_pending: bool = _saved(BOOL, False)
    repeatable: bool = _hidden(BOOL, False)
    key: str | None = _hidden(Optional(STR), None)  # what its `key` made of the state
    # Begins the idempotency keys. The root's is random, so a reused id gets new keys. A
    # child has one only if it is saved whole, and then it is never begun again.
    nonce: str = _hidden(STR, "")

    id: str = _saved(STR, "")  # of the run. A child has it too, and does not save it

    # The root alone.
    cancelled: bool = _hidden(
        BOOL, False
    )  # it has gone to `on_cancel`, or ended by that
    rejected: Rejected | None = None
    starts: int = _hidden(_COUNT, 0)  # drivers that began the node since it advanced

    # Progress within the current work: the attempts that failed, and when the next is due.
    attempt: int = _hidden(_COUNT, 0)
    due: int | None = _hidden(Optional(INT), None)
    children: dict[str, Frame] = field(default=EMPTY, compare=False)

    # A child alone: what it has written. Unless it is saved whole, a called graph is
    # saved as these writes, since its caller's state gives what it began with.
    writes: dict[str, tuple[Any, ...]] | None = field(default=None, compare=False)
    wait_version: int = _hidden(_COUNT, 0)  # the run's, when this wait began or changed
    retry_from: str = _hidden(STR, "")  # a failed part's called graph, as JSON

    # What the present driver has lent the frame, and a copy does not have. While someone
    # listens, the core lists its moves.
    moves: list[Move] | None = field(default=None, init=False, compare=False)
    clock: Clock = field(default=system_clock, init=False, compare=False)
    # The frame as its work failed, if that ended it with no other body called.
    before_failure: Frame | None = field(default=None, init=False, compare=False)

    @property
    def current(self) -> str:
        name: str = self.trail[1]
        return name


FIELDS = [each.name for each in fields(Frame) if each.init]


def compile_function(name: str, arguments: str, *lines: str) -> Any:
    """Straight-line code over the fields of a frame: a loop is far slower."""
    defaults = {f"default_{each.name}": each.default for each in fields(Frame)}
    return define(f"{name}({arguments})", lines, {"Frame": Frame, **defaults})


# Gives another tree in the same place. Moving one leaves the other where it is.
copy_frame: Callable[[Frame], Frame] = compile_function(
    "copy",
    "old",
    "new = Frame()",
    *(f"new.{name} = old.{name}" for name in FIELDS),
    "new.moves, new.clock, new.before_failure = None, default_clock, None",
    "if old.children: new.children = {k: copy(x) for k, x in old.children.items()}",
    "return new",
)


_BLANK = Frame()
for _each in fields(Frame):
    setattr(_BLANK, _each.name, _each.default)


def new_frame(values: Mapping[str, Any] = EMPTY) -> Frame:
    """A frame with these values, and the defaults of all its other fields."""
    frame = copy_frame(_BLANK)
    for name in values:
        setattr(frame, name, values[name])
    return frame


class _Stretch:
    """Reads as a `Trail` does, but holds many names in one flat tuple.

    The garbage collector tracks every pair of a trail. So many of them would make it
    search the program's whole heap again and again, and a long run would slow down.
    """

    __slots__ = ("count", "earlier", "names")

    def __init__(self, earlier: Any, names: tuple[str, ...], count: int) -> None:
        self.earlier, self.names, self.count = earlier, names, count

    def __iter__(self) -> Iterator[Any]:
        last = self.count - 1
        yield _Stretch(self.earlier, self.names, last) if last else self.earlier
        yield self.names[last]

    def __getitem__(self, index: int) -> Any:
        return tuple(self)[index]


def extend(trail: Any, names: Iterable[str]) -> Any:
    added = tuple(names)
    if len(added) > 1:
        trail = _Stretch(trail, added, len(added) - 1)
    return (trail, added[-1]) if added else trail


def packed(trail: Any) -> Any:
    """The same trail, with its latest pairs in one `_Stretch`."""
    names = []
    while type(trail) is tuple:
        trail, name = trail
        names.append(name)
    return extend(trail, reversed(names))


def visited(trail: Any) -> list[Any]:
    """The names in a trail, oldest first."""
    names: list[Any] = []
    while trail is not None:
        if type(trail) is _Stretch:
            names += trail.names[trail.count - 1 :: -1]
            trail = trail.earlier
        else:
            trail, name = trail
            names.append(name)
    names.reverse()
    return names
