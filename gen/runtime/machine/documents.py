"""A run as versioned JSON: writing it, and testing that what is read is sound."""

import json
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from ..contract import IncompatibleRun
from ..values.encoding import (
    encode_state,
    encode_writes,
    text_around,
)
from ..values.wording import Refused, describe, show
from .frames import EMPTY, Frame, compile_function, visited
from .graph import AnyGraph, Work

Document = dict[str, Any]
_Write = Callable[[Frame, Document], None]


def _from_format_1(document: Document) -> Document:
    document["effect_pending"] = pending = document.pop("unsure", None)
    # Its runs were put in doubt as they were read, unless the step was idempotent.
    document["repeatable"] = pending is True and document.get("status") == "ready"
    return document


# The first turns a document of format 1 into one of format 2, and so on.
_UPGRADES: list[Callable[[Document], Document]] = [_from_format_1]
FORMAT = len(_UPGRADES) + 1

_WHOLE_KEYS = {"current": str, "state": dict, "types": dict, "gates": dict}

# For each field that is saved as it is: its name, default and kind, and whether it is
# written even at its default.
_SAVED = [
    (each.name, each.default, each.metadata["kind"], "always" in each.metadata)
    for each in fields(Frame)
    if each.metadata
]


def _writer(is_root: bool) -> _Write:
    """Puts a frame's saved fields into its document. A child leaves out every default."""
    lines = (
        ("" if always and is_root else f"if frame.{name} != default_{name}: ")
        + f"document[{name!r}] = frame.{name}"
        for name, _, _, always in _SAVED
        if is_root or name != "id"
    )
    write: _Write = compile_function("write", "frame, document", *lines)
    return write


_write_root, _write_child = _writer(True), _writer(False)

# Gives a frame with the saved fields of a document that has them all.
_read_saved: Callable[[dict[str, Any]], Frame] = compile_function(
    "read",
    "document",
    "frame = Frame()",
    *(
        f"frame.{each.name} = "
        + (f"document[{each.name!r}]" if each.metadata else f"default_{each.name}")
        for each in fields(Frame)
    ),
    "return frame",
)


def root_document(
    graph: AnyGraph, frame: Frame, state: Document | None = None
) -> Document:
    """The root frame, less what grows with a run: `visited` and `children`.

    `state` is its state, if the caller has that encoded already.
    """
    document = {"format": FORMAT, "graph": graph.name, "current": frame.trail[1]}
    _write_root(frame, document)
    if graph.callees and graph.called_versions:
        document["called_versions"] = graph.called_versions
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
        document["outputs"] = outputs_of(work)
        if work.branches:  # for a reader that has no graph, and must name their waits
            document["branches"] = {each.method: each.name for each in work.branches}
    return document


def outputs_of(work: Work) -> Document:
    """For each call, whence each output comes, and whether the child was given it too."""
    return {
        each.method: {k: [x, k in call.shared] for k, x in (call.output or {}).items()}
        for each in work.branches or [work]
        if (call := each.call) is not None
    }


def child_document(
    graph: AnyGraph, frame: Frame, state: Document | None = None
) -> Document:
    """Unless it is saved whole, just what a child has gained since it began."""
    document: Document = {}
    _write_child(frame, document)
    if frame.writes is not None:
        document |= encode_writes(graph.schema, frame.writes)
    if frame.trail is not None:
        document["current"] = frame.current
        if frame.nonce:
            return _with_state(document, graph, frame, state)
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
    require(type(guards) is dict and is_texts(list(guards.values())), "guards")
    for name in document["types"].keys() ^ document["state"].keys():
        raise _damaged(name)


def require(sound: bool, key: str) -> None:
    if not sound:
        raise _damaged(key)


def _damaged(key: str) -> IncompatibleRun:
    return IncompatibleRun(f"the saved run is damaged: `{key}` is missing or wrong")


def _check_saved(document: Document, is_root: bool) -> None:
    """Fill in the keys that were left out, and check the others."""
    for name, default, kind, always in _SAVED:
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
    frame = _read_saved(document)
    frame.trail = (None, document["current"]) if "current" in document else None
    return frame


def bare_child(document: Document) -> Frame:
    """A child's frame, as far as it can be read without its graph."""
    if "state" in document:
        _check_whole(document, False)
    else:
        _check_saved(document, False)
    return bare_frame(document)


def is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
