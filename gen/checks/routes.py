"""What values add to a finding that the structure gave."""

from dataclasses import replace

from gen.analysis.values.examples import Route
from gen.diagnostics.findings import Finding


def with_route(finding: Finding, route: Route) -> Finding:
    return replace(finding, path=route.path, example=route.example)


def undecided(finding: Finding) -> Finding:
    doubt = (
        "the checker's budget ran out before it knew whether values can take this path"
    )
    return replace(finding, help=f"{finding.help}; {doubt}")
