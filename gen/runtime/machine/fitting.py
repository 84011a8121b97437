"""Whether a saved frame can go on rightly in a graph that may have changed.

Each function raises `Refused`, with the difference, if it cannot.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..contract import ENDED
from ..values.encoding import decode_values, encode_values, to_text
from ..values.fingerprint import digest
from ..values.schema import Values
from ..values.wording import Refused, listing
from . import approvals, levels
from .frames import Frame, visited
from .graph import AnyGraph


def fit_position(graph: AnyGraph, frame: Frame, name: str) -> None:
    if frame.spec_version > graph.version:
        raise Refused(f"it is of version {frame.spec_version}, not {graph.version}")
    frame.spec_version = graph.version
    node = graph.nodes.get(name)
    if node is None:
        raise Refused(f"it is at `{name}`, and that node is gone")
    if frame.status == "waiting" and node.status != "waiting":
        raise Refused(f"it waits at `{name}`, which no longer waits for events")
    if frame.status in ("ready", "running") and node.work is None:
        raise Refused(f"the body of `{name}` is due, and that node no longer has one")
    if (frame.effect_pending or frame.status == "in_doubt") and not node.irreversible:
        raise Refused(f"`{name}` may have happened, and it is no longer irreversible")


def fit_state(graph: AnyGraph, frame: Frame, document: Mapping[str, Any]) -> None:
    """Give a frame that was saved whole its state."""
    schema = graph.schema
    if document["types"] != schema.type_names:
        for name in document["state"]:
            if name not in schema.kinds:
                raise Refused(f"its field `{name}` was removed")
            was, now = document["types"].get(name), schema.kinds[name].name
            if was != now:
                raise Refused(f"its field `{name}` changed type from {was} to {now}")
    values = decode_values(schema, document["state"])
    for name, node in graph.gate_nodes.items():
        if document["gates"].get(name) != node:
            values[name] = False  # whoever set it, no person approved at this gate
    frame.state = schema.build(values | mirrored(graph, frame))
    if frame.status in ENDED:
        return
    if frame.timers or graph.has_timers:
        _fit_timers(graph, frame)
    if document.get("guards") != graph.guard_nodes:
        _fit_guards(graph, frame, document.get("guards"), document["state"])
    for gate in graph.gate_nodes:
        if getattr(frame.state, gate):
            _fit_approval(graph, frame, gate, document["state"])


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
        if name in _ahead(graph, frame.current, step.reset if step else ()):
            if step is None or not is_set:
                raise Refused(f"`{name}` has happened, and its guard no longer says so")
            raise Refused(f"`{step.guard}` is true, so `{name}` would be skipped")


def _fit_approval(graph: AnyGraph, frame: Frame, gate: str, data: Values) -> None:
    """No step still to come may stretch an approval over values that nobody saw."""
    if gate not in frame.approved:  # format 1 kept no values, so they are as saved
        approvals.record(graph, frame, gate)
        return
    prints = dict(frame.approved[gate])
    unseen = [name for name in graph.covers[gate] if name not in prints]
    for name in prints.keys() & graph.covers[gate] & {*graph.schema.coded}:
        # The value's type may have changed, so that it reads as other data than was saved.
        value, saved = getattr(frame.state, name), data.get(name)
        now = encode_values(graph.schema, {name: value})[name]
        if to_text(now) == to_text(saved):
            continue
        if json.dumps(now, sort_keys=True) != json.dumps(saved, sort_keys=True):
            unseen.append(name)
        elif prints[name] == digest(saved):  # its attributes are only in a new order
            prints[name] = digest(now)
    frame.approved = {**frame.approved, gate: prints}
    if not unseen:
        return
    for name in _ahead(graph, frame.current, [graph.gate_nodes[gate]]):
        step = graph.nodes[name].irreversible
        if not step or gate not in step.approval or "stale-approval" in step.waived:
            continue
        if step.reset or not getattr(frame.state, step.guard):
            seen = f"the approval at `{graph.gate_nodes[gate]}` did not see"
            raise Refused(f"{seen} {listing(sorted(unseen))} as `{name}` would get it")


def _ahead(graph: AnyGraph, start: str, avoided: Collection[str]) -> set[str]:
    """The nodes that a run at `start` may reach without entering an avoided one."""
    reached, tried, todo = {start}, set(), list(_targets(graph, start))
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
