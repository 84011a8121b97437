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
from . import fitting
from .calls import make_whole, start_call
from .children import count_parts, part_at
from .clocks import Clock, system_clock
from .frames import EMPTY, SAVED, Frame, extend, read_saved, visited, write_saved
from .graph import AnyGraph, Work
from .keys import child_nonce
from .places import is_at_rest
from .tables import Call

Document = dict[str, Any]


def _from_format_1(document: Document) -> Document:
    document["effect_pending"] = pending = document.pop("unsure", None)
    # Its runs were put in doubt as they were read, unless the step was idempotent.
    document["repeatable"] = pending is True and document.get("status") == "ready"
    return document


# The first turns a document of format 1 into one of format 2, and so on.
_UPGRADES: list[Callable[[Document], Document]] = [_from_format_1]
FORMAT = len(_UPGRADES) + 1

_WHOLE_KEYS = {"current": str, "state": dict, "types": dict, "gates": dict}


def root_document(
    graph: AnyGraph, frame: Frame, state: Document | None = None
) -> Document:
    """The root frame, less what grows with a run: `visited` and `children`.

    `state` is its state, if the caller has that encoded already.
    """
    document = {"format": FORMAT, "graph": graph.name, "current": frame.trail[1]}
    write_saved(frame, document)
    return _with_state(document, graph, frame, state)


def _with_state(
    document: Document, graph: AnyGraph, frame: Frame, state: Document | None = None
) -> Document:
    """Add the frame's state, and what the spec said of it."""
    document["state"] = state or encode_state(graph.schema, frame.state)
    document["types"] = graph.schema.type_names
    document["gates"], document["guards"] = graph.gate_nodes, graph.guard_nodes
    if frame.effect_pending:  # for a reader that has no graph, and must show the doubt
        document["error_field"] = graph.error_field
    return _with_work(document, graph.nodes[frame.trail[1]].work)


def _with_work(document: Document, work: Work | None) -> Document:
    """What the spec said of the work, which its saved children depend on."""
    if work is None:
        return document
    if work.each is not None:
        document["each"] = work.each.field  # items are saved by their index
    if work.calls_whole:
        document["outputs"] = _outputs(work)
        if work.branches:  # for a reader that has no graph, and must name their waits
            document["branches"] = {each.method: each.name for each in work.branches}
    return document


def _outputs(work: Work) -> Document:
    """For each call, whence each output comes, and whether the child was given it too."""
    return {
        each.method: {k: [x, k in call.shared] for k, x in (call.output or {}).items()}
        for each in work.branches or [work]
        if (call := each.call) is not None
    }


def child_document(graph: AnyGraph, frame: Frame) -> Document:
    """Unless it is saved whole, just what a child has gained since it began."""
    document = {
        name: value
        for name, default, _, _ in SAVED
        if (value := getattr(frame, name)) != default
    }
    if frame.writes is not None:
        document |= encode_writes(graph.schema, frame.writes)
    if frame.trail is not None:
        document["current"] = frame.current
        if frame.nonce:
            return _with_state(document, graph, frame)
        _with_work(document, graph.nodes[frame.current].work)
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
    require(type(document.get("graph")) is str, "graph")
    _check_whole(document, True)
    return document


def _check_whole(document: Document, is_root: bool) -> None:
    for key, expected in _WHOLE_KEYS.items():
        if type(document.get(key)) is not expected:
            raise _damaged(key)
    _check_saved(document, is_root)
    require(bool(document["nonce"]), "nonce")
    guards = document.get("guards", {})
    require(type(guards) is dict and _is_texts(list(guards.values())), "guards")
    for name in document["types"].keys() ^ document["state"].keys():
        raise _damaged(name)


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


def read_root(
    graph: AnyGraph, document: Document, trail: Any, clock: Clock = system_clock
) -> Frame:
    frame = bare_frame(document)
    frame.clock, status = clock, frame.status
    has_children = bool(document.get("children"))
    try:
        if document["graph"] != graph.name:
            raise Refused(f"it is a run of `{document['graph']}`")
        if has_children and is_at_rest(frame):  # its status is that of its children
            frame.status = "ready"
        fitting.fit_position(graph, frame, document["current"])
        require(trail is not None and trail[1] == document["current"], "visited")
        frame.trail, frame.status = trail, status
        fitting.fit_state(graph, frame, document)
        if "children" in document:
            _read_children(graph, frame, document)
        require(
            bool(frame.children) or not (has_children and is_at_rest(frame)), "status"
        )
    except Refused as error:
        problem = f"run {frame.id!r} does not fit `{graph.name}`: {error}"
        mend = "open it with code built from the spec that saved it"
        raise IncompatibleRun(f"{problem}; {mend}") from None
    return frame


def _read_children(graph: AnyGraph, frame: Frame, document: Document) -> None:
    """A child that no longer fits the spec is left out, so its work is done again."""
    documents, work = _children_of(document), graph.nodes[frame.current].work
    if documents and work is not None:
        if work.fans_out:
            _read_parts(frame, work, document)
        else:
            _read_call(frame, work, (frame.state,), documents)
    _refuse_if_lost(frame, documents)
    if frame.children and work is not None and "outputs" in document:
        require(type(saved := document["outputs"]) is dict, "outputs")
        if any(saved.get(method, now) != now for method, now in _outputs(work).items()):
            raise Refused(
                f"`{work.name}` is under way, and what it takes back has changed"
            )


def _refuse_if_lost(frame: Frame, documents: Document) -> None:
    """But one that is saved whole may have been answered, or have had an effect."""

    def is_whole(document: Document) -> bool:
        below = _children_of(document).values()
        return bool(document.get("nonce")) or any(map(is_whole, below))

    for key, document in documents.items():
        if key not in frame.children and is_whole(document):
            raise Refused(
                f"`{key}` was begun, and its work would be lost or done again"
            )


def _read_parts(frame: Frame, work: Work, document: Document) -> None:
    if work.each and document.get("each", work.each.field) != work.each.field:
        raise Refused(
            f"`{work.name}` is part way through another list than it now takes"
        )
    documents, frame.children = document["children"], {}
    for index in range(count_parts(work, frame.state)):
        key, own, args = part_at(work, frame.state, index)
        if key not in documents:
            continue
        part, below = _child_frame(frame, documents[key]), _children_of(documents[key])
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


def _children_of(document: Document) -> Document:
    documents: Document = document.get("children", {})
    require(type(documents) is dict, "children")
    require(all(type(each) is dict for each in documents.values()), "children")
    return documents


def bare_child(document: Document) -> Frame:
    """A child's frame, as far as it can be read without its graph."""
    if "state" in document:
        _check_whole(document, False)
    else:
        _check_saved(document, False)
    return bare_frame(document)


def _child_frame(parent: Frame, document: Document) -> Frame:
    frame = bare_child(document)
    frame.clock = parent.clock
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
        raise Refused(f"in the called graph `{graph.name}`, {error}") from None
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
