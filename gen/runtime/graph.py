"""A generated module's tables, indexed by node."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, Literal, TypeVar

from .contract import Status
from .readonly import ReadOnlyDict
from .run import N, S
from .state import Schema
from .tables import Body, Edge, Field, Irreversible, Limit

E = TypeVar("E", bound=str)
Terminal = Literal["success", "failure"]

_NONE: Mapping[Any, Any] = ReadOnlyDict()


class Work:
    """A node's or a branch's `Body`, with what is needed to judge its results."""

    def __init__(self, name: str, body: Body, schema: Schema, goto: list[str]) -> None:
        self.name, self.schema, self.goto = name, schema, goto
        self.method, self.writes = body.method, body.writes
        self.attempts, self.backoff = body.attempts, body.backoff
        self.each, self.call = body.each, body.call
        if body.call is not None and not body.call.graph.is_callable:
            # Only a stale module gets here, since the checker refuses such a call.
            child = f"`{body.call.graph.name}` waits or has an irreversible step"
            raise ImportError(f"{child}, so `{name}` cannot call it: run `gen build`")
        branches = (body.parallel or {}).items()
        self.branches = [Work(key, branch, schema, []) for key, branch in branches]
        self.simple = not (self.each or self.call or self.branches)


class Place:
    """All that the tables say of one node."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.status: Status | None = None  # None: a run passes straight through
        self.work: Work | None = None
        self.one_call: Work | None = None  # `work`, if one plain call does it
        self.rows: dict[str | None, list[Edge]] = {}  # by event, choice or None
        self.terminal: Terminal | None = None
        self.limit: Limit | None = None
        self.gate: str | None = None  # the field that `approve` sets
        self.irreversible: Irreversible | None = None
        self.resets_limits: list[tuple[str, Limit]] = []
        self.resets_steps: list[tuple[str, Irreversible]] = []
        self.plain = True  # to enter it is only to stand there


class Graph(Generic[S, N, E]):
    """One graph, as the core and the drivers read it."""

    def __init__(
        self,
        *,
        name: str,
        state: type[S],
        start: str,
        transitions: Mapping[Edge, str],
        fields: Mapping[str, Field] = _NONE,
        copy: Callable[[S, Any], None] = lambda old, new: None,
        terminals: Mapping[Any, Terminal] = _NONE,
        bodies: Mapping[Any, Body] = _NONE,
        event_writes: Mapping[Edge, tuple[str, ...]] = _NONE,
        on_error: Mapping[Any, str] = _NONE,
        limits: Mapping[Any, Limit] = _NONE,
        gates: Mapping[Any, str] = _NONE,
        irreversible: Mapping[Any, Irreversible] = _NONE,
        error_field: str | None = None,
    ) -> None:
        self.name, self.start, self.error_field = name, start, error_field
        self.transitions, self.on_error = transitions, on_error
        self.event_writes, self.limits = event_writes, limits
        self.schema = Schema(state, fields, copy)

        names = dict.fromkeys([*(edge[0] for edge in transitions), *terminals])
        self.places = places = {node: Place(node) for node in names}
        for edge in transitions:
            places[edge[0]].rows.setdefault(edge[1], []).append(edge)
        for node, limit in limits.items():
            for other in limit.reset:
                places[other].resets_limits.append((node, limit))
        for node, step in irreversible.items():
            for other in step.reset:
                places[other].resets_steps.append((node, step))

        self.events: set[str] = set()
        for node, place in places.items():
            place.terminal, place.limit = terminals.get(node), limits.get(node)
            place.gate, place.irreversible = gates.get(node), irreversible.get(node)
            triggers = [trigger for trigger in place.rows if trigger is not None]
            if node in bodies:
                place.status = "ready"
                place.work = work = Work(node, bodies[node], self.schema, triggers)
                if work.simple and work.attempts == 1 and not place.irreversible:
                    place.one_call = work
            elif triggers:
                place.status = "waiting"
                self.events.update(triggers)
            resets = place.resets_limits or place.resets_steps
            special = place.limit or place.gate or place.terminal == "failure"
            place.plain = place.status is not None and not (resets or special)

        self.plain: dict[str, Status] = {
            k: p.status for k, p in places.items() if p.plain and p.status
        }
        self.irreversible_work = [places[node].work for node in irreversible]
        self.is_callable: bool = not (self.events or irreversible)
        self.gate_nodes = {field: node for node, field in gates.items()}
        self.max_fields = [x.max for x in limits.values() if isinstance(x.max, str)]
        owned = [*self.gate_nodes, error_field]
        owned += [limit.counter for limit in limits.values()]
        owned += [step.guard for step in irreversible.values()]
        self.owned = [field for field in owned if field is not None]

    def bodies(self) -> Iterator[tuple[tuple[str, ...], Work]]:
        """Every body, in called graphs too, with the attributes that lead to its owner."""
        for place in self.places.values():
            if place.work is None:
                continue
            for work in place.work.branches or [place.work]:
                if work.call is None:
                    yield (), work
                else:
                    for path, inner in work.call.graph.bodies():
                        yield (work.method, *path), inner


AnyGraph = Graph[Any, Any, Any]
