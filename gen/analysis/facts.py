"""What follows from a graph, worked out once for the checks and the emitters."""

import ast
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from gen.analysis.search import breadth_first
from gen.analysis.successors import Edge, successors
from gen.diagnostics.findings import Ref
from gen.model.graph import Graph, assignments
from gen.model.node import Call, Each, Node


class Facts(NamedTuple):
    graph: Graph
    edges: Mapping[str, tuple[Edge, ...]]  # by node
    events: tuple[str, ...]  # in the order of the spec
    # By irreversible step: the rules whose test before the body is waived.
    waived_tests: Mapping[str, tuple[str, ...]]
    # By call: the fields with a reducer that go into the child and come back. Only
    # the child's change to one is written, or its old contents would double.
    round_trip_fields: Mapping[str, tuple[Ref, ...]]
    callees: Mapping[str, Graph]  # by name: every graph that it calls, at any depth
    assigned: tuple[str, ...]  # see `assigned_fields`

    @property
    def all_edges(self) -> Iterator[Edge]:
        return chain.from_iterable(self.edges.values())

    @property
    def graphs(self) -> dict[str, Graph]:
        """By name: this graph, then those that it calls."""
        return {self.graph.name: self.graph, **self.callees}

    def error_edges(self, node: Node) -> list[Edge]:
        """Empty if the node cannot fail, or if its failure ends the run."""
        return [edge for edge in self.edges[node.name] if edge.is_failure]

    def cancel_edge(self, node: Node) -> Edge | None:
        """None if a cancel does not move a run from the node."""
        return next((edge for edge in self.edges[node.name] if edge.is_cancel), None)


def analyse(graph: Graph, graphs: Mapping[str, Graph] | None = None) -> Facts:
    """`graphs` are those of its build, by name."""
    nodes = graph.nodes.values()
    events = {row.event: None for node in nodes for row in node.rows}
    return Facts(
        graph,
        edges={node.name: successors(graph, node) for node in nodes},
        events=tuple(event for event in events if event is not None),
        waived_tests={
            node.name: tuple(
                rule
                for rule in ("gate-bypass", "stale-approval")
                if step.approval and graph.waiver(rule, node.name)
            )
            for node in nodes
            if (step := node.irreversible)
        },
        round_trip_fields={
            call.name: _round_trips(graph, node, call)
            for node, call in graph.calls_by_node
        },
        callees=callees_of(graph, graphs or {}),
        assigned=assigned_fields(graph),
    )


def assigned_fields(graph: Graph) -> tuple[str, ...]:
    """The fields that cannot be preset: only assignments change their default."""
    names = {assignment.field.name for _, assignment in assignments(graph)}
    names -= graph.written
    return tuple(x.name for x in graph.fields.values() if x.name in names and x.default)


def callees_of(graph: Graph, graphs: Mapping[str, Graph]) -> dict[str, Graph]:
    def called(caller: Graph) -> list[str]:
        return [call.graph.name for call in caller.calls if call.graph.name in graphs]

    search = breadth_first(called(graph), lambda name: called(graphs[name]))
    return {name: graphs[name] for name in search.reached}


def _round_trips(graph: Graph, node: Node, call: Call) -> tuple[Ref, ...]:
    passed_in = {
        (value.tree.id, theirs.name)
        for theirs, value in call.input
        if isinstance(value.tree, ast.Name)
        and not (isinstance(node.work, Each) and value.tree.id == "item")
    }
    return tuple(
        ours
        for ours, theirs in call.output
        if (ours.name, theirs.name) in passed_in
        and graph.fields[ours.name].reducer != "last"
    )
