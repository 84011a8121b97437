"""A run as versioned JSON, and the way back into a graph that may have changed."""

import json
from typing import Any, get_args

from .contract import IncompatibleRun, Rejected, Status
from .encoding import decode_values, encode_state, text_around
from .graph import AnyGraph
from .run import Cursor, extend, names_since
from .wording import Refused, describe, show

FORMAT = 1

_COPIED: dict[str, type | tuple[type, ...]] = {
    "id": str,
    "nonce": str,
    "version": int,
    "status": str,
    "counts": dict,
    "rounds": dict,
    "error": str,
    "failed_at": (str, type(None)),
    "unsure": bool,
}
_OTHERS = {"graph": str, "current": str, "state": dict, "types": dict, "gates": dict}


def to_document(graph: AnyGraph, cursor: Cursor) -> dict[str, Any]:
    """All of a run but `visited` and `rejected`, which a store keeps in its own way."""
    return {
        "format": FORMAT,
        "graph": graph.name,
        "current": cursor.current,
        **{name: getattr(cursor, name) for name in _COPIED},
        "state": encode_state(graph.schema, cursor.state),
        "types": graph.schema.type_names,
        "gates": graph.gate_nodes,
    }


def document_text(document: dict[str, Any]) -> str:
    return text_around(document, document["state"])


def dumps(graph: AnyGraph, cursor: Cursor) -> str:
    extra = {"rejected": cursor.rejected, "visited": names_since(cursor.trail)}
    return document_text(to_document(graph, cursor) | extra)


def parse(text: str | bytes) -> dict[str, Any]:
    """A document in a format that this release reads, whatever its graph."""
    try:
        document = json.loads(text)
    except (TypeError, ValueError, RecursionError) as error:
        raise IncompatibleRun(f"not a saved run: {describe(error)}") from None
    if not isinstance(document, dict) or "format" not in document:
        raise IncompatibleRun("not a saved run: it has no `format`")
    if document["format"] != FORMAT:
        raise IncompatibleRun(
            f"the run is saved in format {show(document['format'])}, and this code "
            f"reads format {FORMAT}: build it again with a newer gen"
        )
    for key, expected in (_COPIED | _OTHERS).items():
        _require(isinstance(document.get(key, ...), expected), key)
    _require(document["status"] in get_args(Status), "status")
    for key in ("counts", "rounds"):
        _require(all(type(n) is int and n > 0 for n in document[key].values()), key)
    return document


def _require(sound: bool, key: str) -> None:
    if not sound:
        raise IncompatibleRun(f"the saved run is damaged: `{key}` is missing or wrong")


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def loads(graph: AnyGraph, text: str | bytes) -> Cursor:
    document = parse(text)
    visited, rejected = document.get("visited", ()), document.get("rejected")
    _require(_is_texts(visited), "visited")
    cursor = from_document(graph, document, extend(None, visited))
    if rejected is not None:
        _require(_is_texts(rejected) and len(rejected) == 3, "rejected")
        cursor.rejected = Rejected(*rejected)
    return cursor


def from_document(graph: AnyGraph, document: dict[str, Any], trail: Any) -> Cursor:
    cursor = Cursor()
    for name in _COPIED:
        setattr(cursor, name, document[name])
    cursor.trail, cursor.rejected = trail, None
    try:
        if document["graph"] != graph.name:
            raise Refused(f"it is a run of `{document['graph']}`")
        _check_position(graph, cursor, document["current"])
        cursor.state = _read_state(graph, cursor, document)
    except Refused as error:
        problem = f"run {cursor.id!r} does not fit `{graph.name}`: {error}"
        mend = "open it with code built from the spec that saved it"
        raise IncompatibleRun(f"{problem}; {mend}") from None
    _require(trail is not None and trail[1] == document["current"], "visited")
    return cursor


def _check_position(graph: AnyGraph, cursor: Cursor, node: str) -> None:
    place = graph.places.get(node)
    if place is None:
        raise Refused(f"it is at `{node}`, and that node is gone")
    if cursor.status == "waiting" and place.status != "waiting":
        raise Refused(f"it waits at `{node}`, which no longer waits for events")
    if cursor.status in ("ready", "running") and place.work is None:
        raise Refused(f"the body of `{node}` is due, and that node no longer has one")
    if (cursor.unsure or cursor.status == "in_doubt") and not place.irreversible:
        raise Refused(f"`{node}` may have happened, and it is no longer irreversible")


def _read_state(graph: AnyGraph, cursor: Cursor, document: dict[str, Any]) -> Any:
    schema = graph.schema
    for name in document["state"]:
        if name not in schema.kinds:
            raise Refused(f"its field `{name}` was removed")
        was, now = document["types"].get(name), schema.kinds[name].name
        if was != now:
            raise Refused(f"its field `{name}` changed type from {was} to {now}")
    for name in document["types"]:
        _require(name in document["state"], name)
    values = decode_values(schema, document["state"])
    # An owned field shows the run's own records, even if the spec gained it later.
    for name, node in graph.gate_nodes.items():
        if document["gates"].get(name) != node:
            values[name] = False  # whoever set it, no person approved at this gate
    for node, limit in graph.limits.items():
        if limit.counter is not None:
            values[limit.counter] = cursor.counts.get(node, 0)
    if graph.error_field is not None:
        values[graph.error_field] = cursor.error
    return schema.build(values)
