"""What the drive loop asks of a driver. It yields one of these, and is sent the answer."""

# Annotations are not postponed here: a NamedTuple compiles each one that is text.
from collections.abc import Callable, Generator
from functools import partial
from typing import Any, NamedTuple

from ..machine.core import CheckSavable
from ..machine.frames import Frame
from ..machine.graph import AnyGraph, Work
from ..machine.outcome import Failure
from ..machine.records import RecordKind
from ..values.schema import Schema, Values
from .hooks import Around, Calling, Context
from .recorder import Recorder


class Saving(NamedTuple):
    """What a driver that saves its runs provides. A check raises `Refused`."""

    check_write: CheckSavable  # of a frame that is saved whole
    check_update: Callable[[Schema, Values], object]  # of a child
    # Asked of a frame before each node and each call of a body. True pauses it.
    should_stop: Callable[[Frame], bool] | None = None
    # An effect that brings `should_stop` up to date when time has passed with no save:
    # after a sleep, and before an irreversible step.
    look: Any = None
    # Gives an effect to carry out before each attempt at an irreversible step is recorded.
    before_step: Callable[["Scope"], Any] | None = None


class Scope(NamedTuple):
    """Where a frame stands in its run, and what its driver provides."""

    root: Frame
    path: tuple[str, ...] = ()  # the keys that lead from the root to the frame
    owner: tuple[str, ...] = ()  # the attributes that lead to its graph's bodies
    saving: Saving | None = None
    recorder: Recorder | None = None
    # For each `each` or `parallel` around the frame, its parts that have failed for good.
    failures: tuple[list[Frame], ...] = ()
    # Format 1 went on retrying beside such a failure, and after a final one, and so
    # must its Temporal histories.
    keeps_trying: bool = False
    parks: bool = False  # a long backoff pauses its frame, and is not slept through
    idle: bool = False  # a frame pauses where it would call a body
    at: str = ""  # the path that people know it by, up to its node's name
    around: Around | None = None
    propagate: tuple[type[BaseException], ...] = ()  # let out of an ordinary body

    def within(self, key: str, at: str, *owner: str) -> "Scope":
        """The scope of a child."""
        path, owner = (*self.path, key), self.owner + owner
        rest = self.failures, self.keeps_trying, self.parks, self.idle, at
        hooks = self.around, self.propagate
        return Scope(self.root, path, owner, self.saving, self.recorder, *rest, *hooks)

    def record(self, kind: RecordKind, node: str, **details: Any) -> None:
        """`node` is empty for an item or a branch, which `at` names."""
        assert self.recorder is not None
        if self.path:
            self.recorder.record_below(kind, self.at + node, **details)
        else:
            self.recorder.record(kind, node, **details)

    def context(self, frame: Frame, work: Work, notes: dict[str, Any]) -> Context:
        """For the frame's next attempt at the work."""
        place = self.at + (work.name if frame.trail else "") if self.path else None
        given = self.root.id, work.name, frame.attempt + 1
        if self.recorder is None:
            return Context(*given, place=place)
        return Context(*given, notes, partial(self.recorder.emit, place), place)

    def should_stop(self, frame: Frame) -> bool:
        ask = self.saving and self.saving.should_stop
        return bool(ask and ask(frame))

    @property
    def frame(self) -> Frame:
        frame = self.root
        for key in self.path:
            frame = frame.children[key]
        return frame

    @property
    def is_lost(self) -> bool:
        """Whether a node around the frame will fail, whatever comes of it."""
        return any(self.failures) and not self.keeps_trying


# What a plan returns for work that has neither succeeded nor failed yet.
PAUSED = object()


class Invoke:
    """Call a body once. The answer is an `Outcome`, or `PAUSED` if it was stopped."""

    __slots__ = ("args", "context", "scope", "work")

    def __init__(
        self, scope: Scope, work: Work, args: tuple[Any, ...], context: Context
    ) -> None:
        self.scope = scope
        self.work = work
        self.args = args
        self.context = context

    def calling(self) -> Calling:
        return Calling(self.context, self.scope.around)


class Sleep(NamedTuple):
    """Wait before the next attempt at some work."""

    seconds: float
    scope: Scope
    work: Work | None  # None: whichever in the run is due first


class Gather(NamedTuple):
    """Run plans in order, `width` at once. Once one returns a `Failure`, start no more."""

    plan: Callable[[int], "Plan"]  # by its index, so that none is made before its turn
    size: int
    width: int
    acts: bool = False  # they may hold irreversible steps


class SavePart(NamedTuple):
    """Save one frame of the run before going on. Only a durable driver is asked."""

    path: tuple[str, ...]
    graph: AnyGraph
    frame: Frame


class Chore(NamedTuple):
    """Do something to the store, which may block."""

    do: Callable[[], None]


class Staged(NamedTuple):
    """A save that is not on disk until `commit` returns. One call serves all so far."""

    commit: Callable[[], None]


Effect = Invoke | Sleep | Gather | SavePart | Chore
Plan = Generator[Effect, Any, Any]


def cut_short(plan: Plan, halted: Callable[[], bool]) -> Plan:
    """The plan and its parts, up to the first point after a halt that leaves no doubt.

    An irreversible body's attempt is saved before it is asked for, so it is called even
    then, and its outcome is saved.
    """
    answer, after_step = None, False
    while True:
        try:
            effect = plan.send(answer)
        except StopIteration as stop:
            return stop.value
        is_step = isinstance(effect, Invoke) and bool(effect.work.irreversible)
        is_outcome = after_step and isinstance(effect, SavePart)
        if halted() and not (is_step or is_outcome):
            return Failure("the run was interrupted")
        if isinstance(effect, Gather):
            effect = wrap_parts(effect, partial(cut_short, halted=halted))
        answer, after_step = (yield effect), is_step


def wrap_parts(gather: Gather, wrap: Callable[[Plan], Plan]) -> Gather:
    return gather._replace(plan=lambda index: wrap(gather.plan(index)))
