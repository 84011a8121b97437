"""`gate-bypass` and `stale-approval`: a step does only what a person approved."""

from collections.abc import Iterator, Mapping
from functools import cache

from gen.analysis.flow import Flow
from gen.analysis.hops import Hops, vertices_of
from gen.analysis.values.prover import Prover
from gen.checks.approvals.causes import Cause, Causes
from gen.checks.approvals.claims import FAULTS, Approval, Claim, Claims, each
from gen.checks.approvals.faults import Fault, as_finding
from gen.checks.approvals.survey import Arrival, Survey
from gen.checks.approvals.values import Inquiry
from gen.checks.verdict import HoldsByValues, WaiverUse
from gen.diagnostics.findings import Finding, Ref
from gen.diagnostics.unread import unread_at
from gen.model.graph import Graph
from gen.model.node import Node

__all__ = ["Approval", "changes_after_approval", "check_approvals"]

_AT_ONCE = 4096  # claims in one search, which bounds its memory


def check_approvals(
    flow: Flow, at_first: Approval, prover: Prover | None, conditional: bool
) -> Iterator[Finding | WaiverUse | HoldsByValues]:
    """`at_first` is what a run at one of the flow's origins has.

    `conditional` is whether to report the approvals that have a `when`.
    """
    graph = flow.graph
    if not (claims := [x for x in _claims(flow) if not _is_unread(graph, x)]):
        return
    hops = Hops(flow)
    by_cause: dict[Cause, list[Fault]] = {}
    for some in _in_batches(hops, claims):
        survey, causes = Survey.of_all_walks(some, at_first), Causes(some)
        inquiry = Inquiry(prover, survey, causes) if prover and survey.faults else None
        for cause, ends in causes.of(survey, survey.faults).items():
            rule = FAULTS[cause.approval]
            waived, reported = _by_waiver(some, rule, ends, conditional)
            for fault in _faults(survey, inquiry, cause, reported):
                by_cause.setdefault(fault.cause, []).append(fault)
            for fault in _faults(survey, inquiry, cause, waived):
                for step, field, _, _ in fault.claims:
                    if waiver := graph.waiver(rule, step.name):
                        yield WaiverUse(waiver, step.name, field.name)
        for rule, bits in inquiry.cleared.items() if inquiry else ():
            for step, field, _, _ in map(some.__getitem__, each(bits)):
                yield HoldsByValues(rule, step.name, field.name)
    for faults in by_cause.values():
        yield as_finding(hops, faults)


def _by_waiver(
    claims: Claims, rule: str, ends: list[Arrival], conditional: bool
) -> tuple[list[Arrival], list[Arrival]]:
    """The faults that are waived, and those to report."""
    graph, waived, reported = claims.hops.flow.graph, [], []
    for end in ends:
        if graph.waiver(rule, claims[end.bits].step.name):
            waived.append(end)
        elif bits := end.bits if conditional else end.bits & ~claims.conditional:
            reported.append(end._replace(bits=bits))
    return waived, reported


def _faults(
    survey: Survey, inquiry: Inquiry | None, cause: Cause, ends: list[Arrival]
) -> Iterator[Fault]:
    if inquiry is not None:
        yield from inquiry.faults(cause, ends)
    elif ends:
        first, bits = next(each(ends[0].bits)), sum(end.bits for end in ends)
        walk = survey.walk_to(ends[0].state, first)
        yield Fault(cause, survey.claims.listed(first, bits), walk)


def changes_after_approval(
    flow: Flow, fields: Mapping[str, set[str]]
) -> dict[str, dict[Ref, list[int]]]:
    """By step: each write to its `fields` after an approval that omits them, and a walk."""
    claims = [
        claim._replace(covers=frozenset(omitted))
        for claim in (_claims(flow) if fields else ())
        if (
            omitted := fields.get(claim.step.name, set())
            - claim.covers
            - {claim.field.name}
        )
    ]
    found: dict[str, dict[Ref, list[int]]] = {}
    for some in _in_batches(Hops(flow), claims) if claims else ():
        survey = Survey.of_all_walks(some, Approval.NONE)
        stale = (x for x in survey.faults if x.state[1].approval is Approval.STALE)
        for cause, ends in Causes(some).of(survey, stale).items():
            assert cause.at is not None
            for end in ends:
                own = found.setdefault(some[end.bits].step.name, {})
                if all(ref.name != cause.at.name for ref in own):
                    walk = survey.walk_to(end.state, next(each(end.bits)))
                    own[cause.at] = vertices_of(walk)
    return found


def _claims(flow: Flow) -> list[Claim]:
    """Those of the steps that can be reached, with each gate's together."""
    graph = flow.graph

    @cache
    def gate_of(field: str) -> tuple[Node | None, frozenset[str]]:
        owner = graph.owned.get(field)
        node = graph.nodes[owner.node] if owner and owner.node else None
        if not (owner and owner.role == "gate" and node and node.gate):
            return None, frozenset()
        if node.gate.covers is None and unread_at(graph.unread, node.name, "covers"):
            return node, frozenset()
        return node, frozenset(graph.covers(node.gate))

    by_field: dict[str, list[Claim]] = {}
    for vertex, node in enumerate(graph.nodes.values()):
        if node.irreversible and vertex in flow.from_start.reached:
            for ref in node.irreversible.approval:
                claim = Claim(node, ref, *gate_of(ref.name))
                by_field.setdefault(ref.name, []).append(claim)
    return [claim for own in by_field.values() for claim in own]


def _in_batches(hops: Hops, claims: list[Claim]) -> Iterator[Claims]:
    for first in range(0, len(claims), _AT_ONCE):
        yield Claims(hops, claims[first : first + _AT_ONCE])


def _is_unread(graph: Graph, claim: Claim) -> bool:
    """Whether a refused key leaves it open what sets the field."""
    unread, step = graph.unread, claim.step.name
    if unread_at(unread, step, "duplicate"):
        return True
    if claim.gate is not None:
        return unread_at(unread, claim.gate.name, "gate")
    no_gates = unread.isdisjoint(("gate", "field"))
    return not no_gates or unread_at(unread, step, "approval")
