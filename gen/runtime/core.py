"""The rules of a run: enter a node, apply an event, complete a body, fail.

There is no I/O, clock or randomness here, beyond handing tracebacks to `logging`.
A function that raises `Refused` has left its cursor as it was.
"""

from collections.abc import Callable, Collection
from typing import Any

from .contract import Rejected
from .graph import AnyGraph, Place
from .outcome import Failure, Outcome, failure
from .run import Cursor
from .state import Values
from .tables import Edge
from .wording import Refused, describe, listing, show

# A durable driver's test of a new state and the fields that changed in it.
# It raises `Refused` for what the driver could not save.
Vet = Callable[[Any, Collection[str]], None]

APPROVE = "approve"  # the one event that sets a gate's field
_NO_TRAIL: Any = None


def start(graph: AnyGraph, state: Any, id: str, nonce: str) -> Cursor:
    if not isinstance(id, str):
        raise Refused(f"a run's id is text, not {show(id)}")
    state = graph.schema.check_state(state)
    for name in graph.owned:
        if getattr(state, name):
            raise Refused(f"`{name}` belongs to the graph and cannot be preset")
    for name in graph.max_fields:
        if getattr(state, name) < 1:
            raise Refused(f"`{name}` is a limit, so it must be at least 1")
    cursor = Cursor()
    cursor.id = id
    cursor.nonce = nonce
    cursor.state = state
    cursor.trail = _NO_TRAIL
    cursor.version = 0
    cursor.counts = cursor.rounds = {}
    cursor.error = ""
    cursor.failed_at = cursor.rejected = None
    cursor.unsure = False
    enter(graph, cursor, graph.start)
    return cursor


def enter(graph: AnyGraph, cursor: Cursor, name: str, event: str | None = None) -> None:
    """Move to a node, and on through any without a body, until the run has to stop."""
    origin, turned_away = cursor.trail, None
    while True:
        place = graph.places[name]
        if not place.plain:
            if (limit := place.limit) is not None:
                most = limit.max
                if isinstance(most, str):
                    most = int(getattr(cursor.state, most))
                if cursor.counts.get(name, 0) >= most:
                    turned_away = f"`{name}` reached its limit of {most}"
                    name = limit.otherwise
                    continue
            _record_entry(graph, cursor, place)
            if place.terminal == "failure" and not cursor.error:
                how = turned_away or _route_in_words(cursor, origin, event, name)
                _set_error(graph, cursor, how, None)
        cursor.trail = (cursor.trail, name)
        if place.status is not None:
            cursor.status = place.status
            return
        try:
            target = _leave(graph, cursor, place, {})
        except Refused as error:
            target = _blame(graph, cursor, failure(name, "failed:", error).text)
        if target is None:
            return
        name = target


def _record_entry(graph: AnyGraph, cursor: Cursor, place: Place) -> None:
    """Apply the node's resets, count the entry and clear its gate."""
    owned: Values = {}
    for node, limit in place.resets_limits:
        if node in cursor.counts:
            cursor.counts = {k: n for k, n in cursor.counts.items() if k != node}
            if limit.counter is not None:
                owned[limit.counter] = 0
    for node, step in place.resets_steps:
        cursor.rounds = {**cursor.rounds, node: cursor.rounds.get(node, 0) + 1}
        owned[step.guard] = False
    if place.limit is not None:
        count = cursor.counts.get(place.name, 0) + 1
        cursor.counts = {**cursor.counts, place.name: count}
        if place.limit.counter is not None:
            owned[place.limit.counter] = count
    if place.gate is not None and getattr(cursor.state, place.gate):
        owned[place.gate] = False
    if owned:
        cursor.state = graph.schema.assign(cursor.state, owned)


def _route_in_words(cursor: Cursor, origin: Any, event: str | None, name: str) -> str:
    if event is not None:
        return f"the event `{event}` at `{origin[1]}` led to `{name}`"
    if cursor.trail is _NO_TRAIL:
        return f"the run started at `{name}`"
    return f"`{cursor.current}` led to `{name}`"


def apply_event(
    graph: AnyGraph,
    cursor: Cursor,
    event: Any,
    values: Any,
    version: object,
    vet: Vet | None = None,
) -> None:
    """Follow the event's row, or change nothing but `rejected`."""
    place = graph.places[cursor.trail[1]]
    try:
        edge, state = _accept(graph, cursor, place, event, values, version, vet)
    except Exception as error:  # noqa: BLE001 - no event raises, whatever it carries
        cursor.rejected = rejection(cursor, event, describe(error))
        return
    if place.gate is not None and edge[1] == APPROVE:
        state = graph.schema.assign(state, {place.gate: True})
    cursor.state = state
    cursor.rejected = None
    cursor.version += 1
    enter(graph, cursor, graph.transitions[edge], edge[1])


def rejection(cursor: Cursor, event: object, reason: str) -> Rejected:
    name = event if isinstance(event, str) else show(event)
    return Rejected(name, cursor.current, reason)


def _accept(
    graph: AnyGraph,
    cursor: Cursor,
    place: Place,
    event: Any,
    values: Any,
    version: object,
    vet: Vet | None,
) -> tuple[Edge, Any]:
    """The row that the event takes, and the state with its values applied."""
    if cursor.status != "waiting":
        raise Refused(f"the run is {cursor.status}, not waiting for an event")
    if version is not None and version != cursor.version:
        raise Refused(f"it is for version {show(version)}, not {cursor.version}")
    rows = place.rows.get(event) if isinstance(event, str) else None
    if rows is None:
        raise Refused(f"`{place.name}` accepts only {listing(events(graph, cursor))}")
    schema, state = graph.schema, cursor.state
    if values is None:
        return _first_row(rows, state), state
    # Every condition sees every value, or a value could hide from a row that tests it.
    update = schema.check_update(values, event_writes(graph, rows))
    state = schema.assign(state, schema.reduce(state, update))
    edge = _first_row(rows, state)
    if extra := [k for k in update if k not in graph.event_writes.get(edge, ())]:
        raise Refused(f"the row that holds does not write {listing(extra)}")
    if vet is not None:
        vet(state, update)
    return edge, state


def event_writes(graph: AnyGraph, rows: list[Edge]) -> list[str]:
    """The fields that any of an event's rows writes."""
    names = (name for row in rows for name in graph.event_writes.get(row, ()))
    return list(dict.fromkeys(names))


def _first_row(rows: list[Edge], state: Any) -> Edge:
    for edge in rows:
        try:
            if len(edge) == 2 or edge[2] is None or edge[2](state):
                return edge
        except Exception as error:
            raise Refused(f"a condition raised {describe(error)}") from error
    raise Refused("none of its conditions holds")


def events(graph: AnyGraph, cursor: Cursor) -> tuple[Any, ...]:
    return tuple(
        graph.places[cursor.current].rows if cursor.status == "waiting" else ()
    )


def settle(
    graph: AnyGraph,
    cursor: Cursor,
    place: Place,
    outcome: Outcome,
    last: bool,
    vet: Vet | None = None,
) -> Failure | None:
    """Complete the node with an attempt's outcome, or say why that cannot be done.

    After the `last` attempt, the node then fails.
    """
    if not isinstance(outcome, Failure):
        goto, update = outcome
        try:
            values = graph.schema.reduce(cursor.state, update) if update else {}
            complete(graph, cursor, place, values, goto, vet)
            return None
        except Refused as error:
            outcome = failure(place.name, "failed:", error)
    if last:
        fail(graph, cursor, outcome.text)
    return outcome


def complete(
    graph: AnyGraph,
    cursor: Cursor,
    place: Place,
    values: Values,
    goto: str | None = None,
    vet: Vet | None = None,
) -> None:
    """The node's work succeeded: write the reduced values and take its exit."""
    if place.irreversible is not None:
        values[place.irreversible.guard] = True
    target = _leave(graph, cursor, place, values, goto, vet)
    cursor.version += 1
    cursor.unsure = False
    if target is not None:
        enter(graph, cursor, target)


def _leave(
    graph: AnyGraph,
    cursor: Cursor,
    place: Place,
    values: Values,
    goto: str | None = None,
    vet: Vet | None = None,
) -> str | None:
    """Write the values, and give the next node, or None if the run ended."""
    mended = cursor.error and (
        cursor.failed_at == place.name or place.terminal == "success"
    )
    if mended and graph.error_field is not None:
        values[graph.error_field] = ""
    state = graph.schema.assign(cursor.state, values) if values else cursor.state
    if vet is not None:
        vet(state, values)
    if place.terminal is None:
        target = graph.transitions.get((place.name, goto))
        if target is None:
            target = graph.transitions[_first_row(place.rows[None], state)]
    else:
        target = None
        cursor.status = "done" if place.terminal == "success" else "failed"
    cursor.state = state
    if mended:
        cursor.error, cursor.failed_at = "", None
    return target


def fail(graph: AnyGraph, cursor: Cursor, text: str) -> None:
    """The current node failed, and nothing that it did is in doubt."""
    cursor.version += 1
    cursor.unsure = False
    if (target := _blame(graph, cursor, text)) is not None:
        enter(graph, cursor, target)


def _blame(graph: AnyGraph, cursor: Cursor, text: str) -> str | None:
    """Record a failure, and give the node it leads to, or None if the run ended."""
    _set_error(graph, cursor, text, cursor.current)
    target = graph.on_error.get(cursor.current)
    if target is None:
        cursor.status = "failed"
    return target


def _set_error(graph: AnyGraph, cursor: Cursor, text: str, node: str | None) -> None:
    cursor.error, cursor.failed_at = text, node
    if graph.error_field is not None:
        cursor.state = graph.schema.assign(cursor.state, {graph.error_field: text})


def doubt(graph: AnyGraph, cursor: Cursor, text: str) -> None:
    """Stop at an irreversible step whose outcome is unknown."""
    cursor.version += 1
    cursor.status = "in_doubt"
    _set_error(graph, cursor, text, cursor.current)


def is_exposed(graph: AnyGraph, cursor: Cursor) -> bool:
    """Whether a crash now would leave the run in doubt."""
    if cursor.status != "ready" or not cursor.unsure:
        return False
    step = graph.places[cursor.current].irreversible
    return step is None or not step.idempotent


def recover(graph: AnyGraph, cursor: Cursor) -> None:
    """Account for a call of an irreversible step that was recorded but never ended."""
    if is_exposed(graph, cursor):
        text = f"`{cursor.current}` was interrupted, so its outcome is unknown"
        doubt(graph, cursor, text)


def resolve(
    graph: AnyGraph,
    cursor: Cursor,
    happened: object,
    update: Any,
    retry: object,
    vet: Vet | None = None,
) -> None:
    """Settle a run that is in doubt."""
    if cursor.status != "in_doubt":
        raise Refused(f"the run is {cursor.status}, not in_doubt: nothing to resolve")
    if not isinstance(happened, bool) or not isinstance(retry, bool):
        raise Refused("`happened` and `retry` must each be True or False")
    if happened and retry:
        raise Refused("a step that happened cannot be retried")
    if not happened and update is not None:
        raise Refused("a step that did not happen has no update")
    place = graph.places[cursor.current]
    if happened:
        writes = place.work.writes if place.work else ()
        checked = graph.schema.check_update({} if update is None else update, writes)
        values = graph.schema.reduce(cursor.state, checked)
        complete(graph, cursor, place, values, None, vet)
    elif retry:
        cursor.version += 1
        cursor.status, cursor.unsure = "ready", False
    else:
        fail(graph, cursor, f"{cursor.error}; it was resolved as not having happened")
