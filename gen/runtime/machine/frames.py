"""A run is a tree of frames.

The root frame says where the graph stands. While a node with `each`, `parallel` or `call`
is under way, its items, branches or called graph are that frame's children.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, Literal, NamedTuple, get_args

from ..contract import Rejected, Status
from ..values.kinds import BOOL, INT, STR, DictOf, Kind, OneOf, Optional

# The nodes entered, as (earlier trail or None, latest name): adding one copies nothing.
Trail = tuple[Any, Any]

# Which kind of edge a run follows. A `limit` leaves a node that was not entered.
Via = Literal["start", "exit", "error", "limit"]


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


def _saved(kind: Kind, default: Any, compare: bool = True) -> Any:
    """A field that is saved as it is, and checked against `kind` when it is read."""
    metadata = {"kind": kind, "default": default}
    if default == {}:
        return field(default_factory=dict, compare=compare, metadata=metadata)
    return field(default=default, compare=compare, metadata=metadata)


@dataclass(slots=True)
class Frame:
    """Copying, comparing, pickling and saving all follow this one list of fields.

    Copies share their dicts, so a dict is replaced rather than edited.
    """

    # Where a graph stands. An item or a branch uses only `status` and `error`.
    state: Any = None
    trail: Any = field(default=None, compare=False)
    status: Status = _saved(_STATUS, "ready")  # noqa: RUF009 - it gives a `field`
    version: int = _saved(_COUNT, 0)
    spec_version: int = _saved(_COUNT, 1)
    # Entries of each limited node since its reset, and resets of each irreversible step.
    counts: Mapping[str, int] = _saved(DictOf(STR, _COUNT), {})
    rounds: Mapping[str, int] = _saved(DictOf(STR, _COUNT), {})
    # By gate field, a digest of each value that its approval is tied to.
    approved: Mapping[str, Any] = _saved(DictOf(STR, DictOf(STR, STR)), {})
    error: str = _saved(STR, "")
    failed_at: str | None = _saved(Optional(STR), None)  # its success clears `error`
    # The current irreversible step may have had its effect.
    effect_pending: bool = _saved(BOOL, False)

    # The root alone. The random nonce gives a reused id new idempotency keys.
    id: str = _saved(STR, "")
    nonce: str = _saved(STR, "", compare=False)
    rejected: Rejected | None = None

    # Progress within the current work: how many attempts have failed, and when the
    # next is due, in microseconds since 1970.
    attempt: int = _saved(_COUNT, 0, compare=False)
    due: int | None = _saved(Optional(INT), None, compare=False)
    children: dict[str, Frame] = field(default_factory=dict, compare=False)

    # A child alone: the state that a called graph began with, or what a finished item
    # or branch will write.
    given: Any = field(default=None, compare=False)
    update: dict[str, Any] | None = field(default=None, compare=False)

    # While someone listens, the core lists its moves here. A copy has no listener.
    moves: list[Move] | None = field(default=None, init=False, compare=False)

    @property
    def current(self) -> str:
        name: str = self.trail[1]
        return name

    def copy(self) -> Frame:
        """Another tree in the same place. Moving one leaves the other where it is."""
        twin = Frame(*_values(self))
        if self.children:
            twin.children = {key: child.copy() for key, child in self.children.items()}
        return twin


FIELDS = [each.name for each in fields(Frame) if each.init]
SAVED = {each.name: each.metadata for each in fields(Frame) if each.metadata}
_values = attrgetter(*FIELDS)


def extend(trail: Any, names: Iterable[str]) -> Any:
    for name in names:
        trail = (trail, name)
    return trail


def visited(trail: Any) -> list[Any]:
    """The names in a trail, oldest first."""
    names = []
    while trail is not None:
        trail, name = trail
        names.append(name)
    names.reverse()
    return names
