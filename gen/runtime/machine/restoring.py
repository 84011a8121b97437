"""Reading a saved run's frames back into a graph that may have changed."""

from typing import Any

from ..contract import Rejected
from ..values.encoding import (
    decode_writes,
)
from ..values.wording import Refused
from . import fitting
from .calls import make_whole, start_call
from .children import count_parts, part_at
from .clocks import Clock, system_clock
from .documents import (
    Document,
    bare_child,
    bare_frame,
    is_texts,
    outputs_of,
    parse,
    require,
)
from .frames import Frame, extend, visited
from .graph import AnyGraph, Work
from .keys import child_nonce
from .places import is_at_rest
from .renaming import trail_names
from .rewriting import (
    children_of,
    follow,
    in_called,
    incompatible,
    refuse_if_whole,
    require_not_newer,
)
from .tables import Call

_UNDO = "undo that until no run is part way through it"


def loads(graph: AnyGraph, text: str | bytes) -> Frame:
    document = parse(text)
    names, rejected = document.get("visited", ()), document.get("rejected")
    require(is_texts(names), "visited")
    frame = read_root(graph, document, extend(None, names))
    if rejected is not None:
        require(is_texts(rejected) and len(rejected) == 3, "rejected")
        event, node, reason = rejected
        frame.rejected = Rejected(event, graph.was_nodes.get(node, node), reason)
    return frame


def read_root(
    graph: AnyGraph, document: Document, trail: Any, clock: Clock = system_clock
) -> Frame:
    """It leaves the document's `state` as the data that the frame's was read from."""
    if was := trail_names(graph, document):
        trail = extend(None, (was.get(name, name) for name in visited(trail)))
    today = followed(graph, document)
    document["state"] = today["state"]
    return read_followed(graph, today, trail, clock)


def followed(graph: AnyGraph, document: Document) -> Document:
    """A root's document after `migrate` and `was`: itself, if they change nothing."""
    if document["graph"] != graph.name:
        cause = Refused(
            f"it is a run of `{document['graph']}`: open it with that graph"
        )
        raise incompatible(graph, document["id"], cause)
    try:
        return follow(graph, document)
    except Refused as error:
        raise incompatible(graph, document["id"], error) from error.__cause__


def read_followed(
    graph: AnyGraph, document: Document, trail: Any, clock: Clock
) -> Frame:
    """`read_root`, for a document and a trail that have today's names."""
    frame = bare_frame(document)
    frame.clock, status = clock, frame.status
    # A run that was cancelled while it did not fit has kept its children as data.
    has_children = bool(document.get("children")) and status != "cancelled"
    try:
        if has_children and is_at_rest(frame):  # its status is that of its children
            frame.status = "ready"
        fitting.fit_position(graph, frame, document["current"])
        if trail is not None and frame.was.get(trail[1]) == frame.current:
            trail = (trail[0], frame.current)  # another node has taken its old name
        require(trail is not None and trail[1] == document["current"], "visited")
        frame.trail, frame.status = trail, status
        fitting.fit_state(graph, frame, document)
        if "children" in document and status != "cancelled":
            _read_children(graph, frame, document)
        require(
            bool(frame.children) or not (has_children and is_at_rest(frame)), "status"
        )
    except Refused as error:
        raise incompatible(graph, frame.id, error) from None
    return frame


def _read_children(graph: AnyGraph, frame: Frame, document: Document) -> None:
    """A child that no longer fits the spec is left out, so its work is done again."""
    documents, work = children_of(document), graph.nodes[frame.current].work
    if documents and work is not None:
        if work.fans_out:
            _read_parts(frame, work, document)
        else:
            _read_call(frame, work, (frame.state,), documents)
    _refuse_if_lost(frame, documents)
    if frame.children and work is not None and "outputs" in document:
        require(type(saved := document["outputs"]) is dict, "outputs")
        if any(
            saved.get(method, now) != now for method, now in outputs_of(work).items()
        ):
            raise Refused(
                f"`{work.name}` is under way, and what it takes back has changed: {_UNDO}"
            )


def _refuse_if_lost(frame: Frame, documents: Document) -> None:
    for key, document in documents.items():
        if key not in frame.children:
            refuse_if_whole(key, document, f"the call has changed: {_UNDO}")


def _read_parts(frame: Frame, work: Work, document: Document) -> None:
    if work.each and document.get("each", work.each.field) != work.each.field:
        raise Refused(
            f"`{work.name}` is part way through another list than it now takes: {_UNDO}"
        )
    documents, frame.children = document["children"], {}
    for index in range(count_parts(work, frame.state)):
        key, own, args = part_at(work, frame.state, index)
        if key not in documents:
            continue
        part, below = _child_frame(frame, documents[key]), children_of(documents[key])
        require(part.trail is None, "current")
        if part.status == "done":
            try:
                part.writes = decode_writes(own.schema, documents[key], own.writes)
            except Refused:
                continue
        elif own.calls_whole:
            part.nonce = child_nonce(frame, key)
        _read_call(part, own, args, below)
        _refuse_if_lost(part, below)
        frame.children[key] = part


def _child_frame(parent: Frame, document: Document) -> Frame:
    frame = bare_child(document)
    frame.id, frame.clock = parent.id, parent.clock
    return frame


def _read_call(
    frame: Frame, work: Work, args: tuple[Any, ...], documents: Document
) -> None:
    if (call := work.call) is None or call.graph.name not in documents:
        return
    graph, document = call.graph, documents[call.graph.name]
    if "state" in document:
        child = _read_whole(frame, graph, document)
    elif (replayed := _replay(frame, work, call, args, document)) is None:
        return
    else:
        child = replayed
    if child.nonce:
        make_whole(frame, call, child)
    _read_children(graph, child, document)
    frame.children = {graph.name: child}


def _read_whole(caller: Frame, graph: AnyGraph, document: Document) -> Frame:
    child = _child_frame(caller, document)
    try:
        fitting.fit_position(graph, child, child.current)
        fitting.fit_state(graph, child, document)
        if "writes" in document:
            child.writes = decode_writes(graph.schema, document, graph.schema.kinds)
    except Refused as error:
        raise in_called(graph, error) from None
    return child


def _replay(
    caller: Frame, work: Work, call: Call, args: tuple[Any, ...], document: Document
) -> Frame | None:
    """A called graph that was saved as its writes, unless it has to begin again."""
    graph, started = call.graph, start_call(caller, work, call, args)
    if not isinstance(started, Frame):
        return None
    if "current" not in document:  # it is still in its first node
        return None if started.nonce else started
    require(type(document["current"]) is str and not document.get("nonce"), "current")
    given, child = started.state, _child_frame(caller, document)
    try:
        require_not_newer(graph, child.spec_version)
    except Refused as error:
        raise in_called(graph, error) from None
    if graph.is_saved_whole:
        return None  # its spec has gained steps or waits, which it may have gone past
    try:
        fitting.fit_position(graph, child, child.current)
        writable = graph.schema.kinds.keys() - graph.owned
        child.writes = decode_writes(graph.schema, document, writable)
        values = graph.schema.replay(given, child.writes)
    except Refused:
        return None
    child.state = graph.schema.assign(given, values | fitting.mirrored(graph, child))
    return child
