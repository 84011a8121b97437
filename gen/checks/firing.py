"""`never-fires`: what a graph declares does not act across a call.

A deadline or an inherited event acts only at its own graph's waits, and `on_cancel` only
in a graph that is run by itself.
"""

from collections.abc import Iterator
from functools import cache

from gen.analysis.facts import Facts
from gen.analysis.search import breadth_first
from gen.analysis.successors import successors
from gen.analysis.waits import first_wait
from gen.checks.verdict import WaiverUse, unless_waived
from gen.diagnostics.findings import Finding
from gen.model.graph import Graph
from gen.model.node import Node
from gen.names import listing

_RULE = "never-fires"


def check_firing(facts: Facts) -> Iterator[Finding | WaiverUse]:
    for finding in (*_out_of_reach(facts), *_skipped_cleanups(facts)):
        yield unless_waived(facts.graph, finding)


def _out_of_reach(facts: Facts) -> Iterator[Finding]:
    graph = facts.graph
    for node, call in graph.calls_by_node:
        around = _around(graph, node)
        if around and (wait := first_wait(call.graph.name, facts)):
            child, place = wait
            waiting = f"`{node.name}` waits at `{place.name}` in `{child.name}`"
            message = f"{' and '.join(around)} cannot act while {waiting}"
            help = f"give `{child.name}` its own `after` or `on`"
            yield graph.finding(_RULE, call.graph.span, message, help, node.name)


def _skipped_cleanups(facts: Facts) -> Iterator[Finding]:
    """A caller that cleans up too is taken to have thought of its calls."""
    graph = facts.graph
    if not graph.calls or "on_cancel" in graph.unread or _cleans_up(graph):
        return
    cleans_up = cache(lambda name: _cleans_up(facts.callees[name]))
    for node, call in graph.calls_by_node:
        if (name := call.graph.name) in facts.callees and cleans_up(name):
            message = (
                f"the `on_cancel` of `{name}` never fires while `{node.name}` calls it"
            )
            help = f"only the whole run is cancelled, so clean up in an `on_cancel` of `{graph.name}`"
            yield graph.finding(_RULE, call.graph.span, message, help, node.name)


def _cleans_up(graph: Graph) -> bool:
    """Whether its `on_cancel` leads to any work."""

    def onward(name: str) -> Iterator[str]:
        return (edge.to.name for edge in successors(graph, graph.nodes[name]))

    origins = [graph.on_cancel.name] if graph.on_cancel else []
    reached = breadth_first(origins, onward).reached
    return any(graph.nodes[name].has_body for name in reached)


def _around(graph: Graph, node: Node) -> list[str]:
    """The deadlines and the events that would apply to the node if it waited itself."""
    timed = [name for name in node.groups if graph.groups[name].timer]
    events = graph.groups[node.groups[-1]].inherited if node.groups else graph.inherited
    found = [f"the deadline of {listing(timed)}"] if timed else []
    return found + ([f"the inherited {listing(events)}"] if events else [])
