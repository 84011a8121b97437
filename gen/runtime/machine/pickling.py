"""A run's frames as plain data for `pickle`, and back into a graph that may have changed.

A pickle holds values and not their JSON, so it follows `was` but cannot be migrated.
"""

from typing import Any

from ..values.wording import Refused, describe
from . import fitting, migrating
from .frames import FIELDS, Frame, extend, new_frame, visited
from .graph import AnyGraph, graph_of
from .renaming import Saved, renamed, trail_names
from .rewriting import incompatible, require_not_newer


def flattened(frame: Frame) -> Saved:
    """Pickle would recurse into a trail, and keep a state's fields only by position."""
    values = {name: getattr(frame, name) for name in FIELDS}
    if (state := frame.state) is not None:
        values["state"] = {x: getattr(state, x) for x in graph_of(state).schema.kinds}
        values["class"] = type(state)
    children = {key: flattened(child) for key, child in frame.children.items()}
    return values | {"trail": visited(frame.trail), "children": children}


def unflattened(values: Saved) -> Frame:
    values = dict(values)
    if "unsure" in values:  # its name in format 1
        values["effect_pending"] = pending = values.pop("unsure")
        values["repeatable"] = pending and values["status"] == "ready"
    if (state := values.get("state")) is not None:
        cls = values.pop("class", None)
        graph = graph_of(state if cls is None else object.__new__(cls))
        if cls is None:  # format 1 held the state itself
            names = (name for name in graph.schema.kinds if hasattr(state, name))
            values["state"] = {name: getattr(state, name) for name in names}
        try:
            values = _followed(graph, values)
        except Refused as error:
            raise incompatible(graph, values.get("id", ""), error) from None
    children = values.get("children", {}).items()
    values["children"] = {key: unflattened(child) for key, child in children}
    return new_frame(values | {"trail": extend(None, values["trail"])})


def _followed(graph: AnyGraph, values: Saved) -> Saved:
    require_not_newer(graph, version := values.get("spec_version", 1))
    if migrating.due(graph, version):
        raise Refused("a pickle cannot go through `migrate`: save the run with `dumps`")
    saved = values | {"current": values["trail"][-1]}
    was, new = trail_names(graph, saved), renamed(graph, saved)
    fitting.require_node(graph, new.pop("current"))
    if rejected := new.get("rejected"):
        new["rejected"] = rejected._replace(node=was.get(rejected.node, rejected.node))
    new["trail"] = [was.get(name, name) for name in values["trail"]]
    return new | {"state": _state(graph, new["state"]), "spec_version": graph.version}


def _state(graph: AnyGraph, values: Saved) -> Any:
    try:
        return graph.schema.build(values)
    except (Refused, AttributeError) as error:  # a record may lack a new field
        fix = "rename a field with `was`, or save the run with `dumps`"
        raise Refused(f"{describe(error)}: {fix}") from None
