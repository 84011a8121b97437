"""The view `/`: every design, with its size and its standing."""

from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from gen.diagnostics.findings import Finding
from gen.names import count
from gen.operate.designs.audit_report import Audited
from gen.operate.designs.spec import Spec, Standing
from gen.ui.pages import page
from gen.ui.site import site_of

PATIENCE = 0.15  # the seconds that a page waits for a check, before it says "checking"
_TONES: dict[Standing, str] = {
    "broken": "bad",
    "unchecked": "bad",
    "checking": "",
    "refused": "bad",
    "partly proved": "warn",
    "waived": "warn",
    "proved": "good",
}


class Badge(NamedTuple):
    text: str
    tone: str = ""


class Summary(NamedTuple):
    key: str
    name: str
    place: str
    doc: str
    size: str
    badges: list[Badge]


def designs(request: Request) -> Response:
    catalog = site_of(request).catalog
    catalog.audits.findings()  # so that the audit goes on while the checks are awaited
    specs, listing = catalog.contents(lambda spec: True, PATIENCE)
    audit = catalog.audits.findings(0 if specs else PATIENCE)
    return page(
        request,
        "designs",
        specs=[of_spec(spec) for spec in specs],
        audited=[of_audited(graph) for graph in audit.graphs],
        problems=list(dict.fromkeys([*listing.problems, *audit.problems])),
        listing=listing,
        audit=audit,
        paths=[str(path) for path in catalog.paths],
    )


def of_spec(spec: Spec) -> Summary:
    doc = size = ""
    if facts := spec.facts:
        doc, size = facts.graph.doc, count(len(facts.graph.nodes), "node")
        size += f", {count(len(x), 'rule')}" if (x := facts.graph.rules) else ""
    text = {"waived": "proved, with waivers"}.get(spec.standing, spec.standing)
    badges = [Badge(text, _TONES[spec.standing])]
    badges += [] if spec.is_being_checked else _tally(*spec.findings)
    return Summary(spec.key, spec.name, spec.path.as_posix(), doc, size, badges)


def of_audited(graph: Audited) -> Summary:
    """An audit proves nothing, so none of its badges is green."""
    badges = _tally(*graph.findings) or [Badge("no findings")]
    badges += [Badge(f"{len(graph.waived)} waived", "warn")] * bool(graph.waived)
    badges += [Badge("incomplete", "warn")] * bool(graph.gaps)
    return Summary(
        graph.key,
        graph.name,
        f"{graph.path}:{graph.place.span.line}",
        "",
        f"{count(len(graph.nodes), 'node')}, {count(graph.edges, 'edge')}",
        [Badge("broken", "bad")] if graph.broken else badges,
    )


def _tally(*findings: Finding) -> list[Badge]:
    errors = sum(finding.is_error for finding in findings)
    kinds = ((errors, "error", "bad"), (len(findings) - errors, "warning", "warn"))
    return [Badge(count(number, noun), tone) for number, noun, tone in kinds if number]
