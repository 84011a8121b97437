"""What the drive loop asks of a driver. It yields one of these, and is sent the answer."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, NamedTuple

from ..machine.core import CheckSavable
from ..machine.frames import Frame
from ..machine.graph import AnyGraph, Work
from ..values.schema import Schema, Values

if TYPE_CHECKING:
    from .recorder import Recorder


class Saving(NamedTuple):
    """What a driver that saves its runs provides. A check raises `Refused`."""

    check_write: CheckSavable  # of the root frame
    check_update: Callable[[Schema, Values], object]  # of a child
    clock: Callable[[], float]  # seconds since 1970
    # Asked after an irreversible step: True leaves the next node for another caller.
    should_stop: Callable[[], bool] | None = None


class Scope(NamedTuple):
    """Where a frame stands in its run, and what its driver provides."""

    path: tuple[str, ...] = ()  # the keys that lead from the root to the frame
    owner: tuple[str, ...] = ()  # the attributes that lead to its graph's bodies
    saving: Saving | None = None
    recorder: Recorder | None = None  # only the root frame has one
    # For each `each` or `parallel` around the frame, its parts that have failed for good.
    failures: tuple[list[Frame], ...] = ()
    # Format 1 went on retrying beside such a failure, and after a final one, and so
    # must its Temporal histories.
    keeps_trying: bool = False

    def within(self, key: str, *owner: str) -> Scope:
        path, owner = (*self.path, key), self.owner + owner
        return Scope(path, owner, self.saving, None, self.failures, self.keeps_trying)

    @property
    def is_lost(self) -> bool:
        """Whether a node around the frame will fail, whatever comes of it."""
        return any(self.failures) and not self.keeps_trying


IN_MEMORY = Scope()


class Invoke:
    """Call a body once. The answer is an `Outcome`."""

    __slots__ = ("args", "scope", "work")

    def __init__(self, scope: Scope, work: Work, args: tuple[Any, ...]) -> None:
        self.scope = scope
        self.work = work
        self.args = args


class Sleep(NamedTuple):
    """Wait before the next attempt at some work."""

    scope: Scope
    work: Work
    seconds: float


class Gather(NamedTuple):
    """Run plans in order, `width` at once. Once one returns a `Failure`, start no more."""

    plan: Callable[[int], Plan]  # by its index, so that none is made before its turn
    size: int
    width: int


class SavePart(NamedTuple):
    """Save one frame of the run before going on. Only a durable driver is asked."""

    path: tuple[str, ...]
    graph: AnyGraph
    frame: Frame


Effect = Invoke | Sleep | Gather | SavePart
Plan = Generator[Effect, Any, Any]
