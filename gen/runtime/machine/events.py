"""What moves a waiting frame: an event, or its timer."""

from collections.abc import Mapping
from typing import Any

from ..values.kinds import Kind, construct, in_field
from ..values.record_kind import Record
from ..values.schema import Schema, Values, as_writes
from ..values.wording import Refused, listing, not_among, show
from . import approvals, core, levels, rules, writes
from .clocks import to_datetime
from .frames import Frame
from .graph import AnyGraph, CompiledNode
from .outcome import Failure, failure, logged
from .tables import Edge

_APPROVE = "approve"  # the one event that sets a gate's field


def apply_event(
    graph: AnyGraph,
    frame: Frame,
    event: Any,
    values: Any,
    check: core.CheckSavable | None = None,
    covered: Values | None = None,
) -> None:
    """Follow the event's row. If this raises, whatever the class, nothing has changed.

    `covered` gets the values that the event approves, if any.
    """
    node, schema = graph.nodes[frame.trail[1]], graph.schema
    rows = node.rows.get(event) if isinstance(event, str) else None
    if rows is None:
        raise Refused(f"`{node.name}` accepts only {listing(accepted(graph, frame))}")
    timer = levels.next_timer(graph, frame) if frame.timers else None
    if timer is not None and timer[0] <= frame.clock():
        raise Refused(f"its time was up at {to_datetime(timer[0])}")
    edge, update, args = _choose(graph, node, rows, event, values, frame.state)
    state, assigned = args[0], {}
    if node.rules and edge in node.rules:
        rules.require(node.rules[edge], state)
    if node.sets and edge in node.sets:
        assigned = writes.evaluate(graph, node.sets[edge], "set", *args)
        state = schema.assign(state, assigned)
    if check is not None and (update or assigned):
        check(schema, frame.state, state, update | assigned)

    frame.state = state
    frame.version += 1
    if frame.writes is not None:
        writes.log(graph, frame, [as_writes(update), writes.replacing(assigned)])
    if (target := graph.transitions[edge]) is None:
        return  # the run stays, so not even an `approve` opens the gate
    if node.gate is not None and event == _APPROVE:
        frame.state = schema.assign(state, {node.gate: True})
        approvals.record(graph, frame, node.gate)
        if covered is not None:
            covered.update({x: getattr(state, x) for x in graph.covers[node.gate]})
    frame.since = None
    core.enter(graph, frame, target, "exit", f"the event `{event}`")


def _choose(
    graph: AnyGraph,
    node: CompiledNode,
    rows: list[Edge],
    event: str,
    values: Any,
    state: Any,
) -> tuple[Edge, Values, tuple[Any, ...]]:
    """The row that holds, what it writes, and what its condition was called with."""
    declared = node.event_values.get(event)
    if values is None and declared is None:
        return core.first_row(graph, rows, state), {}, (state,)
    schema = graph.schema
    writable = {name: None for row in rows for name in node.event_writes.get(row, ())}
    given = None
    if declared is not None:
        given, values = read_values(declared, values, writable, schema)
    # Every condition sees an undeclared value, or it could hide from a row that tests it.
    loose = schema.check_update(values, writable)
    state = _with(schema, state, loose)
    if declared is None:
        edge, update = core.first_row(graph, rows, state), loose
        args: tuple[Any, ...] = (state,)
    else:
        for edge in rows:
            names = [k for k in node.event_writes.get(edge, ()) if k in declared.fields]
            own = schema.check_update({k: getattr(given, k) for k in names}, writable)
            update, args = loose | own, (_with(schema, state, own), given)
            if core.holds(edge, args):
                break
        else:
            raise core.none_holds(graph, rows)
    if extra := [k for k in loose if k not in node.event_writes.get(edge, ())]:
        raise Refused(f"the row that holds does not write {listing(extra)}")
    return edge, update, args


def _with(schema: Schema, state: Any, update: Values) -> Any:
    if not update:
        return state
    state = schema.detach(state, update)  # the event may yet be refused
    return schema.assign(state, schema.reduce(state, update))


def read_values(
    declared: Record, values: Any, writable: Mapping[str, Any], schema: Schema
) -> tuple[Any, Values]:
    """A declared event's own values as its record, and those that only a row names."""
    if values is None:
        values = {}
    if not isinstance(values, Mapping):
        raise Refused(f"expected a dict of values or None, got {show(values)}")
    own, others = {}, {}
    for name, value in values.items():
        if name in declared.fields:
            own[name] = _either_form(declared.fields[name], value, name)
        elif name in writable:
            others[name] = _either_form(schema.kinds[name], value, name, keep=True)
        else:
            raise not_among(name, {**declared.fields, **writable}, "among its values")
    return declared.check(construct(declared.cls, own)), others


def _either_form(kind: Kind, value: Any, name: str, keep: bool = False) -> Any:
    """A value may come as itself or as its JSON. With `keep`, a bad one is passed on."""
    try:
        try:
            return kind.check(value)
        except Refused:
            return kind.parse(value)
    except (Refused, RecursionError) as error:
        if keep:
            return value
        raise in_field(name, error) from None


def accepted(graph: AnyGraph, frame: Frame) -> tuple[Any, ...]:
    """The events that the frame has rows for now."""
    return tuple(graph.nodes[frame.current].rows if frame.status == "waiting" else ())


def fire(
    graph: AnyGraph, frame: Frame, check: core.CheckSavable | None = None
) -> tuple[str, Failure | None]:
    """Follow the earliest timer. Gives whose it was, and the failure of its `set`."""
    timer = levels.next_timer(graph, frame)
    assert timer is not None and timer[1].timer is not None
    name, after = timer[1].name, timer[1].timer
    # A group's deadline may lead to a node inside it, and must not fire again there.
    frame.timers, frame.since = {**frame.timers, name: None}, None
    if after.set is not None:
        try:
            assigned = writes.evaluate(graph, after.set, "set", frame.state)
            state = graph.schema.assign(frame.state, assigned)
            if check is not None:
                check(graph.schema, frame.state, state, assigned)
        except Refused as error:
            failed = logged(frame.id, failure(frame.current, "failed:", error))
            core.fail(graph, frame, failed.text)
            return name, failed
        frame.state = state
        writes.log(graph, frame, [writes.replacing(assigned)])
    frame.version += 1
    core.enter(graph, frame, after.to, "timer", "the timer")
    return name, None
