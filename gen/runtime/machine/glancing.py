"""Telling at a glance that a saved run fits, without reading its large values."""

from dataclasses import MISSING

from ..contract import ENDED
from ..values.encoding import decode_values
from ..values.wording import Refused
from . import fitting, migrating
from .documents import Document, bare_frame
from .frames import Frame
from .graph import AnyGraph
from .places import is_at_rest
from .rewriting import follow


def outline(graph: AnyGraph, document: Document) -> Frame | None:
    """The root's frame, with no state. None if only reading it can tell whether it fits.

    Its children, its large values and the program's own classes are taken on trust.
    """
    version, was = document["spec_version"], graph.was_fields
    if document["graph"] != graph.name or migrating.due(graph, version):
        return None
    large = [was.get(name, name) for name in document.get("pieces", ())]
    try:
        frame = bare_frame(document := follow(graph, document))
        if "outputs" in document and is_at_rest(frame):  # that is its children's status
            frame.status = "ready"
        fitting.fit_position(graph, frame, frame.current)
        if is_retyped := document["types"] != graph.schema.type_names:
            fitting.fit_types(graph, document["types"])
        _check_values(graph, document["state"], {*large, *graph.schema.editable})
    except Refused:
        return None
    if frame.status in ENDED:
        return frame
    if document.get("guards", {}) != graph.guard_nodes:
        return None
    for gate in graph.gate_nodes.keys() & frame.approved.keys():
        if is_retyped or not frame.approved[gate].keys() >= {*graph.covers[gate]}:
            return None
    return frame


def _check_values(graph: AnyGraph, saved: Document, trusted: set[str]) -> None:
    schema = graph.schema
    fields = vars(schema.cls)["__dataclass_fields__"]
    for name in fields.keys() - saved.keys():
        if fields[name].default is fields[name].default_factory is MISSING:
            raise Refused(f"`{name}` has no value")
    small = {name: data for name, data in saved.items() if name not in trusted}
    schema.check_update(decode_values(schema, small), small)
