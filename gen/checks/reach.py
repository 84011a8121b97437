"""`unreachable`, `no-way-out` and `no-failure-path`: where a run can get to."""

from collections.abc import Iterator
from itertools import chain

from gen.analysis.facts import Facts
from gen.analysis.flow import Flow
from gen.analysis.search import Search, components
from gen.checks.verdict import WaiverUse
from gen.diagnostics.findings import Finding
from gen.model.node import Node
from gen.names import listing


def check_unreachable(flow: Flow) -> Iterator[Finding | WaiverUse]:
    """One finding for each unreachable region, at the node that leads to the rest."""
    graph = flow.graph
    unreached = set(range(len(flow.nodes))).difference(flow.from_start.reached)
    if any(
        not graph.waiver("no-failure-path", n.name)
        for n in _without_error_edge(flow.facts)
    ):
        # The missing `on_error` is the mistake, and it has its own finding.
        unreached = {
            vertex for vertex in unreached if flow.nodes[vertex].terminal != "failure"
        }
    for vertex in unreached:
        if waiver := graph.waiver("unreachable", flow.nodes[vertex].name):
            yield WaiverUse(waiver)
    for component in components(unreached, flow.targets.__getitem__)[::-1]:
        if component[0] not in unreached:
            continue
        region = flow.search(component, unreached).reached
        unreached.difference_update(region)
        heads = _nodes(flow, sorted(component))
        if any(graph.waiver("unreachable", node.name) for node in heads):
            continue
        head = heads[0]
        rest = [node.name for node in _nodes(flow, sorted(region)) if node is not head]
        message = f"no path leads from `{graph.start}` to `{head.name}`"
        message += f", or on to {listing(rest)}" if rest else ""
        help = "add an edge to it, or remove it"
        yield graph.finding("unreachable", head.span, message, help, head.name)


def check_way_out(flow: Flow) -> Iterator[Finding | WaiverUse]:
    """One finding for each set of nodes with no exit, and none for what leads there."""
    graph = flow.graph

    def back(vertex: int) -> Iterator[tuple[int, bool]]:
        return (
            (arc.source, True) for arc in flow.incoming[vertex] if not arc.is_failure
        )

    ends = [vertex for vertex in range(flow.node_count) if flow.nodes[vertex].terminal]
    can_end = Search(ends, back).reached
    onward = {
        vertex: [arc.target for arc in flow.arcs[vertex] if not arc.is_failure]
        for vertex in flow.from_start.reached
        if vertex not in can_end
    }
    for vertex in onward:
        if waiver := graph.waiver("no-way-out", flow.nodes[vertex].name):
            yield WaiverUse(waiver)
    for component in components(onward, onward.__getitem__):
        members = set(component)
        trap = _nodes(flow, sorted(component, key=flow.from_start.reached.__getitem__))
        if any(not members.issuperset(onward[vertex]) for vertex in component) or any(
            graph.waiver("no-way-out", node.name) for node in trap
        ):
            continue
        first = trap[0]
        message = f"no terminal can be reached from {listing([n.name for n in trap])}"
        if any(flow.facts.error_edges(node) for node in trap):
            message += ", other than by failing"
        help = "add an edge that leads to a terminal"
        path = flow.names(flow.from_start.walk_to(flow.entry[first.name]))
        yield graph.finding("no-way-out", first.span, message, help, first.name, path)


def _nodes(flow: Flow, vertices: list[int]) -> list[Node]:
    return list({flow.nodes[v].name: flow.nodes[v] for v in vertices}.values())


def _without_error_edge(facts: Facts) -> list[Node]:
    """The nodes with work that need an `on_error` and have none."""
    graph = facts.graph
    working = [node for node in graph.nodes.values() if node.has_body]
    if not working:
        return []
    edges = chain.from_iterable(facts.edges.values())
    handlers = {edge.to.name for edge in edges if edge.is_failure}
    if graph.on_error is not None:
        handlers.add(graph.on_error.name)
    return [
        node
        for node in working
        if node.terminal != "failure" and node.name not in handlers
        if not facts.error_edges(node)
    ]


def check_failure_path(facts: Facts) -> Iterator[Finding | WaiverUse]:
    graph = facts.graph
    rule, unhandled = "no-failure-path", []
    for node in _without_error_edge(facts):
        if waiver := graph.waiver(rule, node.name):
            yield WaiverUse(waiver)
        else:
            unhandled.append(node)
    failures = [n.name for n in graph.nodes.values() if n.terminal == "failure"]
    if graph.kind == "workflow" and not failures:
        message = f"`{graph.name}` has no failure terminal"
        help = "add `failed: {terminal: failure, body: false}` and `on_error: failed`"
        finding = graph.finding(rule, graph.span, message, help)
        yield WaiverUse(waiver) if (waiver := graph.waiver(rule)) else finding
    elif unhandled:
        message = (
            f"a failure of {listing([n.name for n in unhandled], 'or')} leads nowhere"
        )
        help = f"add `on_error: {failures[0]}` to the graph, or to each node"
        yield graph.finding(rule, unhandled[0].span, message, help, unhandled[0].name)
