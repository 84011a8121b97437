"""What happens as a run leaves or enters a node or a group: assignments and timers."""

from . import clocks, writes
from .frames import Frame
from .graph import AnyGraph, CompiledNode, Level
from .tables import After, Assign


def leave(graph: AnyGraph, frame: Frame, target: CompiledNode) -> None:
    """Leave the current node, and the groups around it that do not hold the target."""
    for level in reversed(graph.nodes[frame.current].levels if frame.trail else ()):
        if level.name not in target.groups:
            _assign(graph, frame, level.on_exit, "on_exit")
            if level.name in frame.timers:
                frame.timers = {
                    k: x for k, x in frame.timers.items() if k != level.name
                }


def arrive(graph: AnyGraph, frame: Frame, target: CompiledNode) -> None:
    """Enter the target's groups that do not hold the current node, then the target."""
    inside = graph.nodes[frame.current].groups if frame.trail else ()
    entered = [level for level in target.levels if level.name not in inside]
    for level in entered:
        _assign(graph, frame, level.on_enter, "on_enter")
    if timed := [level for level in entered if level.timer]:
        start_timers(frame, timed, frame.clock())


def _assign(graph: AnyGraph, frame: Frame, assign: Assign | None, key: str) -> None:
    if assign is not None:
        values = writes.evaluate(graph, assign, key, frame.state)
        frame.state = graph.schema.assign(frame.state, values)
        writes.log(graph, frame, [writes.replacing(values)])


def start_timers(frame: Frame, levels: list[Level], now: int) -> None:
    started = {x.name: _due(frame, x.name, x.timer, now) for x in levels if x.timer}
    frame.timers = {**frame.timers, **started}


def _due(frame: Frame, name: str, timer: After, now: int) -> int | None:
    """None if the timer's field is None."""
    delay = timer.delay
    if timer.until is not None:
        if (until := getattr(frame.state, timer.until)) is None:
            return None
        return clocks.clamped(clocks.from_datetime(until, f"`{timer.until}`"))
    if isinstance(delay, str):
        if (span := getattr(frame.state, delay)) is None:
            return None
        return clocks.clamped(now + clocks.from_timedelta(span))
    if isinstance(delay, tuple):
        delay = delay[min(frame.counts.get(name, 1), len(delay)) - 1]
    return clocks.clamped(now + round(delay * clocks.SECOND))


def next_timer(graph: AnyGraph, frame: Frame) -> tuple[int, Level] | None:
    """The earliest timer of a waiting frame, and on a tie the innermost."""
    if frame.status != "waiting" or frame.children or not frame.timers:
        return None
    levels = reversed(graph.nodes[frame.current].levels)
    running = [
        (due, x) for x in levels if (due := frame.timers.get(x.name)) is not None
    ]
    return min(running, key=lambda pair: pair[0], default=None)
