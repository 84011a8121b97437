"""`missing-guard`, `missing-approval` and `repeated-effect`: a step happens once."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from itertools import pairwise

from gen.analysis.facts import Facts
from gen.analysis.flow import Flow
from gen.analysis.search import components
from gen.analysis.values.control import FAULT
from gen.analysis.values.examples import Route
from gen.analysis.values.moves import Move
from gen.analysis.values.prover import IMPOSSIBLE, UNKNOWN, NoRoute, Prover
from gen.analysis.values.terms import negated
from gen.checks.routes import undecided, with_route, with_walk
from gen.checks.verdict import HoldsByValues, WaiverUse, unless_waived
from gen.diagnostics.findings import Finding
from gen.diagnostics.unread import unread_at
from gen.model.node import Irreversible, Node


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
            yield unless_waived(graph, finding)


def check_repeats(
    flow: Flow, prover: Prover | None
) -> Iterator[Finding | WaiverUse | HoldsByValues]:
    graph, rule = flow.graph, "repeated-effect"
    for node, step, walk in _ways_back(flow):
        found = _route_back(flow, prover, node, walk) if prover else None
        if found is IMPOSSIBLE:
            yield HoldsByValues(rule, node.name)
        elif waiver := graph.waiver(rule, node.name):
            yield WaiverUse(waiver)
        else:
            message = f"a run can come back to `{node.name}`, which would be skipped"
            help = "to do it again, name a node on the way back in its `reset`"
            finding = graph.finding(rule, step.span, message, help, node.name)
            finding = with_walk(finding, flow, walk)
            if isinstance(found, Route):
                finding = with_route(finding, found)
            yield undecided(finding) if found is UNKNOWN else finding


def _ways_back(flow: Flow) -> Iterator[tuple[Node, Irreversible, list[int]]]:
    """Each step that a walk can finish and reach again with no reset, and the shortest."""
    for component in filter(flow.is_cycle, flow.components):
        steps, resets = {}, {}
        for vertex in filter(flow.is_node, component):
            node = flow.nodes[vertex]
            if (step := node.irreversible) is None or step.guard is None:
                continue
            if not unread_at(flow.graph.unread, node.name, "reset"):
                steps[vertex] = step
                resets[vertex] = [flow.vertex[x.name] for x in step.reset]
        loops, exposed = [component], set()
        if flow.cancel is not None and flow.cancel in component:
            loops = components(set(component) - {flow.cancel}, flow.targets.__getitem__)
            exposed = _not_reset_after(flow, flow.cancel, resets)
        loop_of = {vertex: loop for loop in loops for vertex in loop}
        for vertex, step in steps.items():
            # A cancel may come on the way to the step or on the way back, but not on both.
            ways = [(flow.from_start, loop_of[vertex])]
            ways += [(flow.before_cancel, component)] if vertex in exposed else []
            done = [arc.target for arc in flow.arcs[vertex] if not arc.cuts_short]
            walks = []
            for there, members in ways:
                within = set(members).difference(resets[vertex])
                back = flow.search(within.intersection(done), within)
                if vertex in there.reached and vertex in back.reached:
                    walks.append(there.walk_to(vertex) + back.walk_to(vertex))
            if walks:
                shortest = min(walks, key=lambda walk: len(flow.names(walk)))
                yield flow.nodes[vertex], step, shortest


def _not_reset_after(flow: Flow, origin: int, resets: dict[int, list[int]]) -> set[int]:
    """The steps that a walk from the origin can reach before any of their resets.

    One search serves them all, with a bit for each.
    """
    bit = {step: 1 << index for index, step in enumerate(resets)}
    cleared: dict[int, int] = defaultdict(int)
    for step, vertices in resets.items():
        for vertex in vertices:
            cleared[vertex] |= bit[step]
    carried: dict[int, int] = defaultdict(int, {origin: (1 << len(bit)) - 1})
    todo, queued = deque([origin]), {origin}
    while todo:
        queued.remove(here := todo.popleft())
        for there in flow.targets[here]:
            if new := carried[here] & ~cleared[there] & ~carried[there]:
                carried[there] |= new
                todo += () if there in queued else (there,)
                queued.add(there)
    return {step for step in resets if carried[step] & bit[step]}


def _route_back(
    flow: Flow, prover: Prover, node: Node, walk: list[int]
) -> Route | NoRoute:
    edges = [edge for pair in pairwise(walk) if (edge := flow.edge(*pair))]
    is_done = negated(prover.system.is_due(node.name))
    return prover.follow(edges, is_done) or prover.find(_Again(node), "repeats")


class _Again:
    """Watches for a step being entered while it is done. It remembers whether it is."""

    start = False

    def __init__(self, node: Node) -> None:
        assert node.irreversible is not None
        self.step, self.resets = node.name, {x.name for x in node.irreversible.reset}

    def after(self, done: bool, move: Move) -> Iterator[tuple[Move, Hashable]]:
        done = done or (move.kind == "work" and move.source == self.step)
        done = done and move.entered not in self.resets
        yield move, FAULT if done and move.entered == self.step else done
