"""What values add to a finding that the structure gave."""

from dataclasses import replace

from gen.analysis.values.examples import Route
from gen.diagnostics.findings import Finding


def with_route(finding: Finding, route: Route) -> Finding:
    help = finding.help
    if any(step.assumed for step in route.example):
        help += "; if no run can do what was assumed, `set` that result in a field and test it"
    return replace(finding, path=route.path, example=route.example, help=help)


def undecided(finding: Finding) -> Finding:
    doubt = (
        "the checker's budget ran out before it knew whether values can take this path"
    )
    return replace(finding, help=f"{finding.help}; {doubt}")
