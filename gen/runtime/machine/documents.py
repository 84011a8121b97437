"""A run as versioned JSON, and the way back into a graph that may have changed."""

import json
from collections.abc import Callable
from typing import Any

from ..contract import IncompatibleRun, Rejected
from ..values.encoding import (
    decode_writes,
    encode_state,
    encode_writes,
    text_around,
)
from ..values.wording import Refused, describe, show
from . import attempts, fitting
from .calls import start_call
from .children import count_parts, part_at
from .frames import EMPTY, SAVED, Frame, extend, read_saved, visited, write_saved
from .graph import AnyGraph, Work

Document = dict[str, Any]


def _from_format_1(document: Document) -> Document:
    document["effect_pending"] = pending = document.pop("unsure", None)
    # Its runs were put in doubt as they were read, unless the step was idempotent.
    document["repeatable"] = pending is True and document.get("status") == "ready"
    return document


# The first turns a document of format 1 into one of format 2, and so on.
_UPGRADES: list[Callable[[Document], Document]] = [_from_format_1]
FORMAT = len(_UPGRADES) + 1

_ROOT_KEYS = {"graph": str, "current": str, "state": dict, "types": dict, "gates": dict}


def root_document(
    graph: AnyGraph, frame: Frame, state: Document | None = None
) -> Document:
    """The root frame, less what grows with a run: `visited` and `children`.

    `state` is its state, if the caller has that encoded already.
    """
    document = {"format": FORMAT, "graph": graph.name, "current": frame.trail[1]}
    write_saved(frame, document)
    document["state"] = state or encode_state(graph.schema, frame.state)
    document["types"] = graph.schema.type_names
    document["gates"], document["guards"] = graph.gate_nodes, graph.guard_nodes
    if frame.effect_pending:  # for a reader that has no graph, and must show the doubt
        document["error_field"] = graph.error_field
    return _with_each(document, graph.nodes[frame.trail[1]].work)


def _with_each(document: Document, work: Work | None) -> Document:
    """Items are saved by their index, so the frame says which list they are of."""
    if work is not None and work.each is not None:
        document["each"] = work.each.field
    return document


def child_document(graph: AnyGraph, frame: Frame) -> Document:
    """What a child has gained since it began. Its parent's state gives the rest."""
    document = {
        name: value
        for name, default, _, _ in SAVED
        if (value := getattr(frame, name)) != default
    }
    if frame.writes is not None:
        document |= encode_writes(graph.schema, frame.writes)
    if frame.trail is not None:
        document["current"] = frame.current
        _with_each(document, graph.nodes[frame.current].work)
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
    if frame.status == "running":  # this copy has no driver, as after a crash
        frame.status = "ready"
        attempts.recover(graph, frame)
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
    _check_saved(document, True)
    require(bool(document["nonce"]), "nonce")
    guards = document.get("guards", {})
    require(type(guards) is dict and _is_texts(list(guards.values())), "guards")
    for name in document["types"].keys() ^ document["state"].keys():
        raise _damaged(name)
    return document


def require(sound: bool, key: str) -> None:
    if not sound:
        raise _damaged(key)


def _damaged(key: str) -> IncompatibleRun:
    return IncompatibleRun(f"the saved run is damaged: `{key}` is missing or wrong")


def _check_saved(document: Document, is_root: bool) -> None:
    """Fill in the keys that were left out, and check the others."""
    for name, default, kind, always in SAVED:
        if name not in document:
            if always and is_root:
                raise _damaged(name)
            document[name] = default
        elif (value := document[name]) is default or type(value) is kind.exact:
            continue
        else:
            try:
                document[name] = EMPTY if value == {} == default else kind.check(value)
            except Refused:
                raise _damaged(name) from None


def bare_frame(document: Document) -> Frame:
    """The frame of a checked document, as far as it can be read without its graph."""
    frame = read_saved(document)
    frame.trail = (None, document["current"]) if "current" in document else None
    return frame


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def read_root(graph: AnyGraph, document: Document, trail: Any) -> Frame:
    frame = bare_frame(document)
    try:
        if document["graph"] != graph.name:
            raise Refused(f"it is a run of `{document['graph']}`")
        fitting.fit_position(graph, frame, document["current"])
        require(trail is not None and trail[1] == document["current"], "visited")
        frame.trail = trail
        fitting.fit_state(graph, frame, document)
        if "children" in document:
            _read_children(graph, frame, document)
    except Refused as error:
        problem = f"run {frame.id!r} does not fit `{graph.name}`: {error}"
        mend = "open it with code built from the spec that saved it"
        raise IncompatibleRun(f"{problem}; {mend}") from None
    return frame


def _read_children(graph: AnyGraph, frame: Frame, document: Document) -> None:
    """A child that no longer fits the spec is left out, so its work is done again."""
    documents, work = _children_of(document), graph.nodes[frame.current].work
    if not documents or work is None:
        return
    if not work.fans_out:
        _read_call(frame, work, (frame.state,), documents)
        return
    if work.each and document.get("each", work.each.field) != work.each.field:
        raise Refused(
            f"`{work.name}` is part way through another list than it now takes"
        )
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
    _check_saved(document, False)
    return bare_frame(document)


def _read_part(work: Work, args: tuple[Any, ...], document: Document) -> Frame | None:
    part = _child_frame(document)
    require(part.trail is None, "current")
    if part.status == "done":
        try:
            part.writes = decode_writes(work.schema, document, work.writes)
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
        require(type(document["current"]) is str, "current")
        given, child = child.state, _child_frame(document)
        try:
            fitting.fit_position(graph, child, child.current)
            writable = graph.schema.kinds.keys() - graph.owned
            child.writes = decode_writes(graph.schema, document, writable)
            values = graph.schema.replay(given, child.writes)
        except Refused:
            return
        child.state = graph.schema.assign(
            given, values | fitting.mirrored(graph, child)
        )
    _read_children(graph, child, document)
    frame.children = {graph.name: child}
