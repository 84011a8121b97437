"""Whether a saved frame can go on rightly in a graph that may have changed.

Each function raises `Refused` if it cannot, with the difference and then the fix.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..contract import ENDED
from ..values.encoding import (
    Undecoded,
    decode_state,
    encode_values,
    saved_data,
    to_text,
)
from ..values.fingerprint import fingerprint, is_print_of
from ..values.schema import Values
from ..values.widening import same_data, widens
from ..values.wording import Refused, listing
from . import approvals, levels, rules
from .frames import Frame, visited
from .graph import AnyGraph, CompiledNode
from .rewriting import UNMIGRATED, require_not_newer

_KEEP = "keep it as it was until no run is there"
_MIGRATE = "raise `version` and add a `migrate` function"


def require_node(graph: AnyGraph, name: str) -> CompiledNode:
    if name not in graph.nodes:
        fix = f"give the node that takes its place `was: {name}`"
        raise Refused(f"it is at `{name}`, and that node is gone: {fix}")
    return graph.nodes[name]


def fit_position(graph: AnyGraph, frame: Frame, name: str) -> None:
    require_not_newer(graph, frame.spec_version)
    frame.spec_version = graph.version
    node = require_node(graph, name)
    if frame.status == "waiting" and node.status != "waiting":
        cause = f"it waits at `{name}`, which no longer waits for events"
    elif frame.status in ("ready", "running") and node.work is None:
        cause = f"the body of `{name}` is due, and that node no longer has one"
    elif (frame.effect_pending or frame.status == "in_doubt") and not node.irreversible:
        cause = f"`{name}` may have happened, and it is no longer irreversible"
    else:
        return
    raise Refused(f"{cause}: {_KEEP}")


def fit_state(graph: AnyGraph, frame: Frame, document: Mapping[str, Any]) -> None:
    """Give a frame that was saved whole its state."""
    schema, is_migrated = graph.schema, UNMIGRATED in document
    is_retyped = document["types"] != schema.type_names
    if is_retyped and not is_migrated:
        fit_types(graph, document["types"])
    try:
        given = mirrored(graph, frame)
        for name, node in graph.gate_nodes.items():
            if document["gates"].get(name) != node:
                given[name] = False  # whoever set it, no person approved at this gate
        frame.state = decode_state(schema, document["state"], given)
        if is_migrated:
            _fit_migrated(graph, frame.state)
    except Refused as error:
        if is_migrated:
            raise Refused(f"after `migrate`, {error}: mend the function") from None
        fix = (
            "give what is new a default" if "no default" in str(error) else "undo that"
        )
        raise Refused(f"{error}: {fix}, or {_MIGRATE}") from None
    if frame.status in ENDED:
        return
    if frame.timers or graph.has_timers:
        _fit_timers(graph, frame)
    saved = document.get(UNMIGRATED, document["state"])
    if document.get("guards") != graph.guard_nodes:
        _fit_guards(graph, frame, document.get("guards"), saved)
    for gate in graph.gate_nodes:
        if getattr(frame.state, gate):
            _fit_approval(graph, frame, gate, saved, is_retyped, is_migrated)
    # Format 1 left a model's private attributes to be made again, so it is not asked.
    if frame.status == "waiting" and schema.editable and "guards" in document:
        _fit_shown(graph, frame, document["state"])


def _fit_shown(graph: AnyGraph, frame: Frame, saved: Values) -> None:
    """What one reading of the run shows at a gate, the next must approve."""
    schema, gate = graph.schema, graph.nodes[frame.current].gate
    for name in saved.keys() & schema.editable & {*graph.covers.get(gate or "", ())}:
        if isinstance(saved[name], Undecoded) and saved[name].is_as_written():
            continue
        kind = schema.kinds[name]
        again = kind.check(kind.decode(saved_data(saved[name])))
        if fingerprint(kind, again) != fingerprint(kind, getattr(frame.state, name)):
            cause = f"`{name}` awaits approval, and reads differently each time"
            fix = "give a new attribute of its class a fixed default"
            raise Refused(f"{cause}: {fix}, or {_MIGRATE}")


def fit_types(graph: AnyGraph, types: Mapping[str, str]) -> None:
    for name, was in types.items():
        if (now := graph.schema.type_names.get(name)) is None:
            fix = f"if it was renamed, say `was: {name}`; to drop it, {_MIGRATE}"
            raise Refused(f"its field `{name}` was removed: {fix}")
        if not widens(str(was), now):
            cause = f"its field `{name}` changed type from {was} to {now}"
            raise Refused(f"{cause}: {_MIGRATE}")


def _fit_migrated(graph: AnyGraph, state: Any) -> None:
    """What `start` asks of a state, since the checker's proofs rest on it."""
    for name in graph.max_fields:
        if getattr(state, name) < 1:
            raise Refused(f"`{name}` is a limit, so it must be at least 1")
    rules.require(graph.rules, state)


def mirrored(graph: AnyGraph, frame: Frame) -> Values:
    """Counters and `error_field` mirror the frame, even if the spec gained them later."""
    limits = graph.limits.items()
    values: Values = {x.counter: frame.counts.get(k, 0) for k, x in limits if x.counter}
    if graph.error_field is not None:
        values[graph.error_field] = frame.error
    return values


def _fit_timers(graph: AnyGraph, frame: Frame) -> None:
    """A timer keeps its due time. One that the spec has gained counts from the wait."""
    timed = [level for level in graph.nodes[frame.current].levels if level.timer]
    kept = {x.name: frame.timers[x.name] for x in timed if x.name in frame.timers}
    frame.timers = kept
    if gained := [level for level in timed if level.name not in kept]:
        levels.start_timers(frame, gained, frame.since or frame.clock())


def _fit_guards(
    graph: AnyGraph, frame: Frame, saved: Mapping[str, str] | None, data: Values
) -> None:
    """No step still to come may be skipped, or done again, because a guard has moved."""
    if saved is None:
        # Format 1 does not say, but a step that set its guard was entered.
        entered = set(visited(frame.trail)[: -1 if frame.status == "ready" else None])
        saved = {k: node for k, node in graph.guard_nodes.items() if node in entered}
    for guard, name in graph.guard_nodes.items():
        # A renamed step keeps its round, or getting its old name back would reuse a key.
        was = saved.get(guard)
        if was is not None and frame.rounds.get(was, 0) > frame.rounds.get(name, 0):
            frame.rounds = {**frame.rounds, name: frame.rounds[was]}
    happened = {node for guard, node in saved.items() if data.get(guard) is True}
    for name in happened | {*graph.guard_nodes.values()}:
        step = graph.nodes[name].irreversible if name in graph.nodes else None
        is_set = step is not None and getattr(frame.state, step.guard)
        if is_set == (name in happened):
            continue
        if name in _ahead(graph, frame, step.reset if step else ()):
            if step is None or not is_set:
                cause = f"`{name}` has happened, and its guard no longer says so"
                raise Refused(f"{cause}: keep the guard, or rename it with `was`")
            cause = f"`{step.guard}` is true, so `{name}` would be skipped"
            raise Refused(f"{cause}: give the step a new field as its guard")


def _fit_approval(
    graph: AnyGraph,
    frame: Frame,
    gate: str,
    saved: Values,
    is_retyped: bool,
    is_migrated: bool,
) -> None:
    """No step still to come may stretch an approval over values that nobody saw."""
    is_unrecorded = gate not in frame.approved
    if is_unrecorded:  # format 1 kept no values, so they are as saved
        approvals.record(graph, frame, gate)
        if not is_migrated:
            return
    prints = dict(frame.approved[gate])
    unseen = [name for name in graph.covers[gate] if name not in prints]
    # These may have been read as other values than were saved.
    doubted = graph.schema.kinds if is_retyped else graph.schema.coded
    for name in prints.keys() & graph.covers[gate] & {*doubted}:
        data = saved.get(name)
        if isinstance(data, Undecoded) and not is_retyped and data.is_as_written():
            continue
        value, data = getattr(frame.state, name), saved_data(data)
        now = to_text(encode_values(graph.schema, {name: value})[name])
        if name not in saved or not same_data(json.loads(now), data):
            unseen.append(name)
            if is_unrecorded:
                del prints[name]
            continue
        # The same value may be spelt in a new way: as a float, or in another order.
        is_respelt = is_retyped or now != to_text(data)
        if is_respelt and is_print_of(prints[name], data):
            prints[name] = fingerprint(graph.schema.kinds[name], value)
    frame.approved = {**frame.approved, gate: prints}
    if not unseen:
        return
    for name in _ahead(graph, frame, [graph.gate_nodes[gate]]):
        step = graph.nodes[name].irreversible
        if not step or gate not in step.approval or "stale-approval" in step.waived:
            continue
        if step.reset or not getattr(frame.state, step.guard):
            seen = f"the approval at `{graph.gate_nodes[gate]}` did not see"
            cause = f"{seen} {listing(sorted(unseen))} as `{name}` would get it"
            fix = "leave what it covers as it was until the approved runs have gone on"
            raise Refused(f"{cause}: {fix}")


def _ahead(graph: AnyGraph, frame: Frame, avoided: Collection[str]) -> set[str]:
    """The nodes that the frame may reach without entering an avoided one."""
    reached, tried, todo = {frame.current}, set(), list(_targets(graph, frame.current))
    if graph.on_cancel is not None and not frame.cancelled:
        todo.append(graph.on_cancel)
    while todo:
        if (name := todo.pop()) in tried:
            continue
        tried.add(name)
        if (limit := graph.nodes[name].limit) is not None:
            todo.append(limit.otherwise)
        if name not in avoided:
            reached.add(name)
            todo += _targets(graph, name)
    return reached


def _targets(graph: AnyGraph, name: str) -> Iterator[str]:
    node = graph.nodes[name]
    for rows in node.rows.values():
        yield from (to for edge in rows if (to := graph.transitions[edge]) is not None)
    if node.status == "waiting":
        yield from (level.timer.to for level in node.levels if level.timer)
    yield from (target for _, target in node.routes)
    if name in graph.on_error:
        yield graph.on_error[name]
