"""What the calls on a builder add: names, plain edges and path maps. No body is read here."""

from collections.abc import Iterator
from typing import NamedTuple

from gen.langgraph.model import END, START, Edge, Gap, Hidden, Join
from gen.langgraph.python.choices import (
    any_of,
    both,
    cases,
    choose,
    either,
    given,
    implies,
    leaves,
    mapped,
    negated,
    present,
)
from gen.langgraph.python.effort import meter
from gen.langgraph.python.files import Place
from gen.langgraph.python.values import (
    ABSENT,
    FALSE,
    NONE,
    TRUE,
    Choice,
    Condition,
    Const,
    Function,
    Items,
    Mapping,
    Partial,
    Unknown,
    Value,
    is_none,
    text_of,
    unbound,
)
from gen.langgraph.reading.builders import Builder, Step
from gen.langgraph.reading.runnables import node_name, unwrapped

Fact = tuple[object, ...]  # one thing that the graph has, such as ("edge", "a", "b")


class AddedNode(NamedTuple):
    function: Value
    options: dict[str, Value]
    place: Place


class AddedRouter(NamedTuple):
    source: str
    function: Value
    path_map: dict[object, Value] | None
    place: Place


class Wiring:
    """Holds all that any way of building the graph adds."""

    def __init__(self, builder: Builder) -> None:
        self.nodes: dict[str, AddedNode] = {}
        self.routers: dict[Fact, AddedRouter] = {}
        self.edges: dict[tuple[Fact, Place], Edge] = {}
        self.joins: list[Join] = []
        self.defaults: dict[str, Value] = {}  # for each node's options
        self.gaps = builder.gaps[:]
        self._builder = builder
        self._finished = TRUE
        self._facts: dict[Fact, tuple[Condition, Place]] = {}

    def begin(self) -> None:
        """Paths that raise, or that never compile the graph, do not count."""
        builder = self._builder
        if builder.compiled:
            kept = any_of(each.step.when for each in builder.compiled)
        else:
            kept = negated(any_of(builder.raises))
        kept = both(builder.when, kept)
        self._finished = builder.when if kept is FALSE else kept

    def finish(self) -> None:
        for fact, (_, place) in self._facts.items():
            if not self.is_certain(fact):
                self._gap(
                    "only some ways of building the graph run this line",
                    place,
                    "nothing",
                )
        for key, edge in self.edges.items():
            self.edges[key] = edge._replace(certain=self.is_certain(key[0]))

    @property
    def shape(self) -> set[Fact]:
        """What it names, to compare two builds."""
        found = {fact for fact in self._facts if fact[0] != "router"}
        for source, _, path_map, _ in self.routers.values():
            targets = (x for value in (path_map or {}).values() for x in leaves(value))
            found |= {
                ("router", source, name) for name in (None, *map(text_of, targets))
            }
        return found

    @property
    def code(self) -> tuple[object, ...]:
        """The source of each body, or else what kind of thing it is."""
        functions = [x.function for x in self.nodes.values()]
        functions += [x.function for x in self.routers.values()]
        return tuple(getattr(x, "node", type(x)) for x in map(unbound, functions))

    def is_certain(self, fact: Fact) -> bool:
        return implies(self._finished, self._facts[fact][0])

    def _note(self, fact: Fact, when: Condition, place: Place) -> None:
        before, first = self._facts.get(fact, (FALSE, place))
        self._facts[fact] = either(before, when), first

    def _gap(self, why: str, place: Place, hides: Hidden) -> None:
        self.gaps.append(Gap(why, place, hides))

    def read(self, step: Step) -> None:
        def argument(position: int, *names: str) -> Value:
            return step.arguments.get(position, *names) or NONE

        first = argument(0, "key", "node", "nodes", "source", "start_key", "path")
        if step.arguments.unread and first is NONE:
            self._gap("its arguments could not be read", step.place, "nodes")
            return
        match step.method:
            case "add_node":
                self._node(first, argument(1, "action"), step)
            case "add_sequence":
                self._sequence(first, step)
            case "add_edge":
                self._edge(first, argument(1, "end_key"), step)
            case "set_entry_point":
                self._edge(Const(START), first, step)
            case "set_finish_point":
                self._edge(first, Const(END), step)
            case "add_conditional_edges":
                source = argument(0, "source", "start_key")
                self._router(source, argument(1, "path"), argument(2, "path_map"), step)
            case "set_conditional_entry_point":
                self._router(Const(START), first, argument(1, "path_map"), step)
            case "set_node_defaults":
                self.defaults |= step.arguments.named

    def _names(
        self, value: Value, step: Step, hides: Hidden = "edges"
    ) -> Iterator[tuple[str, Step]]:
        """Each name that it can be or list, with the step on just the paths for that."""
        for leaf, when in cases(value, step.when):
            meter.spend()
            if isinstance(leaf, Items):
                for item, there, _ in leaf.entries:
                    yield from self._names(
                        item, step._replace(when=both(when, there)), hides
                    )
            elif (name := text_of(leaf)) is not None:
                yield name, step._replace(when=when)
            else:
                self._gap("a node's name could not be worked out", step.place, hides)

    def _node(self, first: Value, action: Value, step: Step) -> Value:
        """Gives its name."""
        if is_none(action) and step.arguments.unread:
            action = Unknown("action")
        # LangGraph ignores the second argument, if the first is not a name.
        if is_none(action) or isinstance(first, Function):
            action, first = first, mapped(first, lambda x: Const(node_name(x)))
        for name, (_, arguments, place, when) in self._names(first, step, "nodes"):
            function = mapped(given(action, when), unwrapped)
            if earlier := self.nodes.get(name):
                function = choose(
                    self._facts["node", name][0], earlier.function, function
                )
            options = {x: given(value, when) for x, value in arguments.named.items()}
            added = earlier or AddedNode(function, options, place)
            self.nodes[name] = added._replace(function=function)
            self._note(("node", name), when, place)
        return first

    def _sequence(self, value: Value, step: Step) -> None:
        for parts, when in cases(value, step.when):
            if not isinstance(parts, Items) or any(x.loop for x in parts.entries):
                self._gap("the sequence could not be read", step.place, "nodes")
                continue
            last = ABSENT  # the name of the node before, on each path
            for part, there, _ in parts.entries:
                pair = (
                    [x.value for x in part.entries]
                    if isinstance(part, Items)
                    else [part]
                )
                first, action, *_ = *pair, NONE, NONE
                here = both(when, there)
                name = self._node(first, action, step._replace(when=here))
                self._edge(last, name, step._replace(when=both(here, present(last))))
                last = choose(there, name, last)

    def _edge(self, source: Value, target: Value, step: Step) -> None:
        place = step.place
        for name, to in self._names(target, step):
            for leaf, when in cases(source, to.when):
                sources = list(self._names(leaf, to._replace(when=when)))
                if is_join := len(sources) > 1:
                    self.joins.append(Join(tuple(x for x, _ in sources), name, place))
                for start, each in sources:
                    fact = "edge", start, name
                    self.edges[fact, place] = Edge(
                        start, name, "join" if is_join else "plain", place
                    )
                    self._note(fact, each.when, place)

    def _router(self, source: Value, path: Value, table: Value, step: Step) -> None:
        if "then" in step.arguments.named:
            self._gap("the edges that `then` adds were not read", step.place, "edges")
        if table is NONE and step.arguments.unread:
            table = Unknown("path_map")
        for name, each in self._names(source, step):
            for function, then in cases(path, each.when):
                for leaf, when in cases(table, then):
                    path_map = self._path_map(leaf, when, step.place)
                    targets = {x: text_of(y) or y for x, y in (path_map or {}).items()}
                    fact = "router", name, _identity(function), *targets.items()
                    added = AddedRouter(name, unwrapped(function), path_map, step.place)
                    self.routers.setdefault(fact, added)
                    self._note(fact, when, step.place)

    def _path_map(
        self, table: Value, when: Condition, place: Place
    ) -> dict[object, Value] | None:
        """A target that could not be read has an opaque key."""
        found: dict[object, Value] = {}
        unread = [table]
        if isinstance(table, Const):
            return None
        if isinstance(table, Mapping):
            found |= {x: given(y, when) for x, y in table.entries.items()}
            unread = [entry.value for entry in table.rest]
        elif isinstance(table, Items):
            unread = []
            for item, there, _ in table.entries:
                for target, then in cases(item, there):
                    if isinstance(target, Const):
                        before = found.get(target.value, ABSENT)
                        found[target.value] = given(choose(then, target, before), when)
                    else:
                        unread.append(target)
        found = {x: y for x, y in found.items() if y is not ABSENT}
        if any(isinstance(given(x, self._finished), Choice) for x in found.values()):
            self._gap(
                "its path map depends on how the graph is built", place, "nothing"
            )
        return found | {x: Unknown("a target") for x in unread} or None


def _identity(function: Value) -> object:
    """Each mention of a method makes a new value."""
    if isinstance(function, Partial) and function.is_method:
        return function.function, *function.arguments.positional
    return function
