"""The checks that follow paths, run from every place where a run can be.

A new run is at the start. A saved one can also stand at a node that is kept by
`allow: {unreachable: ...}`, and what can go wrong only from there is a warning.
"""

from collections.abc import Iterator
from dataclasses import replace

from gen.analysis.facts import Facts
from gen.analysis.flow import Flow
from gen.analysis.successors import Edge
from gen.analysis.values.prover import Prover
from gen.checks.approvals import Approval, check_approvals
from gen.checks.effects import check_repeats
from gen.checks.loops import LOOP, WAIT, check_loops
from gen.checks.reach import may_lack_edges
from gen.checks.verdict import EndsByValues, HoldsByValues, WaiverUse
from gen.diagnostics.findings import Finding
from gen.diagnostics.unread import EXITS, unread_at
from gen.model.node import InvalidExit

Result = Finding | WaiverUse | EndsByValues | HoldsByValues


def check_paths(flow: Flow, prover: Prover | None) -> Iterator[Result]:
    """With a prover, a finding is dropped if no values can take its route from the start."""
    graph, incomplete = flow.graph, may_lack_edges(flow)
    if graph.unread:
        reached = len(flow.from_start.reached)
        flow = Flow(_without_guessed_edges(flow.facts), flow.origins)
        incomplete |= len(flow.from_start.reached) < reached
    # In a spec with a slip no values are read, so a conditional approval would only echo it.
    conditional = prover is not None
    results = list(_check(flow, Approval.NONE, prover, conditional))
    yield from results

    # A refused edge may lead to any region, and a run may take it with an approval.
    heads = [head.name for head, _ in flow.lost_regions]
    heads = [name for name in heads if incomplete or graph.waiver("unreachable", name)]
    if not heads:
        return
    known = {(r.rule, x) for r in results if isinstance(r, Finding) for x in r.nodes}
    ended = {name for r in results if isinstance(r, EndsByValues) for name in r.nodes}
    for name, vertex in flow.vertex.items():
        if vertex in flow.from_start.reached and name not in ended:
            known.update(((LOOP, name), (WAIT, name)))
    approval = Approval.UNKNOWN if incomplete else Approval.NONE
    for result in _check(Flow(flow.facts, heads), approval, None, conditional):
        if not isinstance(result, Finding):
            yield result
        elif any((result.rule, name) not in known for name in result.nodes):
            kept = graph.waiver("unreachable", result.path[0])
            yield _for_a_saved_run(result) if kept else result


def _check(
    flow: Flow, at_first: Approval, prover: Prover | None, conditional: bool
) -> Iterator[Result]:
    yield from check_loops(flow, prover)
    yield from check_repeats(flow, prover)
    yield from check_approvals(flow, at_first, prover, conditional)


def _for_a_saved_run(finding: Finding) -> Finding:
    message = f"for a saved run at `{finding.path[0]}`, {finding.message}"
    return replace(finding, message=message, only_warns=True)


def _without_guessed_edges(facts: Facts) -> Facts:
    """The facts, less the edges that may be there only because a key was refused."""
    graph = facts.graph

    def is_guess(edge: Edge) -> bool:
        if unread_at(graph.unread, edge.source, "duplicate"):
            return True
        if edge.is_cancel:  # the node may be one that a run only passes through
            return unread_at(graph.unread, edge.source, "body", "kind", *EXITS)
        if edge.inherited:
            if unread_at(graph.unread, edge.source, "on_error", "body", "kind"):
                return True
        elif edge.row is None:
            return False
        invalid = isinstance(graph.nodes[edge.source].exit, InvalidExit)
        return invalid and unread_at(graph.unread, edge.source, *EXITS)

    edges = {
        name: tuple(edge for edge in own if not is_guess(edge))
        for name, own in facts.edges.items()
    }
    return facts._replace(edges=edges)
