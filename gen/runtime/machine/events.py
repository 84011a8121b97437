"""Which events a waiting frame accepts, and what they do to it."""

from typing import Any

from ..contract import Rejected
from ..values.wording import Refused, describe, listing, show
from . import approvals
from .core import CheckSavable, check_answer, enter, first_row
from .frames import Frame
from .graph import AnyGraph, CompiledNode
from .tables import Edge

_APPROVE = "approve"  # the one event that sets a gate's field


def apply_event(
    graph: AnyGraph,
    frame: Frame,
    event: Any,
    values: Any,
    version: object,
    check: CheckSavable | None = None,
    at: object = None,
) -> None:
    """Follow the event's row, or change nothing but `rejected`."""
    node = graph.nodes[frame.trail[1]]
    try:
        if frame.status != "waiting":
            raise Refused(f"the run is {frame.status}, not waiting for an event")
        if at is not None or version is not None:
            check_answer(frame, at, version)
        edge, state = _accept(graph, frame, node, event, values, check)
    except Exception as error:  # noqa: BLE001 - no event raises, whatever it carries
        frame.rejected = rejection(frame, event, describe(error))
        return
    frame.state = state
    if node.gate is not None and edge[1] == _APPROVE:
        frame.state = graph.schema.assign(state, {node.gate: True})
        approvals.record(graph, frame, node.gate)
    frame.rejected = None
    frame.version += 1
    enter(graph, frame, graph.transitions[edge], "exit", edge[1])


def rejection(frame: Frame, event: object, reason: str) -> Rejected:
    name = event if isinstance(event, str) else show(event)
    return Rejected(name, frame.current, reason)


def _accept(
    graph: AnyGraph,
    frame: Frame,
    node: CompiledNode,
    event: Any,
    values: Any,
    check: CheckSavable | None,
) -> tuple[Edge, Any]:
    """The row that the event takes, and the state with its values applied."""
    rows = node.rows.get(event) if isinstance(event, str) else None
    if rows is None:
        raise Refused(f"`{node.name}` accepts only {listing(accepted(graph, frame))}")
    schema, state = graph.schema, frame.state
    if values is None:
        return first_row(graph, rows, state), state
    # Every condition sees every value, or a value could hide from a row that tests it.
    writes = {name: None for row in rows for name in node.event_writes.get(row, ())}
    update = schema.check_update(values, writes)
    state = schema.detach(state, update)  # the event may yet be refused
    state = schema.assign(state, schema.reduce(state, update))
    edge = first_row(graph, rows, state)
    if extra := [k for k in update if k not in node.event_writes.get(edge, ())]:
        raise Refused(f"the row that holds does not write {listing(extra)}")
    if check is not None:
        check(schema, frame.state, state, update)
    return edge, state


def accepted(graph: AnyGraph, frame: Frame) -> tuple[Any, ...]:
    """The events that the frame has rows for now."""
    return tuple(graph.nodes[frame.current].rows if frame.status == "waiting" else ())
