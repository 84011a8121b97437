"""One node of a graph: its exit, its work and its safeguards.

`Exit` and `Work` are unions. Code that treats their kinds differently uses `match` and
ends with `assert_never`, so that mypy lists every place a new kind must be handled.
"""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Literal, NamedTuple, Self, assert_never

from gen.diagnostics.findings import Ref, Span
from gen.model.datatypes import UNKNOWN, Import, Type
from gen.names import identifier

EVENT = "event"  # in an expression, unless a field has this name
APPROVE = "approve"  # the one event that opens a gate; the runtime has its own copy


@dataclass(frozen=True)
class WrittenNumber:
    """In a tree, a number whose neighbour may or may not be a `Decimal`."""

    digits: str


class PartTypes(dict[ast.expr, Type]):
    """The type of each part of a tree. One that was added after the check is not known."""

    __hash__ = object.__hash__  # type: ignore[assignment]

    def __missing__(self, part: ast.expr) -> Type:
        return UNKNOWN


class Expression(NamedTuple):
    text: str
    span: Span
    tree: ast.expr  # checked: each name in it is a field, `len`, `item` or `event`
    type: Type
    dynamic: bool  # it touches a value whose type is not known
    # Its type under `datatypes.opaque`, if that applies.
    opaque_type: Type | None = None
    # The items of a written list or dict, each with its key if that is written text.
    parts: tuple[tuple[str | None, "Expression"], ...] = ()
    types: PartTypes = PartTypes()

    @property
    def reads(self) -> frozenset[str]:
        """The names in it, other than a function's."""
        called = {x.func for x in ast.walk(self.tree) if isinstance(x, ast.Call)}
        names = (x for x in ast.walk(self.tree) if x not in called)
        return frozenset(x.id for x in names if isinstance(x, ast.Name))


class Assignment(NamedTuple):
    """One entry of `set`, `on_enter` or `on_exit`."""

    field: Ref
    value: Expression
    can_raise: bool = False  # or can give a value that the field refuses


Assignments = tuple[Assignment, ...]


class Row(NamedTuple):
    """One entry of `next`, `goto` or `on`."""

    to: Ref  # never a group: a move to one goes to its start
    span: Span
    event: str | None = None
    when: Expression | None = None
    writes: tuple[Ref, ...] = ()
    sets: Assignments = ()
    stays: bool = False  # it has no `to` in the spec, and here `to` is its own node
    group: str | None = None  # the group whose `on` it comes from
    via: str | None = None  # in a `goto`, the group that the spec names for `to`

    @property
    def choice(self) -> str:
        """In a `goto`, the name that the body's `Command` gives: the one in the spec."""
        return self.via or self.to.name


class Duration(float):
    """Seconds, with the spec's own spelling of them."""

    text: str

    def __new__(cls, seconds: float, text: str = "") -> Self:
        duration = super().__new__(cls, seconds)
        duration.text = text
        return duration


class Timer(NamedTuple):
    """An `after`. It has `delays` or a `field`."""

    span: Span
    to: Ref
    delays: tuple[Duration, ...] = ()  # the nth serves the nth entry
    field: Ref | None = None  # a `timedelta`, or with `until` a `datetime`
    until: bool = False
    sets: Assignments = ()


class Catch(NamedTuple):
    """One class of exception in an `on_error`, and where it leads."""

    error: Import
    to: Ref


@dataclass(frozen=True, eq=False)
class Next:
    """Take the first row whose condition holds."""

    rows: tuple[Row, ...]

    @property
    def conditional(self) -> bool:
        return any(row.when for row in self.rows)


@dataclass(frozen=True, eq=False)
class Goto:
    """Take the row that the body chooses."""

    rows: tuple[Row, ...]


@dataclass(frozen=True, eq=False)
class OnEvent:
    """Wait. The rows include the inherited ones, and a node with a timer may have none."""

    rows: tuple[Row, ...]


@dataclass(frozen=True, eq=False)
class Terminal:
    """End the run."""

    outcome: Literal["success", "failure"]


@dataclass(frozen=True, eq=False)
class InvalidExit:
    """The reader refused the exit. The rows that it could read are still checked."""

    rows: tuple[Row, ...] = ()


Exit = Next | Goto | OnEvent | Terminal | InvalidExit


class Retry(NamedTuple):
    attempts: int = 1
    backoff: float = 0
    max_backoff: float | None = None
    jitter: bool = False
    only: tuple[Import, ...] = ()
    never: tuple[Import, ...] = ()


@dataclass(frozen=True, eq=False)
class _Task:
    name: str  # of its node, or of its branch
    span: Span
    doc: str
    writes: tuple[Ref, ...]
    retry: Retry
    timeout: Duration | None = field(default=None, kw_only=True)

    @property
    def member(self) -> str:
        """Its name on the user's `Nodes` object."""
        return identifier(self.name)


class Body(_Task):
    """Call one of the user's functions."""


@dataclass(frozen=True, eq=False)
class Call(_Task):
    """Run another graph."""

    graph: Ref
    input: tuple[tuple[Ref, Expression], ...]  # child field, expression
    output: tuple[tuple[Ref, Ref], ...]  # parent field, child field


Task = Body | Call


class Each(NamedTuple):
    """Do one task for every item of a list field."""

    field: Ref
    item_type: Type
    concurrency: int
    task: Task


class Parallel(NamedTuple):
    """Do several tasks at once."""

    branches: tuple[Task, ...]
    retry: Retry  # the node's, which a branch takes unless it has its own


Work = Body | Call | Each | Parallel


class Limit(NamedTuple):
    span: Span
    max: int | Ref
    otherwise: Ref
    counter: Ref | None
    reset: tuple[Ref, ...]


class Gate(NamedTuple):
    field: Ref
    covers: tuple[Ref, ...] | None  # None: every field that is not owned


class Irreversible(NamedTuple):
    span: Span
    guard: Ref | None
    approval: tuple[Ref, ...]
    idempotent: bool
    reset: tuple[Ref, ...]
    key: Expression | None = None
    # By field of `approval`: it is needed only if this holds, or raises.
    needed_when: Mapping[str, Expression] = MappingProxyType({})


class Group(NamedTuple):
    """What is left of a group once its `on` has gone to the waiting nodes in it."""

    name: str
    span: Span
    doc: str = ""
    groups: tuple[str, ...] = ()  # those around it, outermost first
    start: str | None = None  # the node that a move to it goes to
    timer: Timer | None = None
    on_enter: Assignments = ()
    on_exit: Assignments = ()
    on_error: Ref | None = None
    catches: tuple[Catch, ...] = ()
    inherited: tuple[str, ...] = ()  # the events that it hands down, its own or not
    was: tuple[Ref, ...] = ()


@dataclass(frozen=True, eq=False)
class Node:
    name: str
    span: Span
    doc: str
    exit: Exit
    work: Work | None
    # The node's own. `analysis.successors` applies inherited ones.
    on_error: Ref | None
    limit: Limit | None
    gate: Gate | None
    irreversible: Irreversible | None
    catches: tuple[Catch, ...] = ()  # with these, `on_error` is their `else`
    groups: tuple[str, ...] = ()  # those around it, outermost first
    timer: Timer | None = None
    on_enter: Assignments = ()
    on_exit: Assignments = ()
    was: tuple[Ref, ...] = ()  # its earlier names, oldest first

    @property
    def has_body(self) -> bool:
        """Whether it has work of any kind."""
        return self.work is not None

    @property
    def waits(self) -> bool:
        return isinstance(self.exit, OnEvent)

    @property
    def rests(self) -> bool:
        """Whether a run can stand here. It only passes through any other node."""
        return self.has_body or self.waits

    @property
    def terminal(self) -> str | None:
        return self.exit.outcome if isinstance(self.exit, Terminal) else None

    @property
    def rows(self) -> tuple[Row, ...]:
        return () if isinstance(self.exit, Terminal) else self.exit.rows

    @property
    def tasks(self) -> tuple[Task, ...]:
        """The bodies and calls that make up its work."""
        match self.work:
            case None:
                return ()
            case Body() | Call():
                return (self.work,)
            case Each(task=task):
                return (task,)
            case Parallel(branches):
                return branches
            case _:
                assert_never(self.work)

    @property
    def calls(self) -> list[Call]:
        return [task for task in self.tasks if isinstance(task, Call)]

    @property
    def work_writes(self) -> list[Ref]:
        """The fields that its bodies or called graphs may write."""
        return [ref for task in self.tasks for ref in task.writes]

    @property
    def all_writes(self) -> list[Ref]:
        """The fields that its work or its events may write."""
        return self.work_writes + [ref for row in self.rows for ref in row.writes]


Level = Node | Group  # either can have a timer, assignments and an `on_error`
