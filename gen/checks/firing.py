"""`never-fires`: a deadline or an inherited event acts only at its own graph's waits."""

from collections.abc import Iterator

from gen.analysis.facts import Facts
from gen.analysis.waits import first_wait
from gen.checks.verdict import WaiverUse
from gen.diagnostics.findings import Finding
from gen.model.graph import Graph
from gen.model.node import Node
from gen.names import listing

_RULE = "never-fires"


def check_firing(facts: Facts) -> Iterator[Finding | WaiverUse]:
    graph = facts.graph
    for node, call in graph.calls_by_node:
        around = _around(graph, node)
        if around and (wait := first_wait(call.graph.name, facts)):
            child, place = wait
            waiting = f"`{node.name}` waits at `{place.name}` in `{child.name}`"
            message = f"{' and '.join(around)} cannot act while {waiting}"
            help = f"give `{child.name}` its own `after` or `on`"
            finding = graph.finding(_RULE, call.graph.span, message, help, node.name)
            waiver = graph.waiver(_RULE, node.name)
            yield WaiverUse(waiver) if waiver else finding


def _around(graph: Graph, node: Node) -> list[str]:
    """The deadlines and the events that would apply to the node if it waited itself."""
    timed = [name for name in node.groups if graph.groups[name].timer]
    events = graph.groups[node.groups[-1]].inherited if node.groups else graph.inherited
    found = [f"the deadline of {listing(timed)}"] if timed else []
    return found + ([f"the inherited {listing(events)}"] if events else [])
