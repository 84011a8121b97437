"""Which waits can last forever, and which called graphs wait."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from gen.analysis.facts import Facts, analyse, callees_of
from gen.analysis.flow import Flow
from gen.analysis.search import components
from gen.analysis.successors import Edge
from gen.model.datatypes import OptionalType
from gen.model.graph import Graph
from gen.model.node import Call, Each, Node, Parallel


class EndlessWait(NamedTuple):
    at: str  # `confirm`, or in a called graph `review/confirm` or `review[*]/confirm`
    graph: str
    node: str
    why: str  # such as "it has no timer"; names are in backticks


def endless_waits(facts: Facts) -> list[EndlessWait]:
    """The waits that no timer is sure to end: its own, then those of called graphs.

    A graph that is called from several places is listed once, under the nearest.
    """
    found = own_endless_waits(Flow(facts, []))
    graphs, paths = facts.callees, {}
    todo = [(facts.graph, "")]
    for caller, prefix in todo:
        for node, call in caller.calls_by_node:
            name = call.graph.name
            if name in graphs and name not in paths:
                paths[name] = f"{prefix}{_place(node, call)}/"
                todo.append((graphs[name], paths[name]))
                theirs = own_endless_waits(Flow(analyse(graphs[name]), []))
                found += [x._replace(at=paths[name] + x.at) for x in theirs]
    return found


def _place(node: Node, call: Call) -> str:
    if isinstance(node.work, Each):
        return f"{node.name}[*]"
    return f"{node.name}[{call.name}]" if isinstance(node.work, Parallel) else node.name


def own_endless_waits(flow: Flow) -> list[EndlessWait]:
    graph, spent = flow.graph, set()
    for deadline, group in flow.deadlines.items():
        anywhere = [(vertex, False) for vertex in flow.members[group]]
        inside = partial(flow.keeps_group, deadline)
        for vertex, fired in flow.follow_deadline(deadline, anywhere, inside).reached:
            if fired and flow.is_node(vertex):
                spent.add((group, flow.nodes[vertex].name))

    def doubts(node: Node) -> Iterator[str | None]:
        """For each timer around the node, why it may not fire, or None if it will."""
        for level in graph.levels_at(node):
            if (timer := level.timer) is None:
                continue
            name = timer.field.name if timer.field else None
            if name and isinstance(graph.fields[name].type, OptionalType):
                yield f"`{name}` may be None"
            elif (level.name, node.name) in spent:
                yield f"the deadline of `{level.name}` may have fired already"
            else:
                yield None

    found = []
    for node in graph.nodes.values():
        if node.waits and None not in (reasons := list(doubts(node))):
            why = ", and ".join(filter(None, reasons)) or "it has no timer"
            found.append(EndlessWait(node.name, graph.name, node.name, why))
    return found


def first_wait(called: str, facts: Facts) -> tuple[Graph, Node] | None:
    """A waiting node of a graph that is called, or of one that it calls in turn."""
    if (child := facts.callees.get(called)) is None:
        return None
    graphs = (child, *callees_of(child, facts.callees).values())
    return next(((g, n) for g in graphs for n in g.nodes.values() if n.waits), None)


class Events:
    """Tells which edges a run can take only after an event, here or in a called graph."""

    def __init__(self, facts: Facts) -> None:
        self._attended: set[str] = set()  # the callees that cannot succeed without one
        callees = facts.callees
        for name, *_ in components(
            callees, lambda name: [call.graph.name for call in callees[name].calls]
        ):
            waits = first_wait(name, facts) is not None
            if waits and not self._can_succeed_alone(analyse(callees[name])):
                self._attended.add(name)

    def needed(self, node: Node, edge: Edge) -> bool:
        if edge.kind == "on":
            return True
        # A call can fail before its graph waits, and `each` may have no items.
        if edge.row is None or isinstance(node.work, Each):
            return False
        return any(call.graph.name in self._attended for call in node.calls)

    def _can_succeed_alone(self, facts: Facts) -> bool:
        graph = facts.graph
        if graph.start is None or graph.unread:
            return True
        # A called graph's `on_cancel` never fires.
        flow = Flow(facts, [graph.start]).without(
            lambda node, edge: edge.is_cancel or self.needed(node, edge)
        )
        reached = filter(flow.is_node, flow.search(flow.starts).reached)
        return any(flow.nodes[v].terminal == "success" for v in reached)
