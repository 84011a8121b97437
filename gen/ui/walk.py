"""`/walk`: the walk that an address describes, replayed on the design as it is now."""

import shlex
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from gen.diagnostics.findings import Finding
from gen.emit.diagram.picture import draw
from gen.errors import CannotRun
from gen.operate.designs.catalog import Catalog
from gen.operate.designs.spec import Spec
from gen.operate.walks.starting_values import starting_values
from gen.operate.walks.tour_command import command_for
from gen.operate.walks.touring import Tour
from gen.operate.walks.walking import Walk, prevents_walk
from gen.runtime.values.wording import Refused
from gen.ui import walk_parts as parts
from gen.ui.diagram import diagram
from gen.ui.pages import NotFound, page, query
from gen.ui.site import site_of
from gen.ui.walk_address import WalkAddress, choices_in, in_query, texts_in


def show(request: Request) -> Response:
    asked, catalog = query(request), site_of(request).catalog
    key = asked.get("graph", "")
    if (spec := catalog.spec(key)) is None:
        for graph in catalog.audits.findings(None).graphs:
            if graph.key == key:
                command = shlex.join(["gen", "import", graph.path])
                return page(request, "walk_audited", graph=graph, command=command)
        raise NotFound(f"There is no design `{key}` to walk.")
    if (errors := _errors(spec, catalog)) or spec.verdict is None:
        return page(request, "walk_refused", spec=spec, errors=errors)
    contents = _contents(spec, tuple(asked.items()))
    # Not among what is kept, since a slow layout may arrive only for a later request.
    drawing = diagram(contents["picture"], selected=contents["selected"])
    return page(request, "walk", spec=spec, drawing=drawing, **contents)


def _errors(spec: Spec, catalog: Catalog) -> list[Finding]:
    """What would stop `gen run`, in this spec or in one that it calls."""
    findings = [*spec.findings]
    if spec.verdict:
        verdicts = (spec.verdict, *spec.verdict.callees)
        findings += [x for callee in verdicts[1:] for x in callee.findings]
        called = {call.graph.name for x in verdicts for call in x.graph.calls}
        if unread := called - spec.verdict.facts.callees.keys():
            others = [x for x in catalog.specs(lambda _: False) if x.name in unread]
            findings += [x for other in others for x in other.findings]
    return [*filter(prevents_walk, findings)]


@lru_cache(8)  # an open page asks for the same again and again
def _contents(spec: Spec, pairs: tuple[tuple[str, str], ...]) -> Mapping[str, Any]:
    facts, asked = spec.facts, dict(pairs)
    assert facts is not None
    given, choices = dict(texts_in(asked)), choices_in(asked)
    values = starting_values(facts, given)
    texts = {x.field.name: x.text for x in values if x.text}
    here = WalkAddress(spec.key, tuple(texts.items()))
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
    return {**contents, "picture": draw(facts), "selected": None}
