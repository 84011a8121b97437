"""`/walk`: the walk that an address describes, replayed on the design as it is now."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from starlette.requests import Request
from starlette.responses import Response

from gen.analysis.facts import Facts
from gen.diagnostics.findings import Finding, Source
from gen.emit.diagram.picture import draw
from gen.errors import CannotRun
from gen.names import printable
from gen.operate.checking import sources_of
from gen.operate.repeating import command_for
from gen.operate.spec_state import Spec
from gen.operate.starting import starting_values
from gen.operate.touring import Tour
from gen.operate.walking import Walk, prevents_walk
from gen.runtime.values.wording import Refused
from gen.ui import walk_parts as parts
from gen.ui.diagram import diagram
from gen.ui.pages import NotFound, page, query
from gen.ui.site import site_of
from gen.ui.walk_address import WalkAddress, choices_in, in_query, texts_in


@dataclass(frozen=True)
class _Wanted:
    facts: Facts = field(compare=False)
    sources: tuple[Source, ...]  # which settle the facts
    query: tuple[tuple[str, str], ...]


def show(request: Request) -> Response:
    asked = query(request)
    key = asked.get("graph", "")
    specs = site_of(request).catalog.specs(lambda spec: spec.key == key)
    spec = next((x for x in specs if x.key == key), None)
    if spec is None:
        raise NotFound(f"There is no design `{printable(key)}` to walk.")
    shared = {"key": key, "graph": spec.name, "printable": printable}
    if (errors := _errors(spec, specs)) or spec.facts is None:
        return page(request, "walk_refused", 200, errors=errors, **shared)
    wanted = _Wanted(spec.facts, tuple(sources_of(spec.facts)), tuple(asked.items()))
    return page(request, "walk", 200, **_contents(wanted), **shared)


def _errors(spec: Spec, specs: list[Spec]) -> list[Finding]:
    """What would stop `gen run`, in this spec or in one that it calls."""
    callees = spec.verdict.callees if spec.verdict else ()
    findings = [*spec.findings, *(x for callee in callees for x in callee.findings)]
    if facts := spec.facts:
        graphs = (facts.graph, *facts.callees.values())
        unread = {x.graph.name for graph in graphs for x in graph.calls} - {*facts.callees}
        findings += [x for each in specs if each.name in unread for x in each.findings]
    return [*filter(prevents_walk, findings)]


@lru_cache(8)  # an open page asks for the same again and again
def _contents(wanted: _Wanted) -> Mapping[str, object]:
    facts, asked = wanted.facts, dict(wanted.query)
    given, choices = dict(texts_in(asked)), choices_in(asked)
    values = starting_values(facts, given)
    texts = {x.field.name: x.text for x in values if x.text}
    here = WalkAddress(asked["graph"], tuple(texts.items()))
    contents: dict[str, object] = {
        "here": here,
        "values": values,
        "left_out": sorted(given.keys() - texts.keys()),
        "is_unreadable": choices is None,
        "choices": in_query(choices or []),
        "refusal": "",
        "tour": None,
    }
    if not any(x.error or (x.is_needed and not x.text) for x in values):
        walk = Walk(facts.graph, texts, facts.callees)
        try:
            tour = Tour(walk, choices or [])
        except (CannotRun, Refused) as error:
            contents["refusal"] = str(error)
        else:
            command = command_for(tour, walk, texts) if tour.made else None
            described = parts.describe(tour, walk, here, asked.get("in"))
            return {**contents, **described, "tour": tour, "command": command}
    return {**contents, "drawing": diagram(draw(facts))}
