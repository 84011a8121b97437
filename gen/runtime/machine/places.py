"""The places where a run stands: the open leaves of its tree of frames.

A run's status, its waits and its next due time all follow from these.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..contract import Status
from .children import count_parts, part_at, part_name
from .clocks import Clock
from .frames import Frame, new_frame
from .graph import AnyGraph, Work
from .levels import next_timer

Path = tuple[str, ...]

AT_REST = ("waiting", "in_doubt")
_UNSTARTED = new_frame()


class Place(NamedTuple):
    at: str  # as people know it, such as `review[2]/confirm`
    node: str
    status: Status
    graph: AnyGraph
    frame: Frame
    path: Path
    state: Any  # that of its graph, which an item or a branch does not hold

    @property
    def due(self) -> int | None:
        return due_of(self.graph, self.frame)


def due_of(graph: AnyGraph, frame: Frame) -> int | None:
    """When the frame's timer fires, or its next attempt may begin."""
    timer = next_timer(graph, frame) if frame.timers else None
    return timer[0] if timer else frame.due


def places(
    graph: AnyGraph,
    frame: Frame,
    path: Path = (),
    prefix: str = "",
) -> list[Place]:
    """In declared order. A frame with nothing open below it is a place itself."""
    node, status = graph.nodes[frame.current], frame.status
    here = Place(prefix + node.name, node.name, status, graph, frame, path, frame.state)
    work = node.work
    # Only the root's status stands for its children. Any other stays `ready`.
    if work is None or not frame.children or (path and status != "ready"):
        return [here]
    below = _in_parts(here, work) if work.fans_out else _in_call(here, work)
    return below or [here._replace(status="ready")]


def _in_parts(parent: Place, work: Work) -> list[Place]:
    found, state, is_lost = [], parent.frame.state, False
    for index in range(count_parts(work, state)):
        key, own, _ = part_at(work, state, index)
        path, frame = (*parent.path, key), parent.frame.children.get(key, _UNSTARTED)
        status = frame.status
        is_lost = is_lost or status == "failed"
        if status == "ready":
            at = part_name(parent.at, work, index)
            here = Place(at, parent.node, status, parent.graph, frame, path, state)
            found += _in_call(here, own) or [here]
    # Once a part has failed, all that is left is to settle the others' effects.
    return [x for x in found if x.frame.effect_pending] if is_lost else found


def _in_call(caller: Place, work: Work) -> list[Place]:
    if work.call is None:
        return []
    graph = work.call.graph
    path, child = (*caller.path, graph.name), caller.frame.children.get(graph.name)
    if child is None or child.status in ("done", "failed"):
        return []
    return places(graph, child, path, f"{caller.at}/")


def standing(found: Iterable[Place]) -> Status:
    """The status of a run that has not ended, and stands at these places."""
    statuses = {place.status for place in found}
    if "ready" in statuses:
        return "ready"
    return "in_doubt" if "in_doubt" in statuses else "waiting"


def next_body_due(found: Iterable[Place]) -> int:
    """When a `ready` run next has a body to call: 0, unless each waits out a backoff."""
    return min((x.frame.due or 0 for x in found if x.status == "ready"), default=0)


def has_open_wait(found: Iterable[Place]) -> bool:
    """Then a runner's caller gets the run back, and is not kept through a backoff."""
    return any(is_at_rest(place.frame) for place in found)


def holds_effect(frame: Frame) -> bool:
    """Whether a step here or below may have had its effect, and is not yet settled."""
    return frame.effect_pending or any(map(holds_effect, frame.children.values()))


def can_cancel(root: Frame, frame: Frame) -> bool:
    """Whether a cancel would stop the frame now. An effect has first to be settled."""
    return not (root.cancelled or holds_effect(frame))


def is_at_rest(frame: Frame) -> bool:
    """Whether it needs an answer or a timer to go on."""
    return frame.status in AT_REST


def date_wait(frame: Frame, status: Status, clock: Clock) -> None:
    """Note when a wait began, as the frame is saved with this status."""
    if status in AT_REST and frame.since is None and not frame.children:
        frame.since = clock()


def stamp(root: Frame, frame: Frame) -> None:
    """A wait in a called graph has begun or changed, which is a change of the run."""
    root.version += 1
    frame.wait_version = root.version
