"""A run as versioned JSON, and the way back into a graph that may have changed."""

import json
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from ..contract import IncompatibleRun, Rejected
from ..values.encoding import (
    decode_update,
    decode_values,
    encode_state,
    encode_update,
    encode_values,
    text_around,
)
from ..values.wording import Refused, describe, show
from .children import count_parts, part_at, start_call
from .frames import EMPTY, SAVED, Frame, extend, new_frame, visited
from .graph import AnyGraph, Work

Document = dict[str, Any]


def _from_format_1(document: Document) -> Document:
    document["effect_pending"] = document.pop("unsure", None)
    return document | {"spec_version": 1, "approved": {}, "attempt": 0, "due": None}


# The first turns a document of format 1 into one of format 2, and so on.
_UPGRADES: list[Callable[[Document], Document]] = [_from_format_1]
FORMAT = len(_UPGRADES) + 1

_NAMES = [name for name, _, _ in SAVED]
_saved_values = attrgetter(*_NAMES)
_ROOT_KEYS = {"graph": str, "current": str, "state": dict, "types": dict, "gates": dict}


def root_document(graph: AnyGraph, frame: Frame) -> Document:
    """The root frame, less what grows with a run: `visited` and `children`."""
    return {
        "format": FORMAT,
        "graph": graph.name,
        "current": frame.current,
        **dict(zip(_NAMES, _saved_values(frame))),
        "state": encode_state(graph.schema, frame.state),
        "types": graph.schema.type_names,
        "gates": graph.gate_nodes,
    }


def child_document(graph: AnyGraph, frame: Frame) -> Document:
    """What a child has gained since it began. Its parent's state gives the rest."""
    document = {
        name: value
        for name, default, _ in SAVED
        if (value := getattr(frame, name)) != default
    }
    if frame.update is not None:
        document["update"] = encode_update(graph.schema, frame.update)
    elif frame.trail is not None:
        changes, document["appended"] = graph.schema.changes(frame.given, frame.state)
        document["state"] = encode_values(graph.schema, changes)
        document["current"] = frame.current
    return document


def children_documents(graph: AnyGraph, frame: Frame) -> Document:
    documents = {}
    for key, child in frame.children.items():
        own = graph if child.trail is None else graph.callees[key]
        documents[key] = child_document(own, child)
        if child.children:
            documents[key]["children"] = children_documents(own, child)
    return documents


def document_text(document: Document) -> str:
    return text_around(document, document.get("state", {}))


def dumps(graph: AnyGraph, frame: Frame) -> str:
    document = root_document(graph, frame)
    document["children"] = children_documents(graph, frame)
    document["rejected"], document["visited"] = frame.rejected, visited(frame.trail)
    return document_text(document)


def loads(graph: AnyGraph, text: str | bytes) -> Frame:
    document = parse(text)
    names, rejected = document.get("visited", ()), document.get("rejected")
    require(_is_texts(names), "visited")
    frame = read_root(graph, document, extend(None, names))
    if rejected is not None:
        require(_is_texts(rejected) and len(rejected) == 3, "rejected")
        frame.rejected = Rejected(*rejected)
    return frame


def parse(text: str | bytes) -> Document:
    """A root document in the present format, whatever its graph."""
    try:
        document: Document = json.loads(text)
    except (TypeError, ValueError, RecursionError) as error:
        raise IncompatibleRun(f"not a saved run: {describe(error)}") from None
    if not isinstance(document, dict) or "format" not in document:
        raise IncompatibleRun("not a saved run: it has no `format`")
    if document["format"] not in range(1, FORMAT + 1):
        raise IncompatibleRun(
            f"the run is saved in format {show(document['format'])}, and this code "
            f"reads up to format {FORMAT}: build it again with a newer gen"
        )
    for upgrade in _UPGRADES[int(document["format"]) - 1 :]:
        document = upgrade(document)
    for key, expected in _ROOT_KEYS.items():
        if type(document.get(key)) is not expected:
            raise _damaged(key)
    _check_saved(document)
    return document


def require(sound: bool, key: str) -> None:
    if not sound:
        raise _damaged(key)


def _damaged(key: str) -> IncompatibleRun:
    return IncompatibleRun(f"the saved run is damaged: `{key}` is missing or wrong")


def _check_saved(document: Document) -> None:
    for name, default, kind in SAVED:
        value = document.get(name, ...)
        if value is default or type(value) is kind.exact:
            continue
        try:
            document[name] = EMPTY if value == {} == default else kind.check(value)
        except Refused:
            raise _damaged(name) from None


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def read_root(graph: AnyGraph, document: Document, trail: Any) -> Frame:
    frame = new_frame({name: document[name] for name in _NAMES})
    try:
        if document["graph"] != graph.name:
            raise Refused(f"it is a run of `{document['graph']}`")
        _check_position(graph, frame, document["current"])
        frame.state = _read_state(graph, frame, document)
    except Refused as error:
        problem = f"run {frame.id!r} does not fit `{graph.name}`: {error}"
        mend = "open it with code built from the spec that saved it"
        raise IncompatibleRun(f"{problem}; {mend}") from None
    require(trail is not None and trail[1] == document["current"], "visited")
    frame.trail = trail
    if "children" in document:
        _read_children(graph, frame, document)
    return frame


def _check_position(graph: AnyGraph, frame: Frame, name: str) -> None:
    if frame.spec_version > graph.version:
        raise Refused(f"it is of version {frame.spec_version}, not {graph.version}")
    frame.spec_version = graph.version
    node = graph.nodes.get(name)
    if node is None:
        raise Refused(f"it is at `{name}`, and that node is gone")
    if frame.status == "waiting" and node.status != "waiting":
        raise Refused(f"it waits at `{name}`, which no longer waits for events")
    if frame.status in ("ready", "running") and node.work is None:
        raise Refused(f"the body of `{name}` is due, and that node no longer has one")
    if (frame.effect_pending or frame.status == "in_doubt") and not node.irreversible:
        raise Refused(f"`{name}` may have happened, and it is no longer irreversible")


def _read_state(graph: AnyGraph, frame: Frame, document: Document) -> Any:
    schema = graph.schema
    for name in document["state"]:
        if name not in schema.kinds:
            raise Refused(f"its field `{name}` was removed")
        was, now = document["types"].get(name), schema.kinds[name].name
        if was != now:
            raise Refused(f"its field `{name}` changed type from {was} to {now}")
    for name in document["types"].keys() - document["state"].keys():
        raise _damaged(name)
    values = decode_values(schema, document["state"])
    for name, node in graph.gate_nodes.items():
        if document["gates"].get(name) != node:
            values[name] = False  # whoever set it, no person approved at this gate
    return schema.build(values | _owned_values(graph, frame))


def _owned_values(graph: AnyGraph, frame: Frame) -> dict[str, Any]:
    """Counters and `error_field` mirror the frame, even if the spec gained them later."""
    limits = graph.limits.items()
    values: dict[str, Any] = {
        x.counter: frame.counts.get(node, 0) for node, x in limits if x.counter
    }
    if graph.error_field is not None:
        values[graph.error_field] = frame.error
    return values


def _read_children(graph: AnyGraph, frame: Frame, document: Document) -> None:
    """A child that no longer fits the spec is left out, so its work is done again."""
    documents, work = _children_of(document), graph.nodes[frame.current].work
    if not documents or work is None:
        return
    if not work.fans_out:
        _read_call(frame, work, (frame.state,), documents)
        return
    frame.children = {}
    for index in range(count_parts(work, frame.state)):
        key, own, args = part_at(work, frame.state, index)
        if key in documents and (part := _read_part(own, args, documents[key])):
            frame.children[key] = part


def _children_of(document: Document) -> Document:
    documents: Document = document.get("children", {})
    require(type(documents) is dict, "children")
    require(all(type(each) is dict for each in documents.values()), "children")
    return documents


def _child_frame(document: Document) -> Frame:
    saved = {name: document.get(name, default) for name, default, _ in SAVED}
    _check_saved(saved)
    return new_frame(saved)


def _read_part(work: Work, args: tuple[Any, ...], document: Document) -> Frame | None:
    part = _child_frame(document)
    if part.status == "done":
        try:
            update = decode_update(work.schema, document.get("update"))
            part.update = work.schema.check_update(update, work.writes)
        except Refused:
            return None
    _read_call(part, work, args, _children_of(document))
    return part


def _read_call(
    frame: Frame, work: Work, args: tuple[Any, ...], documents: Document
) -> None:
    if work.call is None or work.call.graph.name not in documents:
        return
    graph = work.call.graph
    document, child = documents[graph.name], start_call(work, work.call, args)
    if not isinstance(child, Frame):
        return
    if "current" in document:  # or else it is still in its first node
        given, child = child.given, _child_frame(document)
        child.given, child.trail = given, (None, document["current"])
        for key, expected in {"current": str, "state": dict, "appended": list}.items():
            require(type(document.get(key)) is expected, key)
        try:
            _check_position(graph, child, child.current)
            child.state = _read_changes(graph, child, document)
        except Refused:
            return
    _read_children(graph, child, document)
    frame.children = {graph.name: child}


def _read_changes(graph: AnyGraph, child: Frame, document: Document) -> Any:
    schema = graph.schema
    changes = decode_values(schema, document["state"]) | _owned_values(graph, child)
    values = schema.check_update(changes, schema.kinds)
    for name in document["appended"]:
        if not isinstance(name, str) or not isinstance(values.get(name), list):
            raise Refused(f"{show(name)} is no list")
        values[name] = [*(getattr(child.given, name) or ()), *values[name]]
    return schema.check_state(schema.assign(child.given, values))
