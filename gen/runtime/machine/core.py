"""How a frame moves: entering a node, leaving it, and failing at it.

A function of the core that raises `Refused` has left its frame as it was.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import MISSING
from typing import Any

from ..contract import ENDED, Status
from ..values.schema import Schema, Values, Writes
from ..values.wording import Refused, describe, listing
from . import approvals, errors, levels, rules, writes
from .frames import EMPTY, Frame, Move, Via, copy_frame
from .graph import AnyGraph, CompiledNode, Terminal
from .outcome import failure, logged
from .tables import Edge

# A durable driver's test of a write: (schema, old state, new state, fields written).
# It raises `Refused` for what the driver could not save.
CheckSavable = Callable[[Schema, Any, Any, Collection[str]], None]

ENDINGS: dict[Terminal, Status] = {"success": "done", "failure": "failed"}


def start(graph: AnyGraph, frame: Frame, state: Any) -> Frame:
    """Put a new frame at the graph's start."""
    frame.state = state = graph.schema.check_state(state)
    for name in graph.owned:
        if getattr(state, name):
            raise Refused(f"`{name}` belongs to the graph and cannot be preset")
    for name in graph.assigned:
        if getattr(state, name) != _default(graph.schema, name):
            raise Refused(f"only the graph assigns `{name}`, so it cannot be preset")
    for name in graph.max_fields:
        if getattr(state, name) < 1:
            raise Refused(f"`{name}` is a limit, so it must be at least 1")
    if graph.rules:
        rules.require(graph.rules, state)
    frame.spec_version, frame.was = graph.version, graph.was_nodes
    enter(graph, frame, graph.start, "start")
    return frame


def _default(schema: Schema, name: str) -> Any:
    field = vars(schema.cls)["__dataclass_fields__"][name]
    value = field.default_factory() if field.default is MISSING else field.default
    return schema.kinds[name].check(value)


def enter(graph: AnyGraph, frame: Frame, name: str, via: Via, cause: str = "") -> None:
    """Move to a node, and on through any without a body, until the run has to stop.

    `cause` names the event or the timer, for the `error` of a run that it ends.
    """
    origin, turned_away = frame.trail, None
    while True:
        if frame.moves is not None:
            frame.moves.append(Move(via, name))
        node = graph.nodes[name]
        if not node.entered_idly or graph.has_levels:
            if (limit := node.limit) is not None:
                most = limit.max
                if isinstance(most, str):
                    most = int(getattr(frame.state, most))
                if frame.counts.get(name, 0) >= most:
                    turned_away = f"`{name}` reached its limit of {most}"
                    name, via = limit.otherwise, "limit"
                    continue
            if not graph.has_levels:
                _record_entry(graph, frame, node)
            elif not _cross_levels(graph, frame, node):
                return
            if node.is_conditional and node.irreversible is not None:
                frame.needed = approvals.needed_now(node.irreversible, frame.state)
            if node.terminal == "failure" and not frame.error:
                how = turned_away or _route_in_words(frame, origin, cause, name)
                set_error(graph, frame, how, None)
        frame.trail = (frame.trail, name)
        if node.status is not None:
            frame.status = node.status
            return
        try:
            target, via = _leave(graph, frame, node, {}), "exit"
        except Refused as error:
            text = logged(frame.id, failure(name, "failed:", error)).text
            target, via = _record_failure(graph, frame, text), "error"
        if target is None:
            return
        name = target


def _cross_levels(graph: AnyGraph, frame: Frame, node: CompiledNode) -> bool:
    """False if an assignment failed, as by overflow. No edge leads on from that."""
    try:
        levels.leave(graph, frame, node)
        _record_entry(graph, frame, node)
        levels.arrive(graph, frame, node)
    except Refused as error:
        text = logged(frame.id, failure(node.name, "could not be entered:", error)).text
        set_error(graph, frame, text, None)
        frame.trail, frame.status = (frame.trail, node.name), "failed"
        return False
    return True


def _record_entry(graph: AnyGraph, frame: Frame, node: CompiledNode) -> None:
    """Apply the node's resets, count the entry and clear its gate."""
    owned: Values = {}
    for name, limit in node.resets_limits:
        if name in frame.counts:
            frame.counts = {k: n for k, n in frame.counts.items() if k != name}
            if limit.counter is not None:
                owned[limit.counter] = 0
    for name, step in node.resets_steps:
        frame.rounds = {**frame.rounds, name: frame.rounds.get(name, 0) + 1}
        owned[step.guard] = False
    if node.counts_rounds:
        frame.rounds = {**frame.rounds, node.name: frame.rounds.get(node.name, 0) + 1}
    if node.limit is not None:
        count = frame.counts.get(node.name, 0) + 1
        frame.counts = {**frame.counts, node.name: count}
        if node.limit.counter is not None:
            owned[node.limit.counter] = count
    if node.gate is not None and getattr(frame.state, node.gate):
        owned[node.gate] = False
        frame.approved = {k: x for k, x in frame.approved.items() if k != node.gate}
    if owned:
        frame.state = graph.schema.assign(frame.state, owned)


def _route_in_words(frame: Frame, origin: Any, cause: str, name: str) -> str:
    if cause:
        return f"{cause} at `{origin[1]}` led to `{name}`"
    if frame.trail is None:
        return f"the run started at `{name}`"
    return f"`{frame.current}` led to `{name}`"


def first_row(graph: AnyGraph, rows: list[Edge], state: Any) -> Edge:
    """The first row whose condition holds."""
    for edge in rows:
        if len(edge) == 2 or holds(edge, (state,)):
            return edge
    raise none_holds(graph, rows)


def holds(edge: Edge, args: tuple[Any, ...]) -> bool:
    try:
        return len(edge) == 2 or edge[2] is None or edge[2](*args)
    except Exception as error:
        raise Refused(f"a condition raised {describe(error)}") from error


def none_holds(graph: AnyGraph, rows: list[Edge]) -> Refused:
    texts = [text for row in rows if (text := graph.conditions.get(row[-1]))]
    quoted = f": {listing(texts)}" if texts else ""
    return Refused(f"none of its conditions holds{quoted}")


def complete(
    graph: AnyGraph,
    frame: Frame,
    node: CompiledNode,
    values: Values,
    goto: str | None = None,
    check: CheckSavable | None = None,
    updates: Iterable[Writes] = (),
    skipped: bool = False,
) -> None:
    """The node's work succeeded, or was skipped: write the values and take its exit.

    `updates` are what they were reduced from, for a called graph's log.
    """
    if (step := node.irreversible) is not None:
        values[step.guard] = True
    if node.rules and not skipped:
        rules.require(node.rules[None], graph.schema.assign(frame.state, values))
    target = _leave(graph, frame, node, values, goto, check, updates)
    if step is not None:
        frame.needed = ()
        if not skipped and (step.waived or step.needed_when):
            approvals.use(frame, step)
    end_work(frame)
    if target is not None:
        enter(graph, frame, target, "exit")


def _leave(
    graph: AnyGraph,
    frame: Frame,
    node: CompiledNode,
    values: Values,
    goto: str | None = None,
    check: CheckSavable | None = None,
    updates: Iterable[Writes] = (),
) -> str | None:
    """Write the values, and give the next node, or None if the run ended."""
    clears_error = frame.error and (
        frame.failed_at == node.name or node.terminal == "success"
    )
    if clears_error and graph.error_field is not None:
        values[graph.error_field] = ""
    state = graph.schema.assign(frame.state, values) if values else frame.state
    if check is not None:
        check(graph.schema, frame.state, state, values)
    if node.terminal is None:
        edge: Edge = (node.name, goto)
        if (target := graph.transitions.get(edge)) is None:
            edge = first_row(graph, node.rows[None], state)
            target = graph.transitions[edge]
        if node.sets and edge in node.sets:
            assigned = writes.evaluate(graph, node.sets[edge], "set", state)
            before, state = state, graph.schema.assign(state, assigned)
            if check is not None:
                check(graph.schema, before, state, assigned)
            updates = [*updates, writes.replacing(assigned)]
    else:
        target = None
        frame.status = ENDINGS[node.terminal]
    frame.state = state
    if updates:
        writes.log(graph, frame, updates)
    if clears_error:
        frame.error, frame.failed_at, frame.raised = "", None, ()
    return target


def end_work(frame: Frame) -> None:
    """Count a change of the run, and forget its progress within the current work."""
    frame.version += 1
    frame.effect_pending = frame.repeatable = False
    frame.attempt = frame.starts = 0
    frame.due = frame.since = frame.key = None
    frame.children = EMPTY


def fail(graph: AnyGraph, frame: Frame, text: str, classes: Sequence[str] = ()) -> None:
    """The current node failed, and nothing that it did is in doubt."""
    before = copy_frame(frame)
    before.children = frame.children  # a copy of one lacks its own `before_failure`
    end_work(frame)
    frame.needed = ()
    if (target := _record_failure(graph, frame, text, classes)) is not None:
        enter(graph, frame, target, "error")
    if frame.status == "failed" and graph.nodes[before.current].work:
        frame.before_failure = before


def cancel(graph: AnyGraph, frame: Frame) -> None:
    """Drop the work of a root that holds no effect, and go to `on_cancel` or end.

    A run that is at `on_cancel` already stays there, with its work. One that has just
    ended stays so, but a retry must not take it up again.
    """
    frame.cancelled, frame.before_failure = True, None
    if frame.status in ENDED:
        return
    if frame.current == graph.on_cancel:
        frame.version += 1
        return
    end_work(frame)
    frame.needed = ()
    if graph.on_cancel is None:
        frame.status, frame.timers = "cancelled", EMPTY
    else:
        enter(graph, frame, graph.on_cancel, "cancel", "a cancellation")


def _record_failure(
    graph: AnyGraph, frame: Frame, text: str, classes: Sequence[str] = ()
) -> str | None:
    """Set `error`, and give the node that it leads to, or None if the run ended."""
    set_error(graph, frame, text, frame.current, classes)
    for name, route in graph.nodes[frame.current].routes:
        if errors.matches(classes, [name]):
            return route
    target = graph.on_error.get(frame.current)
    if target is None:
        frame.status = "failed"
    return target


def set_error(
    graph: AnyGraph | None,
    frame: Frame,
    text: str,
    node: str | None,
    classes: Sequence[str] = (),
) -> None:
    """It needs the graph only if the frame has a state."""
    frame.error, frame.failed_at, frame.raised = text, node, classes
    if graph is not None and graph.error_field is not None:
        frame.state = graph.schema.assign(frame.state, {graph.error_field: text})
