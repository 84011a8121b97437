"""The route that shows a finding: as the structure gave it, or with values."""

from collections.abc import Sequence
from dataclasses import replace

from gen.analysis.flow import Flow
from gen.analysis.values.examples import Route
from gen.diagnostics.findings import Finding


def with_walk(finding: Finding, flow: Flow, walk: Sequence[int]) -> Finding:
    return replace(finding, path=flow.names(walk), cancelled_at=flow.cancel_in(walk))


def with_route(finding: Finding, route: Route) -> Finding:
    help = finding.help
    if any(step.assumed for step in route.example):
        help += "; if no run can do what was assumed, `set` that result in a field and test it"
    finding = replace(finding, path=route.path, cancelled_at=route.cancelled_at)
    return replace(finding, example=route.example, help=help)


def undecided(finding: Finding) -> Finding:
    doubt = (
        "the checker's budget ran out before it knew whether values can take this path"
    )
    return replace(finding, help=f"{finding.help}; {doubt}")
