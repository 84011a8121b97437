"""`missing-guard`, `missing-approval` and `repeated-effect`: a step happens once."""

from collections.abc import Iterator
from functools import partial

from gen.analysis.facts import Facts
from gen.analysis.flow import Flow
from gen.analysis.search import Search
from gen.checks.verdict import WaiverUse
from gen.diagnostics.findings import Finding
from gen.diagnostics.unread import unread_at


def check_declarations(facts: Facts) -> Iterator[Finding | WaiverUse]:
    graph = facts.graph
    for name, node in graph.nodes.items():
        if (step := node.irreversible) is None:
            continue
        if unread_at(graph.unread, name, "irreversible"):
            continue
        if step.guard is None and not unread_at(graph.unread, name, "guard"):
            message = f"the irreversible step `{name}` has no guard flag"
            help = "add a bool field, and name it: `irreversible: {guard: FIELD}`"
            yield graph.finding("missing-guard", step.span, message, help, name)
        if not step.approval and not unread_at(graph.unread, name, "approval"):
            rule = "missing-approval"
            message = f"the irreversible step `{name}` needs nobody's approval"
            help = (
                "put a node with a `gate` before it, and name its field in `approval`"
            )
            finding = graph.finding(rule, step.span, message, help, name)
            waiver = graph.waiver(rule, name)
            yield WaiverUse(waiver) if waiver else finding


def check_repeats(flow: Flow) -> Iterator[Finding | WaiverUse]:
    graph, rule = flow.graph, "repeated-effect"
    for component in filter(flow.is_cycle, flow.components):
        for vertex in component:
            node = flow.nodes[vertex]
            step = node.irreversible
            if step is None or step.guard is None or not flow.is_node(vertex):
                continue
            if unread_at(graph.unread, node.name, "reset"):
                continue
            within = set(component).difference(flow.vertex[x.name] for x in step.reset)
            done = [arc.target for arc in flow.arcs[vertex] if not arc.is_failure]
            back = flow.search(within.intersection(done), within)
            if vertex not in back.reached or _fires_once(flow, vertex, done, within):
                continue
            path = flow.names(flow.from_start.walk_to(vertex) + back.walk_to(vertex))
            message = f"a run can come back to `{node.name}`, which would be skipped"
            help = "to do it again, name a node on the way back in its `reset`"
            finding = graph.finding(rule, step.span, message, help, node.name, path)
            waiver = graph.waiver(rule, node.name)
            yield WaiverUse(waiver) if waiver else finding


def _fires_once(flow: Flow, step: int, done: list[int], within: set[int]) -> bool:
    """Whether only a deadline leads to the step, and could not do so again.

    `done` is where the step leads, and `within` what a way back may pass.
    """
    for deadline in filter(flow.deadlines.__contains__, within):
        inside = partial(flow.keeps_group, deadline)
        if not inside(step):
            continue
        # No run may come into the group and reach the step without the deadline.
        fresh = Search([step], partial(_sources, flow, deadline)).reached
        if any(v in flow.starts or not inside(v) for v in fresh):
            continue
        onward = [(v, inside(v)) for v in done if v in within]
        back = flow.follow_deadline(deadline, onward, within.__contains__).reached
        if (step, True) not in back:
            return True
    return False


def _sources(flow: Flow, deadline: int, vertex: int) -> Iterator[tuple[int, bool]]:
    """Where a run in the deadline's group can have come from, but for the deadline."""
    for arc in flow.incoming[vertex] if flow.keeps_group(deadline, vertex) else ():
        if arc.source != deadline:
            yield arc.source, True
