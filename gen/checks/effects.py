"""`missing-guard`, `missing-approval` and `repeated-effect`: a step happens once."""

from collections.abc import Hashable, Iterator
from itertools import pairwise

from gen.analysis.facts import Facts
from gen.analysis.flow import Flow
from gen.analysis.values.control import FAULT
from gen.analysis.values.examples import Route
from gen.analysis.values.moves import Move
from gen.analysis.values.prover import IMPOSSIBLE, UNKNOWN, NoRoute, Prover
from gen.analysis.values.terms import negated
from gen.checks.routes import undecided, with_route
from gen.checks.verdict import HoldsByValues, WaiverUse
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
            waiver = graph.waiver(rule, name)
            yield WaiverUse(waiver) if waiver else finding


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
            path = flow.names(walk)
            finding = graph.finding(rule, step.span, message, help, node.name, path)
            if isinstance(found, Route):
                finding = with_route(finding, found)
            yield undecided(finding) if found is UNKNOWN else finding


def _ways_back(flow: Flow) -> Iterator[tuple[Node, Irreversible, list[int]]]:
    """Each step that a walk can finish and reach again with no reset, and the shortest."""
    for component in filter(flow.is_cycle, flow.components):
        for vertex in filter(flow.is_node, component):
            node = flow.nodes[vertex]
            if (step := node.irreversible) is None or step.guard is None:
                continue
            if unread_at(flow.graph.unread, node.name, "reset"):
                continue
            within = set(component).difference(flow.vertex[x.name] for x in step.reset)
            done = [arc.target for arc in flow.arcs[vertex] if not arc.is_failure]
            back = flow.search(within.intersection(done), within)
            if vertex in back.reached:
                yield node, step, flow.from_start.walk_to(vertex) + back.walk_to(vertex)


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
