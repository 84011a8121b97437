"""An event or a resolution, on its way from a sender to the wait that it is for.

Its values are encoded for one graph. The sender does not know which graph the wait is
in, so it guesses, and a workflow that knows better names the right one.
"""

import json
from collections.abc import Iterable
from typing import Any

from ..execute.answers import Answers, check_by
from ..machine.events import read_values
from ..machine.graph import AnyGraph
from ..values.encoding import decode_update, encode_update, to_text
from ..values.record_kind import Record
from ..values.wording import Refused, describe
from .payloads import STATE_LIMIT, Declined, within_limit

Asked = dict[str, Any]  # the arguments of `send` or `resolve`, but for the values

_LONGEST_NAME = 500


def check_name(by: object) -> None:
    """Any record must be able to hold it."""
    check_by(by)
    if isinstance(by, str) and len(by) > _LONGEST_NAME:
        raise Refused(f"`by` is a name, of at most {_LONGEST_NAME} characters")


def likely_graphs(root: AnyGraph, asked: Asked) -> list[AnyGraph]:
    """Those with a node that could take the request."""

    def could_take(graph: AnyGraph) -> bool:
        if "event" not in asked:
            return bool(graph.guard_nodes)
        waiting = (node for node in graph.nodes.values() if node.status == "waiting")
        return any(asked["event"] == event for node in waiting for event in node.rows)

    graphs = {root.name: root} | root.family  # the root is the likeliest
    return [*filter(could_take, graphs.values())] or [root]


def pack_request(graphs: Iterable[AnyGraph], asked: Asked, values: Any) -> str:
    """The request, for the first of these graphs that it suits. Raises `Declined`."""
    problems = []
    for graph in graphs:
        try:
            data = None if values is None else _encode(graph, asked, values)
            return within_limit(to_text(asked | {"values": data}), "it", STATE_LIMIT)
        except Exception as error:  # noqa: BLE001 - reading a value may run its code
            problems.append(describe(error))
    raise Declined("Refused", problems[0])


def _declared(graph: AnyGraph, asked: Asked) -> Record | None:
    event, nodes = asked.get("event"), graph.nodes.values()
    if not isinstance(event, str):
        return None
    return next((x.event_values[event] for x in nodes if event in x.event_values), None)


def _encode(graph: AnyGraph, asked: Asked, values: Any) -> dict[str, Any]:
    """Whether the wait writes these fields is left for the workflow to say."""
    schema, data = graph.schema, dict[str, Any](graph=graph.name)
    if (declared := _declared(graph, asked)) is not None:
        given, values = read_values(declared, values, schema.kinds, schema)
        data["declared"] = declared.encode(given)
    return data | encode_update(schema, schema.check_update(values, schema.kinds))


def apply_request(root: AnyGraph, answers: Answers, request: str) -> None:
    """Raises `Refused` as `answers` does, and `Declined` after a wrong guess."""
    asked = json.loads(request)
    values = asked["values"] and _decode(root, answers, asked)
    at, version, by = asked.get("at"), asked.get("version"), asked.get("by")
    if "event" in asked:
        answers.send(asked["event"], values, at, version, by)
    else:
        answers.resolve(asked["happened"], values, asked["retry"], at, version, by)


def _decode(root: AnyGraph, answers: Answers, asked: Asked) -> Any:
    data, at, version = asked["values"], asked.get("at"), asked.get("version")
    try:
        place = answers.find("waiting" if "event" in asked else "in_doubt", at, version)
    except Refused:
        return {}  # it is refused again, whatever its values
    if data.get("graph", root.name) != place.graph.name:
        raise Declined("Elsewhere", place.graph.name)
    values = decode_update(place.graph.schema, data)
    if (declared := _declared(place.graph, asked)) is not None:
        values |= declared.decode(data.get("declared", {}))
    return values
