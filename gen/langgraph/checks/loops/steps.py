"""Steps: a node and one edge from it, with all that must hold for that edge to be taken."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from gen.langgraph.api import api_name
from gen.langgraph.checks.loops import changes, people
from gen.langgraph.checks.loops.changes import Change
from gen.langgraph.checks.loops.slots import (
    Slot,
    method_of,
    parts,
    slot_of,
    slots_in,
)
from gen.langgraph.checks.loops.ways import Way
from gen.langgraph.model import Body, Edge, Graph, Node, Route
from gen.langgraph.python.calls import is_argument
from gen.langgraph.python.choices import (
    any_of,
    both,
    either,
    equalities,
    leaves,
    negated,
    tests,
    truth,
)
from gen.langgraph.python.trace import MANY
from gen.langgraph.python.values import (
    FALSE,
    TRUE,
    Call,
    Choice,
    Condition,
    Const,
    Items,
    Mapping,
    Operation,
    Setting,
    Undefined,
    Unknown,
    Value,
    library_name,
)
from gen.langgraph.tools import invoked

_EXITS = ("sys.exit", "os._exit", "builtins.exit", "builtins.quit")


@dataclass(eq=False)
class Part:
    """A node's body or a router, as a loop sees it."""

    graph: Graph
    body: Body
    node: Node | None = None  # or else it is a router

    def __post_init__(self) -> None:
        self._changes: dict[Slot, list[Change]] = {}
        self._labels: dict[tuple[Value, object], Value] = {}

    def changes(self, slot: Slot) -> list[Change]:
        """With those that are lost."""
        if slot not in self._changes:
            self._changes[slot] = (
                changes.of_node(self.graph, self.node, slot)
                if self.node
                else changes.of_body(self.graph, self.body, slot)
            )
        return self._changes[slot]

    def lasting(self, slot: Slot) -> list[Change]:
        return [x for x in self.changes(slot) if not x.lost and x.way is not Way.SAME]

    @cached_property
    def waits(self) -> Condition:
        if self.node:
            return people.waits(self.graph, self.node)
        return people.body_waits(self.body)

    @cached_property
    def stops(self) -> Condition:
        """When it takes no edge at all."""
        body = self.body
        exits = [x.when for x in body.calls if library_name(x.function) in _EXITS]
        return any_of([*filter(self._matters, body.raises), *exits, body.leaves_graph])

    def _matters(self, raises: Condition) -> bool:
        """A helper may raise for want of a setting. That bounds nothing, and there are many."""
        atoms = sorted(tests(raises), key=lambda atom: atom.born)
        return (
            not atoms
            or atoms[-1] in self._guards
            or any(slot.in_state for slot in slots_in(atoms[-1]))
            or any(map(_compares_a_slot, atoms))
        )

    @cached_property
    def _guards(self) -> set[Value]:
        """The tests that decide whether it waits, or changes the state."""
        body = self.body
        owners = ((method_of(call), call.when) for call in body.calls)
        conditions = [
            self.waits,
            *(write.when for write in body.writes),
            *(route.when for route in body.routes),
            *(
                x.when
                for x in body.stores
                if getattr(x.value, "operator", "") in ("+", "-")
            ),
            *(
                when
                for x, when in owners
                if x and slot_of(x[0]) and not changes.is_looking(x[1])
            ),
        ]
        return {atom for when in conditions for atom in tests(when)}

    def takes(self, route: Route, labels: list[object]) -> Condition:
        """When the route has one of these labels, as in `lambda state: state["next"]`."""
        if isinstance(route.label, Const):
            return route.when
        if slot_of(route.label) is None:
            return both(route.when, self._agrees(route.label, labels))
        for label in labels:
            atom = Operation("==", (route.label, Const(label)), route.place)
            self._labels.setdefault((route.label, label), atom)
        atoms = [self._labels[route.label, label] for label in labels]
        return both(route.when, any_of(map(truth, atoms)))

    def _agrees(self, label: Value, labels: list[object]) -> Condition:
        """What `if goto == "a": count += 1` has found, given where the run then goes."""
        asked = [x for atom in self._guards for x in equalities(label, truth(atom))]
        others = any_of(test for x, test in asked if x.value not in labels)
        own = {x.value: test for x, test in asked if x.value in labels}
        is_one = any_of(own.values()) if own.keys() >= set(labels) else TRUE
        return both(is_one, negated(others))

    @cached_property
    def deciding(self) -> list[Value]:
        """The tests and the computed labels that say where it goes. Ask after `takes`."""
        routes = self.body.routes
        conditions = [self.stops, *(route.when for route in routes)]
        labels = [
            x.label
            for x in routes
            if not (isinstance(x.label, Const) or slot_of(x.label))
        ]
        found = [atom for when in conditions for atom in tests(when)]
        return list(dict.fromkeys([*found, *labels, *self._labels.values()]))

    @cached_property
    def is_resolved(self) -> bool:
        node, body = self.node, self.body
        if not body.followed:
            return bool(node and node.is_run_by_library)
        place = node.place if node else body.place
        return not (
            any(gap.place == place for gap in self.graph.gaps)
            or any(any(map(is_argument, x.arguments.values)) for x in body.unfollowed)
            or any(_is_unread(body, x) for term in self.deciding for x in parts(term))
            or _changes_an_object(body)
        )


def _compares_a_slot(atom: Value) -> bool:
    return getattr(atom, "operator", "") == "<" and bool(slots_in(atom))


def _is_unread(body: Body, term: Value) -> bool:
    """A decision that is left to code which may hold a cap.

    A model is not such code, and neither is a helper that only parses a model's answer.
    """
    if isinstance(term, Choice):  # it had too many cases to be compared one by one
        return any(map(_compares_a_slot, tests(term)))
    if isinstance(term, Unknown):
        return isinstance(term, Undefined) or term.name == MANY
    if not isinstance(term, Call) or invoked(term):
        return False
    given = term.arguments.values
    if any(map(is_argument, given)):
        return api_name(term.function) != "tools_condition"
    is_parser = any(isinstance(x, Call) for value in given for x in parts(value))
    return term in body.unfollowed and not is_parser


def _one_at_most(atoms: list[Value]) -> Condition:
    """That no term equals two different constants."""
    found, earlier = TRUE, dict[Value, Condition]()
    for atom in atoms:
        match atom:
            case Operation("==", (term, Const(str()))):
                before = earlier.get(term, FALSE)
                found = both(found, negated(both(before, truth(atom))))
                earlier[term] = either(before, truth(atom))
    return found


def _changes_an_object(body: Body) -> bool:
    """A global table, list or text is read as it first was, so a test of it is not seen."""
    for target, value, _, _ in body.stores:
        kinds = {type(x.value) for x in leaves(value) if isinstance(x, Const)}
        match target:
            case Operation("item", (Mapping() | Items(), _)) if kinds & {int, bool}:
                return True
            case Setting() if str in kinds:
                return True
    return any(
        isinstance(owner, (Items, Mapping))
        and owner.born < body.calls[0].born
        and name.startswith("pop")
        for owner, name in filter(None, map(method_of, body.calls))
    )


@dataclass(eq=False)
class Step:
    edge: Edge
    node: Part | None  # the start has none
    router: Part | None
    when: Condition  # the router's tests see the state after the node's writes

    @property
    def parts(self) -> list[Part]:
        return [part for part in (self.node, self.router) if part]

    @property
    def is_resolved(self) -> bool:
        return (
            self.edge.certain
            and self.edge.kind != "error"
            and all(part.is_resolved for part in self.parts)
        )

    def sent(self, slot: Slot) -> bool:
        """Whether a `Send` gives the target a value of its own for the slot."""
        return any(
            isinstance(payload, Mapping)
            and slot.in_state
            and (value := payload.entries.get(slot.path[0])) is not None
            and slot_of(value) != slot
            and slot in slots_in(value)
            for route in self.edge.routes
            for payload in leaves(route.payload or TRUE)
        )


def steps_of(graph: Graph) -> Iterator[Step]:
    nodes = {name: Part(graph, node.body, node) for name, node in graph.nodes.items()}
    routers = {router: Part(graph, router.body) for router in graph.routers}
    for edges in graph.leaving.values():
        for edge in edges:
            node = nodes.get(edge.source)
            router = routers[edge.router] if edge.router else None
            when, chooser = TRUE, router or node
            if chooser and edge.kind in ("router", "command") and chooser.body.followed:
                labels = _labels(edge)
                when = any_of(chooser.takes(route, labels) for route in edge.routes)
            when = both(when, _one_at_most(tests(when)))
            step = Step(edge, node, router, when)
            for part in step.parts:
                step.when = both(step.when, negated(part.stops))
            yield step


def _labels(edge: Edge) -> list[object]:
    if edge.router is None or edge.router.path_map is None:
        return [edge.target]
    return [edge.target] + [
        label
        for label, target in edge.router.path_map.items()
        if any(getattr(x, "value", None) == edge.target for x in leaves(target))
    ]
