"""`unreachable`, `no-way-out` and `no-failure-path`: where a run can get to."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from gen.analysis.facts import Facts
from gen.analysis.flow import Flow
from gen.analysis.search import breadth_first, components
from gen.analysis.successors import handlers_of
from gen.analysis.waits import own_endless_waits
from gen.checks.routes import with_walk
from gen.checks.verdict import WaiverUse, unless_waived
from gen.diagnostics.findings import Finding
from gen.diagnostics.unread import EXITS, unread_at
from gen.model.node import Node
from gen.names import listing


def may_lack_edges(flow: Flow) -> bool:
    """Whether a refused key may have held an edge that a run can get to."""
    unread = flow.graph.unread
    if not unread or not flow.origins:
        return not flow.origins
    if "on_cancel" in unread:
        return True
    for node in flow.nodes_at(flow.from_start.reached):
        if _may_lack_an_exit(flow, node) or unread_at(unread, node.name, "on_error"):
            return True
        # A condition can fail, so it brings an error edge to a node that had none.
        if not node.rests and unread_at(unread, node.name, "when"):
            return True
        # So can a `set`.
        if not node.has_body and unread_at(unread, node.name, "set"):
            return True
    return False


def _may_lack_an_exit(flow: Flow, node: Node) -> bool:
    return unread_at(flow.graph.unread, node.name, *EXITS, "to", "limit")


def check_unreachable(flow: Flow) -> Iterator[Finding | WaiverUse]:
    """One finding for each unreachable region, at the node that leads to the rest."""
    graph = flow.graph
    if may_lack_edges(flow):
        return
    # If an `on_error` is missing, that is the mistake, and it has its own finding.
    unhandled = any(
        not graph.waiver("no-failure-path", n.name)
        for n in _without_error_edge(flow.facts)
    )

    def is_lost(node: Node) -> bool:
        return not (unhandled and node.terminal == "failure")

    for head, others in flow.lost_regions:
        for node in filter(is_lost, (head, *others)):
            if waiver := graph.waiver("unreachable", node.name):
                yield WaiverUse(waiver)
        if not is_lost(head) or graph.waiver("unreachable", head.name):
            continue
        rest = [node.name for node in others if is_lost(node)]
        message = f"no path leads from `{graph.start}` to `{head.name}`"
        message += f", or on to {listing(rest)}" if rest else ""
        help = "add an edge to it, or remove it"
        yield graph.finding("unreachable", head.span, message, help, head.name)


def check_way_out(flow: Flow) -> Iterator[Finding | WaiverUse]:
    """One finding for each set of nodes with no exit, and none for what leads there."""
    graph = flow.graph

    def back(vertex: int) -> Iterator[int]:
        return (arc.source for arc in flow.incoming[vertex] if not arc.cuts_short)

    ends = [
        vertex
        for vertex, node in enumerate(flow.nodes[: flow.node_count])
        if node.terminal or _may_lack_an_exit(flow, node)
    ]
    can_end = breadth_first(ends, back).reached
    onward = {
        vertex: [arc.target for arc in flow.arcs[vertex] if not arc.cuts_short]
        for vertex in flow.from_start.reached
        if vertex not in can_end
    }
    for vertex in onward:
        if waiver := graph.waiver("no-way-out", flow.nodes[vertex].name):
            yield WaiverUse(waiver)
    for component in components(onward, onward.__getitem__):
        members = set(component)
        trap = flow.nodes_at(sorted(component, key=flow.from_start.reached.__getitem__))
        if any(not members.issuperset(onward[vertex]) for vertex in component) or any(
            graph.waiver("no-way-out", node.name) for node in trap
        ):
            continue
        first = trap[0]
        message = f"no terminal can be reached from {listing([n.name for n in trap])}"
        ways = ["failing"] * any(map(flow.facts.error_edges, trap))
        ways += ["a cancel"] * any(map(flow.facts.cancel_edge, trap))
        message += f", other than by {' or '.join(ways)}" if ways else ""
        help = "add an edge that leads to a terminal"
        finding = graph.finding("no-way-out", first.span, message, help, first.name)
        yield with_walk(finding, flow, flow.from_start.walk_to(flow.entry[first.name]))
    yield from _stranded(flow, can_end)


def _stranded(flow: Flow, can_end: Collection[int]) -> Iterator[Finding | WaiverUse]:
    """The waits that only a timer ends, and that may find no timer running."""
    graph, rule = flow.graph, "no-way-out"
    timed = {
        flow.nodes[v].name
        for v in filter(flow.is_node, flow.from_start.reached)
        if flow.nodes[v].waits and v in can_end
        if not any(arc.edge and arc.edge.row for arc in flow.arcs[v])
        if not _may_lack_an_exit(flow, flow.nodes[v])
    }
    for wait in own_endless_waits(flow) if timed else ():
        if wait.node in timed:
            message = f"no event leads on from `{wait.node}`, and {wait.why}"
            help = "give it an `after` of its own, or an event with a `to`"
            span = graph.nodes[wait.node].span
            finding = graph.finding(rule, span, message, help, wait.node)
            yield unless_waived(graph, finding)


def _without_error_edge(facts: Facts) -> list[Node]:
    """The nodes with work that need an `on_error` and have none."""
    graph = facts.graph
    working = [node for node in graph.nodes.values() if node.has_body]
    if not working:
        return []
    handlers = {edge.to.name for edge in facts.all_edges if edge.is_failure}
    for node in working:
        # A handler in a group is exempt from it, even if no other node there can fail.
        if any(node.name in handlers_of(level) for level in graph.around(node)):
            handlers.add(node.name)
    return [
        node
        for node in working
        if node.terminal != "failure" and node.name not in handlers
        if not facts.error_edges(node)
    ]


def check_failure_path(facts: Facts) -> Iterator[Finding | WaiverUse]:
    graph = facts.graph
    rule, unhandled = "no-failure-path", []
    if not graph.unread.isdisjoint(("kind", "nodes")):
        return
    for node in _without_error_edge(facts):
        # A refused `on_error` may have named any node, and a handler needs none itself.
        if "on_error" in graph.unread or unread_at(
            graph.unread, node.name, "body", "terminal"
        ):
            continue
        if waiver := graph.waiver(rule, node.name):
            yield WaiverUse(waiver)
        else:
            unhandled.append(node)
    failures = [n.name for n in graph.nodes.values() if n.terminal == "failure"]
    if graph.kind == "workflow" and not failures:
        if "terminal" in graph.unread:
            return
        message = f"`{graph.name}` has no failure terminal"
        help = "add `failed: {terminal: failure, body: false}` and `on_error: failed`"
        yield unless_waived(graph, graph.finding(rule, graph.span, message, help))
    elif unhandled:
        message = (
            f"a failure of {listing([n.name for n in unhandled], 'or')} leads nowhere"
        )
        help = f"add `on_error: {failures[0]}` to the graph, or to each node"
        yield graph.finding(rule, unhandled[0].span, message, help, unhandled[0].name)


def check_handlers(facts: Facts) -> Iterator[Finding | WaiverUse]:
    """An inherited route that leads back to a node does not retry that node's failure."""
    graph, rule = facts.graph, "no-failure-path"
    if graph.unread or not (graph.groups or graph.catches):
        return
    ordinary = {graph.start, *(e.to.name for e in facts.all_edges if not e.is_failure)}
    for name, node in graph.nodes.items():
        if name not in ordinary or node.terminal or not node.has_body:
            continue
        routes = [
            x
            for level in graph.around(node)
            for x in level.catches
            if x.to.name == name
        ]
        if routes and not facts.error_edges(node):
            exempt = f"`{name}` is a handler, so this `on_error` does not apply to it"
            message = f"{exempt}, and its own failure leads nowhere"
            help = f"give `{name}` an `on_error` of its own"
            finding = graph.finding(rule, routes[0].to.span, message, help, name)
            yield unless_waived(graph, replace(finding, only_warns=True))
