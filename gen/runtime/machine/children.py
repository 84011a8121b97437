"""The items of an `each` and the branches of a `parallel`, and joining their writes.

Each is a *part*: a child frame whose key is `method[index]` or `method`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..values.schema import as_writes
from . import core
from .frames import EMPTY, Frame
from .graph import AnyGraph, CompiledNode, Work
from .outcome import Failure, Outcome, failure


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


def part_name(node: str, work: Work, index: int) -> str:
    """As people know it, such as `review[2]` or `checks[legal]`."""
    return f"{node}[{index if work.each else work.branches[index].name}]"


def settle_part(frame: Frame, outcome: Outcome) -> Failure | None:
    if isinstance(outcome, Failure):
        return outcome
    frame.status, frame.writes = "done", as_writes(outcome[1])
    frame.attempt, frame.children = 0, EMPTY
    return None


def fail_part(frame: Frame, failed: Failure) -> None:
    frame.status, frame.error, frame.raised = "failed", failed.text, failed.classes
    frame.attempt, frame.children = 0, EMPTY


def join(
    graph: AnyGraph,
    frame: Frame,
    node: CompiledNode,
    parts: Sequence[Frame | None],
    check: core.CheckSavable | None,
) -> Failure | None:
    """Complete the node with all its parts' updates, or say why none is merged."""
    assert node.work is not None
    branches, updates = node.work.branches, {}
    for index, part in enumerate(parts):
        name = f"`{branches[index].name}`" if branches else f"item {index}"
        if part is not None and part.status == "failed":
            text = f"`{node.name}` failed in {name}: {part.error}"
            return Failure(text, classes=tuple(part.raised))
        updates[name] = (part and part.writes) or {}
    try:
        old = frame.state
        if node.rules:  # as in `attempts.settle`
            old = graph.schema.detach(old, {x for y in updates.values() for x in y})
        values = graph.schema.merge(old, updates)
        core.complete(graph, frame, node, values, None, check, updates.values())
    except Exception as error:  # noqa: BLE001 - comparing values may run their code
        return failure(node.name, "failed:", error)
    return None
