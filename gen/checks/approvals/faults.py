"""Claims that fail for one cause, and the finding that reports them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from gen.analysis.hops import Hop, Hops, vertices_of
from gen.analysis.values.examples import Route
from gen.checks.approvals.causes import Cause
from gen.checks.approvals.claims import FAULTS, Approval, Claim
from gen.checks.routes import undecided, with_route, with_walk
from gen.diagnostics.findings import Finding, Ref
from gen.names import listing


class Fault(NamedTuple):
    cause: Cause
    claims: list[Claim]
    walk: list[Hop]  # the shortest on which the first of them fails
    route: Route | None = None  # the same walk, with values that take it
    undecided: bool = False  # the budget ran out before values were found or ruled out


def as_finding(hops: Hops, faults: Sequence[Fault]) -> Finding:
    """They all have the same cause."""
    shown = min(faults, key=lambda x: (x.undecided, len(hops.names(x.walk))))
    claim, cause = shown.claims[0], shown.cause
    claims = [claim, *(x for fault in faults for x in fault.claims)]
    steps = _in_order(hops, [x.step.name for x in claims])
    gates = _in_order(hops, [x.gate.name for x in claims if x.gate])
    if cause.no_gate_for:
        at, message, help = claim.field, *_no_gate(steps, cause.no_gate_for)
    elif cause.approval is Approval.STALE:
        assert cause.at is not None
        at, message, help = cause.at, *_stale(steps, gates, cause)
    else:
        at, message, help = _bypass(steps, gates, shown)
    if claim.when and len(steps) == 1 >= len(gates):
        message += f", when `{claim.when.text}`"
    rule = FAULTS[cause.approval]
    finding = hops.flow.graph.finding(rule, at.span, message, help, steps[0])
    finding = with_walk(finding, hops.flow, vertices_of(shown.walk))
    finding = replace(finding, other_nodes=tuple(steps[1:]))
    if shown.undecided:
        return undecided(finding)
    return with_route(finding, shown.route) if shown.route else finding


def _in_order(hops: Hops, nodes: list[str]) -> list[str]:
    """The first, and then the others as the spec has them."""
    others = set(nodes).difference(nodes[:1])
    return [*nodes[:1], *sorted(others, key=hops.flow.vertex.__getitem__)]


def _some(names: list[str], last: str = "and") -> str:
    return listing(names, last, most=4 if len(names) <= 4 else 3)


def _no_gate(steps: list[str], field: str) -> tuple[str, str]:
    relies, it = ("rely", "them") if steps[1:] else ("relies", "it")
    message = f"{_some(steps)} {relies} on `{field}`, which no person's approval sets"
    return message, f"put a waiting node with `gate: {{field: {field}}}` before {it}"


def _stale(steps: list[str], gates: list[str], cause: Cause) -> tuple[str, str]:
    assert cause.at is not None
    between = f"between approval at {_some(gates)} and {_some(steps)}"
    if steps[1:] or gates[1:]:
        between = f"after approval at {_some(gates)}, and before {_some(steps)}"
    help = "write it before the gate, go through the gate again, or narrow `covers`"
    if cause.writer in ("on_exit", "on_enter"):
        late = f"`{cause.writer}` comes after the approval is recorded"
        help = f"{late}: use the `set` of the `approve` row, or narrow `covers`"
    return f"`{cause.at.name}` can change {between}", help


def _bypass(steps: list[str], gates: list[str], fault: Fault) -> tuple[Ref, str, str]:
    used = fault.cause.approval is Approval.USED
    how = "can run twice on one" if used else "can be reached without"
    message = f"{_some(steps)} {how} approval at {_some(gates)}"
    help = (
        f"lead this path through `approve` at {'each' if gates[1:] else _some(gates)}"
    )
    # One step's finding points at the edge that leads to it, and that of many at their cause.
    edges = [
        edge
        for hop in fault.walk
        if (edge := hop.edge) and hop.counts
        if not (edge.approves and edge.source == gates[0])
    ]
    if steps[1:] or gates[1:]:
        edges = [edge for edge in edges if edge.to == fault.cause.at] or edges
    if not edges:
        return fault.claims[0].field, message, help
    if edges[-1].timer and edges[-1].source in gates:
        help = f"a timer never approves, so {help}"
    elif any(edge.is_cancel for edge in edges):
        help = f"a cancel never approves, so {help}"
    return edges[-1].to, message, help
