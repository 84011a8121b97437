"""Taking a failed run back to just before it failed, for a manual retry.

The document of such a run keeps, under `retry`, what differed at that moment.
"""

import json
from copy import copy

from ..values.encoding import to_text
from ..values.wording import Refused
from .documents import Document, child_document, parse, require, root_document
from .frames import Frame
from .graph import AnyGraph

_SAME_AS_AFTER = ("format", "graph", "types", "gates", "guards")


def keep_retry_point(graph: AnyGraph, frame: Frame, document: Document) -> Document:
    """Add to a root's document, if it has just failed and called no body since."""
    if (before := frame.before_failure) is None:
        return document
    undone, trail = 0, frame.trail
    while trail is not before.trail:
        undone, trail = undone + 1, trail[0]
    point = root_document(graph, _due_again(before))
    point = {key: x for key, x in point.items() if key not in _SAME_AS_AFTER}
    point["state"] = {
        name: data
        for name, data in point["state"].items()
        if getattr(before.state, name) is not getattr(frame.state, name)
    }
    return document | {"retry": point | _below(graph, before) | {"undone": undone}}


def keep_part(graph: AnyGraph, part: Frame) -> None:
    """A part that is about to fail keeps how far its called graph had got."""
    part.retry_from = to_text(_below(graph, part))


def rewound(document: Document) -> tuple[Document, int]:
    """The run with its failed node due, and how many entries of `visited` that undoes."""
    run = f"run {document['id']!r}"
    if document["status"] != "failed":
        raise Refused(f"{run} has not failed, so there is nothing to retry")
    if (point := document.get("retry")) is None:
        why = "it did not go straight from a failed body to its end"
        why = "it was cancelled" if document["cancelled"] else why
        raise Refused(f"{run} cannot be retried: {why}; start a new run")
    require(type(point) is dict and type(point.get("state")) is dict, "retry")
    if "refused" in point:
        raise Refused(f"{run} cannot be retried: {point['refused']}")
    before = {key: document[key] for key in _SAME_AS_AFTER} | point
    before["state"] = document["state"] | point["state"]
    before["version"] = document["version"] + 1
    require(type(undone := before.pop("undone", None)) is int, "retry")
    return parse(to_text(before)), undone


def _due_again(frame: Frame) -> Frame:
    frame = copy(frame)
    frame.status, frame.effect_pending, frame.repeatable = "ready", False, False
    frame.attempt = frame.starts = frame.wait_version = 0
    frame.due = frame.since = frame.key = None
    return frame


def _below(graph: AnyGraph, frame: Frame) -> Document:
    try:
        return {"children": _children(graph, frame)}
    except Refused as error:
        return {"refused": str(error)}


def _children(graph: AnyGraph, frame: Frame) -> Document:
    """What is finished or waits stays, and what has failed is due again."""
    documents = {}
    for key, child in frame.children.items():
        own = graph if child.trail is None else graph.callees[key]
        if child.status != "failed":
            kept = _due_again(child) if child.status == "ready" else child
        elif child.before_failure is not None:
            kept = _due_again(child.before_failure)
        elif child.retry_from:
            documents[key] = json.loads(child.retry_from)
            if reason := documents[key].get("refused"):
                raise Refused(reason)
            continue
        elif child.trail is not None and own.acts:
            why = "did not go straight from a failed body to its end"
            raise Refused(f"the called graph `{own.name}` {why}, and may have acted")
        else:
            continue  # it begins again
        documents[key] = child_document(own, kept) | {"children": _children(own, kept)}
    return documents
