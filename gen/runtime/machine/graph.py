"""A generated module's tables, indexed by node."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from ..contract import Status
from ..readonly import ReadOnlyDict
from ..values.record_kind import Record
from ..values.schema import Field, Schema
from .tables import (
    After,
    Assign,
    Body,
    Edge,
    Gate,
    Irreversible,
    Limit,
    Migration,
    Rule,
)

S = TypeVar("S")
N = TypeVar("N", bound=str)
E = TypeVar("E", bound=str)
Terminal = Literal["success", "failure"]

_GRAPH_ATTRIBUTE = "gen graph"  # with a space, so that it is no field's name
_NONE: Mapping[Any, Any] = ReadOnlyDict()

# Each shortcut lists the needs that it can serve, and takes a node only if it has no
# other. So a new attribute of `CompiledNode` or of `Body` turns them all off for the
# nodes that use it, until it is listed here.
_ANY_NODE = {"name", "status", "rows", "event_writes", "success", "groups", "routes"}
_ONE_BODY = {"work", "method", "writes"}
_AT_ENTRY = {"limit", "resets_limits", "resets_steps", "failure"}
_IN_WORK = {"each", "call", "parallel", "irreversible", "timeout", "attempts"}
_IN_WORK |= {"backoff", "max_backoff", "jitter", "only", "never"}
_ENTERED_IDLY = _ANY_NODE | _ONE_BODY | _IN_WORK | {"sets", "event_values", "rules"}
_LEFT_IDLY = _ANY_NODE | _AT_ENTRY
_ENDS_IDLY = _ANY_NODE | _ONE_BODY | _AT_ENTRY | {"levels"}
_DONE_BY_ONE_CALL = _ENDS_IDLY | {"sets", "rules", "irreversible"}


class Work:
    """A node's or a branch's `Body`, with what is needed to judge its results."""

    def __init__(self, name: str, body: Body, schema: Schema) -> None:
        self.name, self.schema = name, schema
        self.method, self.writes = body.method, body.writes
        self.attempts, self.backoff = body.attempts, body.backoff
        self.max_backoff, self.jitter = body.max_backoff, body.jitter
        self.only, self.never, self.timeout = body.only, body.never, body.timeout
        self.each, self.call = body.each, body.call
        branches = (body.parallel or {}).items()
        self.branches = [Work(key, branch, schema) for key, branch in branches]
        self.fans_out = bool(self.each or self.branches)
        self.goto: list[str] = []
        self.irreversible: Irreversible | None = None
        self.callees = [x.call.graph for x in self.branches or [self] if x.call]
        self.calls_whole = any(graph.is_saved_whole for graph in self.callees)
        self.acts = any(graph.acts for graph in self.callees)  # irreversibly
        if self.call is not None and self.acts and self.attempts > 1:
            # Only a stale module gets here, since the checker refuses such a call.
            child = f"`{self.call.graph.name}` has an irreversible step"
            raise ImportError(f"{child}, so `{name}` cannot retry it: run `gen build`")


class Level(NamedTuple):
    """A node or a group that does something when a run enters it or leaves it."""

    name: str
    on_enter: Assign | None
    on_exit: Assign | None
    timer: After | None


@dataclass(slots=True, eq=False, repr=False)
class CompiledNode:
    """All that the tables say of one node, but for where its edges lead."""

    name: str
    status: Status | None = None  # None: a run passes straight through
    work: Work | None = None
    # By event, by `goto` choice, or under None for `next`.
    rows: dict[str | None, list[Edge]] = field(default_factory=dict)
    event_writes: dict[Edge, tuple[str, ...]] = field(default_factory=dict)
    event_values: dict[str, Record] = field(default_factory=dict)
    sets: dict[Edge, Assign] = field(default_factory=dict)
    # Those to test after each row's event, or under None after the node's work.
    rules: dict[Edge | None, dict[str, Rule]] = field(default_factory=dict)
    routes: tuple[tuple[str, str], ...] = ()  # a class of exception, and its target
    groups: tuple[str, ...] = ()  # outermost first
    levels: tuple[Level, ...] = ()  # likewise, ending with the node's own
    counts_rounds: bool = False  # each entry gives the graphs that it calls new keys
    terminal: Terminal | None = None
    limit: Limit | None = None
    gate: str | None = None  # the field that `approve` sets
    irreversible: Irreversible | None = None
    is_conditional: bool = False  # it is a step with an approval that has a `when`
    resets_limits: tuple[tuple[str, Limit], ...] = ()
    resets_steps: tuple[tuple[str, Irreversible], ...] = ()

    # The shortcuts that it allows.
    entered_idly: bool = False  # to enter it is only to stand there
    left_idly: bool = False  # an event with no values only moves the run
    one_call: Work | None = None  # `work`, if one plain call does it
    ends_idly: bool = False  # after that call, it only writes and takes its exit
    shortcut: Callable[..., None] | None = None  # for `one_call`, once it is needed

    def choose_rules(self, rules: Mapping[str, Rule]) -> None:
        writes: dict[Edge | None, Iterable[str]] = {}
        writes.update(self.event_writes.items())
        if (work := self.work) is not None:
            writes[None] = [x for part in work.branches or [work] for x in part.writes]
        for source, names in writes.items():
            written = set(names)
            if found := {
                k: x for k, x in rules.items() if written.intersection(x.reads)
            }:
                self.rules[source] = found

    def choose_shortcuts(self, body: Body) -> None:
        needs = {name for name in self.__dataclass_fields__ if getattr(self, name)}
        needs |= {k for k, v in body._asdict().items() if v != Body._field_defaults[k]}
        if self.terminal is not None:
            needs ^= {"terminal", self.terminal}
        self.entered_idly = self.status is not None and needs <= _ENTERED_IDLY
        self.left_idly = needs <= _LEFT_IDLY
        self.one_call = self.work if needs <= _DONE_BY_ONE_CALL else None
        self.ends_idly = needs <= _ENDS_IDLY


class Graph(Generic[S, N, E]):
    """One graph, as the core and the drivers read it."""

    def __init__(
        self,
        *,
        name: str,
        state: type[S],
        start: str,
        transitions: Mapping[Edge, str | None],  # None: the run stays
        version: int = 1,
        fields: Mapping[str, Field] = _NONE,
        copy: object = None,  # given by a module that an older gen built
        terminals: Mapping[Any, Terminal] = _NONE,
        bodies: Mapping[Any, Body] = _NONE,
        event_writes: Mapping[Edge, tuple[str, ...]] = _NONE,
        conditions: Mapping[Any, str] = _NONE,
        on_error: Mapping[Any, str] = _NONE,
        limits: Mapping[Any, Limit] = _NONE,
        gates: Mapping[Any, Gate | str] = _NONE,
        irreversible: Mapping[Any, Irreversible] = _NONE,
        error_field: str | None = None,
        error_routes: Mapping[Any, tuple[tuple[str, str], ...]] = _NONE,
        event_values: Mapping[Any, Any] = _NONE,
        groups: Mapping[Any, tuple[str, ...]] = _NONE,
        timers: Mapping[Any, After] = _NONE,
        sets: Mapping[Edge, Assign] = _NONE,
        on_enter: Mapping[Any, Assign] = _NONE,
        on_exit: Mapping[Any, Assign] = _NONE,
        assigned: tuple[str, ...] = (),
        rules: Mapping[str, Rule] = _NONE,
        on_cancel: str | None = None,
        was_nodes: Mapping[str, str] = _NONE,  # and groups. Of two, the older is first
        was_fields: Mapping[str, str] = _NONE,
        migrations: Mapping[int, Migration] = _NONE,
    ) -> None:
        self.name, self.version, self.start = name, version, start
        self.was_nodes, self.was_fields = was_nodes, was_fields
        self.on_cancel, self.migrations = on_cancel, migrations
        self.transitions, self.on_error, self.limits = transitions, on_error, limits
        self.conditions, self.error_field, self.rules = conditions, error_field, rules
        self.schema, self.assigned = Schema(state, fields), assigned
        setattr(state, _GRAPH_ATTRIBUTE, self)

        around = {group for names in groups.values() for group in names}
        timed = [name for name in timers if name not in around]
        names = dict.fromkeys(
            [*(edge[0] for edge in transitions), *terminals, *timed, *groups]
        )
        self.nodes = nodes = {each: CompiledNode(each) for each in names}
        for edge in transitions:
            nodes[edge[0]].rows.setdefault(edge[1], []).append(edge)
        for edge, writes in event_writes.items():
            nodes[edge[0]].event_writes[edge] = writes
        for edge, assign in sets.items():
            nodes[edge[0]].sets[edge] = assign
        levels = {
            key: Level(key, on_enter.get(key), on_exit.get(key), timers.get(key))
            for key in (*on_enter, *on_exit, *timers)
        }
        for limited, limit in limits.items():
            for other in limit.reset:
                nodes[other].resets_limits += ((limited, limit),)
        for guarded, step in irreversible.items():
            nodes[guarded].is_conditional = bool(step.needed_when)
            for other in step.reset:
                nodes[other].resets_steps += ((guarded, step),)

        # A module that an older gen built names only each gate's field.
        rows = {k: Gate(x, ()) if isinstance(x, str) else x for k, x in gates.items()}
        self.gate_nodes = {gate.field: key for key, gate in rows.items()}
        self.guard_nodes = {step.guard: key for key, step in irreversible.items()}
        counters = (limit.counter for limit in limits.values())
        owned = [*self.gate_nodes, error_field, *counters, *self.guard_nodes]
        self.owned = [each for each in owned if each is not None]
        unowned = tuple(each for each in fields if each not in self.owned)
        self.covers = {
            gate.field: unowned if gate.covers is None else gate.covers
            for gate in rows.values()
        }

        self.events: set[str] = set()
        self.callees: dict[str, AnyGraph] = {}
        for key, node in nodes.items():
            node.terminal, node.limit = terminals.get(key), limits.get(key)
            node.gate = rows[key].field if key in rows else None
            node.irreversible = irreversible.get(key)
            node.groups, node.routes = groups.get(key, ()), error_routes.get(key, ())
            node.levels = tuple(levels[x] for x in (*node.groups, key) if x in levels)
            triggers = [trigger for trigger in node.rows if trigger is not None]
            if key in bodies:
                node.status = "ready"
                node.work = work = Work(key, bodies[key], self.schema)
                work.goto, work.irreversible = triggers, node.irreversible
                work.acts = work.acts or key in irreversible
                node.counts_rounds = work.calls_whole
                self.callees |= {graph.name: graph for graph in work.callees}
            elif None not in node.rows and node.terminal is None:
                node.status = "waiting"
                self.events.update(triggers)
                typed = event_values.keys() & triggers
                node.event_values = {event: event_values[event] for event in typed}
            if rules:
                node.choose_rules(rules)
            node.choose_shortcuts(bodies.get(key, _NO_BODY))

        # Each of these is true of the graph if it is true of one that it calls.
        self.has_levels, callees = bool(levels), self.callees.values()
        self.acts: bool = bool(irreversible) or any(x.acts for x in callees)
        self.has_timers: bool = bool(timers) or any(x.has_timers for x in callees)
        self.calls_whole: bool = any(x.is_saved_whole for x in callees)
        self.events.update(*(x.events for x in callees))
        # When it is called, its state cannot be worked out again from its bodies' writes.
        self.is_saved_whole: bool = self.calls_whole or bool(
            self.events or irreversible or levels or sets
        )

        idle = {key: node.status for key, node in nodes.items() if node.entered_idly}
        self.idle_entries = idle  # the status that each leaves a run in
        # From each node, the targets that `step` can reach by its shortcut.
        self.idle_moves: dict[str, Mapping[Any, Any]] = {
            key: idle if node.left_idly else {} for key, node in nodes.items()
        }
        # The sync and the async bodies that last passed their test, which a loop of
        # calls then pays for once.
        self.checked_bodies: list[Callable[[], object] | None] = [None, None]
        self.max_fields = [x.max for x in limits.values() if isinstance(x.max, str)]

    @cached_property
    def works(self) -> dict[str, Work]:
        """Each of its own bodies and calls, by the attribute of `nodes` that serves it."""
        whole = (node.work for node in self.nodes.values() if node.work)
        return {x.method: x for work in whole for x in work.branches or [work]}

    @cached_property
    def family(self) -> dict[str, AnyGraph]:
        """This graph, and each that it calls at any depth, by name."""
        below = (graph.family.items() for graph in self.callees.values())
        return {name: graph for pairs in below for name, graph in pairs} | {
            self.name: self
        }

    @cached_property
    def called_versions(self) -> dict[str, int]:
        """The version of each graph that it calls at any depth, unless that is 1."""
        called = (graph for graph in self.family.values() if graph is not self)
        return {graph.name: graph.version for graph in called if graph.version > 1}

    @cached_property
    def error_classes(self) -> set[str]:
        """Every class of exception that it names, in called graphs too."""
        names = {name for node in self.nodes.values() for name, _ in node.routes}
        for work in self.works.values():
            names.update(work.only, work.never)
        return names.union(*(graph.error_classes for graph in self.callees.values()))


AnyGraph = Graph[Any, Any, Any]
_NO_BODY = Body()


def graph_of(state: Any) -> AnyGraph:
    """A run holds no graph, so that it can be pickled. Its state's class does."""
    graph: AnyGraph = getattr(type(state), _GRAPH_ATTRIBUTE)
    return graph
