"""A frame's children, and how their results reach it.

A *part* is one item of an `each`, or one branch of a `parallel`. Its key among the
children is `method[index]` or `method`. A called graph's key is its name.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..contract import Replace
from ..values.kinds import by_fields
from . import core
from .frames import Frame
from .graph import AnyGraph, CompiledNode, Work
from .outcome import Failure, Outcome, broken, failure
from .tables import Call


class Part(NamedTuple):
    key: str
    work: Work
    args: tuple[Any, ...]


def count_parts(work: Work, state: Any) -> int:
    return len(getattr(state, work.each.field) if work.each else work.branches)


def part_at(work: Work, state: Any, index: int) -> Part:
    if work.each is None:
        branch = work.branches[index]
        return Part(branch.method, branch, (state,))
    item = getattr(state, work.each.field)[index]
    return Part(f"{work.method}[{index}]", work, (state, item))


def end_part(frame: Frame, outcome: Outcome) -> None:
    core.end_work(frame)
    if isinstance(outcome, Failure):
        frame.status, frame.error = "failed", outcome.text
    else:
        frame.status, frame.update = "done", outcome[1]


def join(
    graph: AnyGraph,
    frame: Frame,
    node: CompiledNode,
    parts: Sequence[Frame],
    check: core.CheckSavable | None,
) -> Failure | None:
    """Complete the node with all its parts' updates, or say why none is merged."""
    assert node.work is not None
    branches, updates = node.work.branches, {}
    for index, part in enumerate(parts):
        name = f"`{branches[index].name}`" if branches else f"item {index}"
        if part.status == "failed":
            return Failure(f"`{node.name}` failed in {name}: {part.error}")
        updates[name] = part.update or {}
    try:
        values = graph.schema.merge(frame.state, updates)
        core.complete(graph, frame, node, values, None, check)
    except Exception as error:  # noqa: BLE001 - comparing values may run their code
        return failure(node.name, "failed:", error)
    return None


def start_call(work: Work, call: Call, args: tuple[Any, ...]) -> Frame | Failure:
    """The called graph's frame, at its start."""
    try:
        inputs = call.input(*args) if call.input else {}
        given = call.graph.schema.build({k: by_fields(v) for k, v in inputs.items()})
        child = core.start(call.graph, given)
    except Exception as error:  # noqa: BLE001 - an `input` expression may raise
        return failure(work.name, f"could not start `{call.graph.name}`:", error)
    child.given = given
    return child


def end_call(work: Work, call: Call, state: Any, child: Frame) -> Outcome:
    """What a called graph that has ended writes to its caller's state."""
    if child.status == "failed":
        called = f"`{work.name}` called `{call.graph.name}`, which failed"
        return Failure(f"{called}: {child.error}")
    try:
        output = (call.output or {}).items()
        raw = {ours: by_fields(getattr(child.state, theirs)) for ours, theirs in output}
        update = work.schema.check_update(raw, work.writes)
        for name in call.shared:
            update[name] = _delta(getattr(state, name), update[name])
    except Exception as error:  # noqa: BLE001 - comparing values may run their code
        return broken(work, error)
    return None, update


def _delta(old: Any, new: Any) -> Any:
    """The write that turns `old` into `new`, so that nothing is added twice."""
    if isinstance(old, (int, float)):
        return new - old
    if isinstance(old, dict):
        if old.keys() <= new.keys():
            return {k: v for k, v in new.items() if k not in old or old[k] != v}
    elif new[: len(old)] == old:
        return new[len(old) :]
    return Replace(new)
