"""Edges that a run takes together, so that no cycle through one of them stands alone."""

from functools import cache

from gen.analysis.search import breadth_first
from gen.langgraph.checks.loops.caps import Cap
from gen.langgraph.checks.loops.changes import holds_messages
from gen.langgraph.checks.loops.moves import Relevant
from gen.langgraph.checks.loops.steps import Part, Step
from gen.langgraph.checks.loops.ways import Way
from gen.langgraph.model import Graph
from gen.langgraph.python.choices import both
from gen.langgraph.python.values import FALSE, TRUE


def reached_from(graph: Graph, origin: str, avoiding: tuple[str, ...] = ()) -> set[str]:
    def onward(name: str) -> list[str]:
        return [x for x in graph.targets(name) if x not in avoiding]

    return set() if origin in avoiding else set(breadth_first([origin], onward).reached)


def run_together(one: Step, other: Step) -> bool:
    first, second = one.edge, other.edge
    if first.source != second.source or first.target == second.target:
        return False
    if (
        first.kind != second.kind
        or first.router is not second.router
        or not first.routes
    ):
        return first.kind != "command" or second.kind != "command"
    # A computed label is one of its targets, and not all of them.
    return any(
        x is not y and both(x.when, y.when) is not FALSE
        for x in first.routes
        for y in second.routes
    )


def held_back(
    graph: Graph, steps: list[Step], about: Relevant, caps: list[Cap]
) -> set[Step]:
    """The steps that a branch beside them may bound, and joins that cannot fire twice."""
    limited = [x for x in caps if any(y.limit and x.is_limit(y) for y in x.tests)]
    counted = {x.slot for x in limited if not holds_messages(graph, x.slot)}
    nodes = {x: Part(graph, node.body, node) for x, node in graph.nodes.items()}
    nodes |= {step.edge.source: step.node for step in steps if step.node}

    @cache
    def powers(name: str) -> set[object]:
        """How a node can help to end a loop: it waits, sets a flag or moves a count."""
        if (part := nodes.get(name)) is None:
            return set()
        return {*(["waits"] * (part.waits is TRUE))} | {
            slot
            for slot in about.slots
            for change in part.lasting(slot)
            if change.way in (Way.FIXED, Way.DOWN)
            or (slot in counted and change.way is not Way.FRESH)
        }

    def of_all(names: set[str]) -> set[object]:
        return {power for name in names for power in powers(name)}

    found = set()
    for step in steps:
        source, target = step.edge.source, step.edge.target
        for join in graph.joins if step.edge.kind == "join" else ():
            is_starved = not reached_from(graph, target).issuperset(join.sources)
            if join.place == step.edge.place and is_starved:
                found.add(step)
        for other in (x for x in steps if run_together(step, x)):
            own = reached_from(graph, target, (source, other.edge.target))
            beside = reached_from(graph, other.edge.target, (source, target))
            if of_all(beside - own) - of_all(own - beside):
                found.add(step)
    return found
