"""How a frame moves: entering a node, leaving it, and failing at it.

With `events`, `attempts` and `approvals`, this is the core. A function of the core that raises
`Refused` has left its frame as it was.
"""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from ..contract import Replace
from ..values.schema import Schema, Values, Writes
from ..values.wording import Refused, describe, listing, show
from . import approvals
from .frames import EMPTY, Frame, Move, Via, new_frame
from .graph import AnyGraph, CompiledNode
from .outcome import failure
from .tables import Edge

# A durable driver's test of a write: (schema, old state, new state, fields written).
# It raises `Refused` for what the driver could not save.
CheckSavable = Callable[[Schema, Any, Any, Collection[str]], None]


def start(
    graph: AnyGraph, state: Any, id: str = "", nonce: str = "", recorded: bool = False
) -> Frame:
    if not isinstance(id, str):
        raise Refused(f"a run's id is text, not {show(id)}")
    state = graph.schema.check_state(state)
    for name in graph.owned:
        if getattr(state, name):
            raise Refused(f"`{name}` belongs to the graph and cannot be preset")
    for name in graph.max_fields:
        if getattr(state, name) < 1:
            raise Refused(f"`{name}` is a limit, so it must be at least 1")
    frame = new_frame()
    frame.state = state
    frame.id, frame.nonce, frame.spec_version = id, nonce, graph.version
    frame.moves = [] if recorded else None
    enter(graph, frame, graph.start, "start")
    return frame


def enter(
    graph: AnyGraph, frame: Frame, name: str, via: Via, event: str | None = None
) -> None:
    """Move to a node, and on through any without a body, until the run has to stop."""
    origin, turned_away = frame.trail, None
    while True:
        if frame.moves is not None:
            frame.moves.append(Move(via, name))
        node = graph.nodes[name]
        if not node.entered_idly:
            if (limit := node.limit) is not None:
                most = limit.max
                if isinstance(most, str):
                    most = int(getattr(frame.state, most))
                if frame.counts.get(name, 0) >= most:
                    turned_away = f"`{name}` reached its limit of {most}"
                    name, via = limit.otherwise, "limit"
                    continue
            _record_entry(graph, frame, node)
            if node.terminal == "failure" and not frame.error:
                how = turned_away or _route_in_words(frame, origin, event, name)
                set_error(graph, frame, how, None)
        frame.trail = (frame.trail, name)
        if node.status is not None:
            frame.status = node.status
            return
        try:
            target, via = _leave(graph, frame, node, {}), "exit"
        except Refused as error:
            text = failure(name, "failed:", error).text
            target, via = _record_failure(graph, frame, text), "error"
        if target is None:
            return
        name = target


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


def _route_in_words(frame: Frame, origin: Any, event: str | None, name: str) -> str:
    if event is not None:
        return f"the event `{event}` at `{origin[1]}` led to `{name}`"
    if frame.trail is None:
        return f"the run started at `{name}`"
    return f"`{frame.current}` led to `{name}`"


def first_row(graph: AnyGraph, rows: list[Edge], state: Any) -> Edge:
    """The first row whose condition holds."""
    for edge in rows:
        try:
            if len(edge) == 2 or edge[2] is None or edge[2](state):
                return edge
        except Exception as error:
            raise Refused(f"a condition raised {describe(error)}") from error
    texts = [text for row in rows if (text := graph.conditions.get(row[-1]))]
    quoted = f": {listing(texts)}" if texts else ""
    raise Refused(f"none of its conditions holds{quoted}")


def complete(
    graph: AnyGraph,
    frame: Frame,
    node: CompiledNode,
    values: Values,
    goto: str | None = None,
    check: CheckSavable | None = None,
) -> None:
    """The node's work succeeded: write the reduced values and take its exit."""
    if (step := node.irreversible) is not None:
        values[step.guard] = True
    target = _leave(graph, frame, node, values, goto, check)
    if step is not None and step.waived:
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
        target = graph.transitions.get((node.name, goto))
        if target is None:
            target = graph.transitions[first_row(graph, node.rows[None], state)]
    else:
        target = None
        frame.status = "done" if node.terminal == "success" else "failed"
    frame.state = state
    if clears_error:
        frame.error, frame.failed_at = "", None
    return target


def log_writes(graph: AnyGraph, frame: Frame, updates: Iterable[Writes]) -> None:
    """Add to a called graph's writes, dropping those that no longer count."""
    log = {name: list(writes) for name, writes in (frame.writes or {}).items()}
    for update in updates:
        for name, writes in update.items():
            for write in writes:
                if type(write) is Replace or name not in graph.schema.reducers:
                    log[name] = [write]
                else:
                    log.setdefault(name, []).append(write)
    frame.writes = {name: tuple(writes) for name, writes in log.items()}


def end_work(frame: Frame) -> None:
    """Count a change of the run, and forget its progress within the current work."""
    frame.version += 1
    frame.effect_pending = frame.repeatable = False
    frame.attempt = frame.starts = 0
    frame.due = None
    frame.children = EMPTY


def fail(graph: AnyGraph, frame: Frame, text: str) -> None:
    """The current node failed, and nothing that it did is in doubt."""
    end_work(frame)
    if (target := _record_failure(graph, frame, text)) is not None:
        enter(graph, frame, target, "error")


def _record_failure(graph: AnyGraph, frame: Frame, text: str) -> str | None:
    """Set `error`, and give the node that it leads to, or None if the run ended."""
    set_error(graph, frame, text, frame.current)
    target = graph.on_error.get(frame.current)
    if target is None:
        frame.status = "failed"
    return target


def set_error(graph: AnyGraph, frame: Frame, text: str, node: str | None) -> None:
    frame.error, frame.failed_at = text, node
    mirror_error(graph, frame)


def mirror_error(graph: AnyGraph, frame: Frame) -> None:
    if graph.error_field is not None:
        frame.state = graph.schema.assign(frame.state, {graph.error_field: frame.error})


def check_answer(frame: Frame, at: object, version: object) -> None:
    """Refuse an event or a resolution that was meant for another wait than this one."""
    if at is not None and at != frame.current:
        named = f"`{at[:200]}`" if isinstance(at, str) else show(at)
        raise Refused(f"it is for {named}, not `{frame.current}`")
    if version is not None and version != frame.version:
        raise Refused(f"it is for version {show(version)}, not {frame.version}")
