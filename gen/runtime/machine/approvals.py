"""An approval is of values: a step is called only with those that were approved."""

from contextlib import suppress
from typing import Any

from ..values.fingerprint import DIGEST, fingerprint
from .frames import Frame
from .graph import AnyGraph
from .renaming import USED_BY
from .tables import Irreversible


def record(graph: AnyGraph, frame: Frame, gate: str) -> None:
    """Tie the approval in this gate field to the values that it covers now."""
    kinds, prints = graph.schema.kinds, {}
    for name in graph.covers[gate]:
        prints[name] = fingerprint(kinds[name], getattr(frame.state, name))
    frame.approved = {**frame.approved, gate: prints}


def needed_now(step: Irreversible, state: Any) -> tuple[str, ...]:
    """The step's conditional approvals whose `when` holds, or raises."""
    needed = []
    for gate, when in (step.needed_when or {}).items():
        with suppress(Exception):
            if not when(state):
                continue
        needed.append(gate)
    return tuple(needed)


def objection(graph: AnyGraph, frame: Frame, step: Irreversible) -> str | None:
    """Why the current step must not be called, if it must not."""
    state, kinds, waived = frame.state, graph.schema.kinds, step.waived
    for gate in _needed(frame, step) if step.needed_when else step.approval:
        if not getattr(state, gate):
            if "gate-bypass" not in waived:
                return f"`{gate}` is false"
        # A pickle of format 1 has an approval but no values.
        elif (prints := frame.approved.get(gate)) is not None:
            if _used(frame) in prints:
                if "gate-bypass" in waived:
                    continue
                return f"an earlier round used up the approval in `{gate}`"
            if "stale-approval" in waived:
                continue
            for name in graph.covers.get(gate, ()):
                now = fingerprint(kinds[name], getattr(state, name))
                if now != prints.get(name):
                    return _changed(graph, gate, name, prints.get(name, DIGEST), now)
    return None


def _needed(frame: Frame, step: Irreversible) -> list[str]:
    """An edit in place or a deploy may have changed a `when`'s answer since the entry."""
    excused = {*(step.needed_when or ())} - {
        *frame.needed,
        *needed_now(step, frame.state),
    }
    return [gate for gate in step.approval if gate not in excused]


def _changed(graph: AnyGraph, gate: str, name: str, was: str, now: str) -> str:
    text = f"`{name}` has changed since it was approved at `{graph.gate_nodes[gate]}`"
    shown = not (was.startswith(DIGEST) or now.startswith(DIGEST))
    return f"{text}, from {was} to {now}" if shown else text


def use(frame: Frame, step: Irreversible) -> None:
    """Note that the step has run, where it may be entered again with the same approval.

    Only a waiver of `gate-bypass` lets that approval serve again, and then for any values.
    """
    if step.needed_when or "gate-bypass" in step.waived:
        used: dict[str, Any] = {
            gate: {**frame.approved[gate], _used(frame): ""}
            for gate in step.approval
            if gate in frame.approved
        }
        frame.approved = {**frame.approved, **used}


def _used(frame: Frame) -> str:
    """A key among the fingerprints. With a space in it, it is no field's name."""
    return USED_BY + frame.current
