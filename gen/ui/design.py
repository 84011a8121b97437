"""The view `/design`: a graph's diagram, beside what was proved or found of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import Response

from gen.analysis.facts import Facts
from gen.checks.promises import length_in_words
from gen.emit.diagram.marks import Marks, fault_marks, finding_marks
from gen.emit.diagram.picture import START, draw, id_of
from gen.emit.diagram.shapes import Picture
from gen.langgraph.drawing import box_id
from gen.operate.designs.audit_report import Audited, Marked
from gen.operate.designs.spec import Spec
from gen.operate.walks.walking import prevents_walk
from gen.ui import addresses, design_nodes, designs
from gen.ui.design_findings import Listed, Trail, listed, trail
from gen.ui.design_nodes import Detail
from gen.ui.diagram import diagram
from gen.ui.pages import NotFound, page, query
from gen.ui.site import site_of

_PARTS_OF_A_GROUP = ("g", "sets", "wait", "failure")  # the prefixes of their ids


class Asked(NamedTuple):
    """What the address selects. Any of it may have gone with the last save."""

    node: str | None
    finding: str | None
    step: str


class Shown(NamedTuple):
    drawing: Markup | None
    findings: Mapping[str, Listed]
    detail: Detail | None = None  # of the selected node
    chosen: Listed | None = None
    trail: Trail = Trail(())
    step: int = 1


def design(request: Request) -> Response:
    catalog, given = site_of(request).catalog, query(request)
    key = given.get("graph", "")
    asked = Asked(given.get("node"), given.get("finding"), given.get("step", ""))
    spec = catalog.spec(key, designs.PATIENCE)
    specs, listing = catalog.contents(lambda spec: False, 0)
    if spec:
        values = _spec_values(spec, specs, asked)
        return page(
            request, "design_spec", asked=asked, problems=listing.problems, **values
        )
    audit = catalog.audits.findings(designs.PATIENCE)
    if graph := next((x for x in audit.graphs if x.key == key), None):
        return page(
            request,
            "design_audited",
            graph=graph,
            summary=designs.of_audited(graph),
            asked=asked,
            shown=_of_audited(graph, asked),
            is_current=audit.is_current,
            graphs={x.key: (x.key, x.name) for x in audit.graphs},
            problems=audit.problems,
        )
    if namesakes := [x.key for x in specs if x.name == key]:
        return page(request, "design_missing", 300, key=key, namesakes=namesakes)
    if not listing.is_ready or (":" in key and not audit.is_current):
        return page(request, "design_missing", key=key, namesakes=[])
    if not key:
        raise NotFound("This address names no design.")
    raise NotFound(
        f"There is no design `{key}`. Its file may have been moved or deleted."
    )


def _spec_values(spec: Spec, specs: Sequence[Spec], asked: Asked) -> dict[str, Any]:
    callees, verdict = _callees(spec, specs), spec.verdict
    return {
        "spec": spec,
        "summary": designs.of_spec(spec),
        "shown": _of_spec(spec, asked, tuple(callees.items())),
        "length": verdict and verdict.passed and length_in_words(verdict),
        "can_walk": spec.facts and not any(map(prevents_walk, spec.findings)),
        "graphs": {name: (key, name) for name, key in callees.items()},
        "callers": list(_callers(spec, specs)),
    }


def _callees(spec: Spec, specs: Sequence[Spec]) -> dict[str, str]:
    """The key of each graph that it calls. Another project may have one of the same name."""
    if (facts := spec.drawn) is None:
        return {}
    by_path = {x.path.as_posix(): x.key for x in specs}
    found = {
        x.name: x.key for x in specs if x.settings == spec.settings and not x.facts
    }
    names = {*(call.graph.name for call in facts.graph.calls), *facts.callees}
    for name, graph in facts.callees.items():
        if graph.source.path in by_path:
            found[name] = by_path[graph.source.path]
    return {name: key for name, key in found.items() if name in names}


def _callers(spec: Spec, specs: Sequence[Spec]) -> Iterator[tuple[Spec, str]]:
    for other in specs:
        calls = other.facts.graph.calls_by_node if other.facts else ()
        nodes = {
            node.name: None for node, call in calls if call.graph.name == spec.name
        }
        if nodes and _callees(other, specs).get(spec.name) == spec.key:
            yield from ((other, name) for name in nodes)


# An open page asks again and again, and mostly nothing has changed.
@lru_cache(16)
def _of_spec(spec: Spec, asked: Asked, callees: tuple[tuple[str, str], ...]) -> Shown:
    findings = listed(spec.findings)
    if (facts := spec.drawn) is None:
        return Shown(None, findings)
    # The findings of a broken text say nothing of the last good picture.
    marks = fault_marks(facts, spec.findings) if spec.verdict else Marks()
    shown, selected = Shown(None, findings), None
    if spec.verdict and (chosen := findings.get(asked.finding or "")):
        marks = finding_marks(facts, [chosen.finding])
        shown = _stepped(shown, chosen, trail(chosen.finding, facts), asked)
        selected = _current(shown, lambda x: START if x is None else id_of(x))
    elif asked.node is not None:
        name = facts.graph.was_nodes.get(asked.node, asked.node)
        shown = shown._replace(detail=design_nodes.of_spec(facts, name))
        selected = id_of(name, "g" if name in facts.graph.groups else "n")
    links = _links(facts, spec.key, dict(callees))
    return shown._replace(drawing=diagram(draw(facts, marks), links.get, selected))


def _links(facts: Facts, key: str, callees: Mapping[str, str]) -> dict[str, str]:
    graph = facts.graph
    links = {id_of(name): addresses.design(key, node=name) for name in graph.nodes}
    for name in graph.groups:
        ids = (id_of(name, prefix) for prefix in _PARTS_OF_A_GROUP)
        links |= dict.fromkeys(ids, addresses.design(key, node=name))
    for name in callees.keys() & facts.callees.keys():
        links[id_of(name, "c")] = addresses.design(callees[name])
        for node in facts.callees[name].nodes:
            links[id_of(f"{name}/{node}", "c")] = addresses.design(
                callees[name], node=node
            )
    return links


def _of_audited(graph: Audited, asked: Asked) -> Shown:
    shown = Shown(None, listed(graph.findings))
    picture, selected = graph.picture, None
    if chosen := shown.findings.get(asked.finding or ""):
        picture = _only(picture, graph.marked[[*shown.findings].index(chosen.id)])
        shown = _stepped(shown, chosen, trail(chosen.finding), asked)
        selected = _current(shown, lambda x: box_id(x or ""))
    elif asked.node is not None:
        shown = shown._replace(detail=design_nodes.of_audited(graph, asked.node))
        selected = box_id(asked.node)
    links = {box_id(x): addresses.design(graph.key, node=x) for x in graph.nodes}
    return shown._replace(drawing=diagram(picture, links.get, selected))


def _only(picture: Picture, marked: Marked) -> Picture:
    arrows = enumerate(picture.arrows)
    return picture._replace(
        boxes=[box._replace(marked=box.id in marked.boxes) for box in picture.boxes],
        arrows=[x._replace(marked=index in marked.arrows) for index, x in arrows],
    )


def _stepped(shown: Shown, chosen: Listed, found: Trail, asked: Asked) -> Shown:
    return shown._replace(chosen=chosen, trail=found, step=found.number(asked.step))


def _current(shown: Shown, id: Callable[[str | None], str]) -> str | None:
    if shown.trail.stops:
        return id(shown.trail.stops[shown.step - 1].node)
    node = shown.chosen and shown.chosen.finding.node
    return id(node) if node else None
