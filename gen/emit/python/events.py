"""The types of a graph's events: their names, and the values that each may carry."""

from typing import NamedTuple

from gen.analysis.facts import Facts
from gen.emit.python.bodies import update_key
from gen.emit.python.quoting import bracketed, docstring, string
from gen.emit.python.scope import Scope
from gen.emit.python.types import Attribute, Dataclass, Types
from gen.model.graph import Field, Graph


class Declared(NamedTuple):
    """The two classes of an event that the graph declares."""

    given: Dataclass  # a TypedDict, for whoever sends it
    checked: Dataclass  # for the conditions and assignments that read it


class Overload(NamedTuple):
    """The annotations of one signature of `step` and `send`."""

    event: str
    values: str


def _receivers(facts: Facts) -> dict[str, list[Graph]]:
    """Each event, with the graphs that have a row for it: this one, and those it calls."""
    found: dict[str, list[Graph]] = {}
    for graph in facts.graphs.values():
        rows = (row for node in graph.nodes.values() for row in node.rows)
        for event in dict.fromkeys(row.event for row in rows):
            if event is not None:
                found.setdefault(event, []).append(graph)
    return found


def typed_events(facts: Facts) -> dict[str, list[Graph]]:
    """Those that are declared wherever they have a row. Any other may carry anything."""
    return {
        event: graphs
        for event, graphs in _receivers(facts).items()
        if all(event in graph.events for graph in graphs)
    }


class Events:
    def __init__(self, facts: Facts, types: Types) -> None:
        self.graph, self.types, self.scope = facts.graph, types, types.scope
        self._all, self._typed = _receivers(facts), typed_events(facts)
        self._scopes = {self.graph.name: self.scope}

    def aliases(self) -> list[str]:
        """`Event`, and where some events are typed, the types of the rest."""
        scope = self.scope
        if not self._all:
            return [f"Event = {scope['Never']}"]
        lines = [self._literal("Event", list(self._all))]
        if self._typed:
            if plain := [event for event in self._all if event not in self._typed]:
                lines.append(self._literal("_Undeclared", plain))
            name = scope.own("AnyEvent")
            lines += [
                "#: An event that is known only at run time, when its values are checked.",
                f"{name} = {scope['NewType']}({string(name)}, {scope['str']})",
            ]
        return lines

    def _literal(self, name: str, events: list[str]) -> str:
        return bracketed(f"{name} = {self.scope['Literal']}[", map(string, events), "]")

    def declared(self) -> list[Declared]:
        written: dict[str | None, dict[str, None]] = {}
        for node in self.graph.nodes.values():
            for row in node.rows:
                names = dict.fromkeys(ref.name for ref in row.writes)
                written.setdefault(row.event, {}).update(names)
        found = []
        for event, values in self.graph.events.items():
            classes = self.scope.events[event]
            keys = [self._key(value) for value in values.values()]
            keys += [
                Attribute(self._optional_key(name, update_key(self.types, name)), "")
                for name in written.get(event, ())
                if name not in values
            ]
            checked = self.types.dataclass(classes.checked, values)
            undocumented = [each._replace(doc="") for each in checked.attributes]
            checked = checked._replace(attributes=undocumented)
            found.append(Declared(Dataclass(classes.given, keys), checked))
        return found

    def _key(self, value: Field) -> Attribute:
        annotation, doc = self.types.given(value.type), docstring(value.doc, 4)
        if value.default is None:
            return Attribute(f"{value.name}: {annotation}", doc)
        return Attribute(self._optional_key(value.name, annotation), doc)

    def _optional_key(self, name: str, annotation: str) -> str:
        return f"{name}: {self.scope['NotRequired']}[{annotation}]"

    def overloads(self) -> list[Overload]:
        """One for each typed event, then one for the rest. Empty if none is typed."""
        if not self._typed:
            return []
        scope, found = self.scope, []
        for event, graphs in self._typed.items():
            values = " | ".join(self._given_class(graph, event) for graph in graphs)
            if any(_needs_no_values(graph, event) for graph in graphs):
                values += " | None = None"
            found.append(Overload(f"{scope['Literal']}[{string(event)}]", values))
        rest = ["_Undeclared"] if len(self._typed) < len(self._all) else []
        anything = f"{scope['Mapping']}[{scope['str']}, {scope['object']}]"
        others = " | ".join([*rest, scope.own("AnyEvent")])
        return [*found, Overload(others, f"{anything} | None = None")]

    def _given_class(self, graph: Graph, event: str) -> str:
        if graph.name not in self._scopes:
            self._scopes[graph.name] = Scope(graph)
        name = self._scopes[graph.name].events[event].given
        if graph is self.graph:
            return name
        return f"{self.scope.called_module(graph.name)}.{name}"


def _needs_no_values(graph: Graph, event: str) -> bool:
    return all(value.default is not None for value in graph.events[event].values())
