"""`unreachable`: a node that nothing leads to."""

from collections.abc import Iterator

from gen.analysis.search import breadth_first, components
from gen.diagnostics.findings import Finding
from gen.langgraph.checks.conditions import CommonTerms
from gen.langgraph.checks.outcomes import Decisions
from gen.langgraph.checks.reporting import finding
from gen.langgraph.checks.supersteps import Scheduler
from gen.langgraph.checks.unknown_nodes import unknown_names
from gen.langgraph.model import START, Graph, Node
from gen.langgraph.python.values import FALSE, text_of
from gen.langgraph.routes import hidden_routes
from gen.langgraph.tools import is_ready_made
from gen.names import listing


def check(graph: Graph) -> Iterator[Finding]:
    if any(gap.hides in ("nodes", "edges") for gap in graph.gaps):
        return
    after = _successors(graph)
    strays = [x for x in after if x != START and x not in graph.nodes]
    if not (after[START] or any(x.source == START for x in graph.routers)):
        if graph.compiled and not strays:
            yield finding(
                "unreachable",
                graph.place,
                "no edge leaves `START`, so LangGraph refuses to compile the graph",
                "add an edge from `START` to the first node",
            )
        return
    # An edge from a misspelt name was meant to leave a node, which may well be reached.
    reached = breadth_first([START, *strays], lambda x: after.get(x, ())).reached
    if not _open_ended(graph).isdisjoint(reached):
        return
    yield from _regions(graph, [x for x in graph.nodes if x not in reached], after)
    if graph.joins and not strays:
        yield from _stuck_joins(graph)


def _stuck_joins(graph: Graph) -> Iterator[Finding]:
    """A join of branches that exclude each other waits for ever."""
    scheduler = Scheduler(Decisions(graph, CommonTerms()))
    ran = {task.node for step in scheduler.steps() for task in step.pending.tasks}
    if not scheduler.found_all or any(map(hidden_routes, graph.nodes.values())):
        return
    for sources, target, place in graph.joins:
        if target in graph.nodes and target not in ran and ran.issuperset(sources):
            ran_too = "all" if sources[2:] else "both"
            yield finding(
                "unreachable",
                place,
                f"`{target}` waits for {listing(sources)}, but no run reaches {ran_too}, so it never runs",
                "add a separate edge from each, so that any one of them is enough",
                target,
            )


def _successors(graph: Graph) -> dict[str, list[str]]:
    after: dict[str, list[str]] = {name: [] for name in (START, *graph.nodes)}
    for edge in graph.edges:
        after.setdefault(edge.source, []).append(edge.target)
    for router in graph.routers:
        after.setdefault(router.source, [])
    for node in graph.nodes.values():
        after[node.name] += filter(
            None, (text_of(x.label) for x in hidden_routes(node))
        )
    return after


def _open_ended(graph: Graph) -> set[str]:
    """The names from which a run may go, or was meant to go, to any node."""
    found = {name for name, node in graph.nodes.items() if _may_go_anywhere(node)}
    found |= {x.node for x in unknown_names(graph) if x.node}
    for router in graph.routers:
        body, targets = router.body, (router.path_map or {}).values()
        # A `Send` names its node itself, whatever the path map says.
        free = [x for x in body.routes if x.payload is not None or not targets]
        is_known = body.followed and all(text_of(x.label) for x in free)
        if not (
            all(map(text_of, targets))
            and (is_known or body.hint_is_map or (targets and not free))
        ):
            found.add(router.source)
    return found


def _may_go_anywhere(node: Node) -> bool:
    routes = node.body.routes + hidden_routes(node)
    if node.handler:
        routes += node.handler.routes
        if node.handler.returns_unknown is not FALSE:
            return True
    if not all(text_of(x.label) for x in routes):
        return True
    if node.subgraph:
        inner = node.subgraph
        return not inner.complete or any(map(_may_hide_a_command, inner.nodes.values()))
    return _may_hide_a_command(node)


def _may_hide_a_command(node: Node) -> bool:
    if node.is_run_by_library:
        return not all(
            x.followed or is_ready_made(x.function) for x in node.tools.values()
        )
    return node.body.returns_unknown is not FALSE


def _regions(
    graph: Graph, lost: list[str], after: dict[str, list[str]]
) -> Iterator[Finding]:
    order = {name: index for index, name in enumerate(lost)}
    left = set(lost)
    for component in reversed(components(order, lambda name: after[name])):
        if (first := min(component, key=order.__getitem__)) not in left:
            continue
        region = breadth_first([first], lambda x: (y for y in after[x] if y in left))
        left.difference_update(region.reached)
        others = list(region.reached)[1:]
        message = f"nothing leads from the start to `{first}`, so it never runs"
        if others:
            message += f", and nor {'do' if others[1:] else 'does'} {listing(others)}"
        help = "add an edge or a route to it, or remove it"
        yield finding("unreachable", graph.nodes[first].place, message, help, first)
