"""How `advance` does a node that needs no plan: one call of a body, with nothing to save.

Each such node gets a straight-line function when a run first comes to it. That takes the
usual result itself, and hands any other to the core. For the capstone's `draft`, in short:

    def shortcut(frame, bodies):
        update = bodies.draft(frame.state)
        ...  # check `update`, and make `new` of it: see `Straight.write`
        frame.state = new
        target = transitions["draft", None]
        ...  # enter the target
"""

from collections.abc import Callable, Iterator
from functools import partial

from ..contract import Command
from ..machine import attempts, core, retries
from ..machine.frames import Frame
from ..machine.graph import AnyGraph, CompiledNode, Work
from ..machine.outcome import Failure, Outcome, failure, logged, raised, returned
from ..values.straight import define, indented
from ..values.wording import Refused
from .hooks import current


def advance(graph: AnyGraph, frame: Frame, bodies: object) -> None:
    """Go on until the run stops, or comes to a node that needs the drive loop."""
    if frame.attempt or frame.effect_pending or frame.starts:
        return  # a runner has begun its work
    nodes = graph.nodes
    while frame.status == "ready":
        node = nodes[frame.trail[1]]
        if node.shortcut is None:
            if node.one_call is None:
                return
            node.shortcut = _write_shortcut(graph, node, node.one_call)
        node.shortcut(frame, bodies)


def _write_shortcut(
    graph: AnyGraph, node: CompiledNode, work: Work
) -> Callable[..., None]:
    def settle(frame: Frame, outcome: Outcome) -> None:
        if failed := attempts.settle(graph, frame, node, None, outcome):
            retries.try_again(frame, work, failed, False)  # no, but it may lift a doubt
            attempts.give_up(graph, frame, logged(frame.id, failed))

    names = {
        **graph.schema.straight.names,
        **{x.__name__: x for x in (Command, Refused, failure, raised, returned)},
        "begin_step": partial(_begin_step, graph, node),
        "enter": core.enter,
        "first_row": core.first_row,
        "graph": graph,
        "idle": {} if node.levels else graph.idle_entries,
        "node": node,
        "reset_context": current.reset,
        "set_context": current.set,
        "settle": settle,
        "transitions": graph.transitions,
        "work": work,
    }
    lines = [*_calling(node, work), *_ending(graph, node, work)]
    return define("shortcut(frame, bodies)", lines, names)


def _begin_step(graph: AnyGraph, node: CompiledNode, frame: Frame) -> str | None:
    """The key to call the body with, or None if the run has moved on without it."""
    assert node.irreversible is not None
    if attempts.skip_if_done(graph, frame, node):
        return None
    key = attempts.begin_effect(graph, frame, node.irreversible)
    if isinstance(key, Failure):
        attempts.give_up(graph, frame, logged(frame.id, key))
        return None
    return key


def _calling(node: CompiledNode, work: Work) -> Iterator[str]:
    if node.irreversible is not None:
        yield "if (key := begin_step(frame)) is None: return"
    arguments = "state, key" if node.irreversible else "state"
    yield "state = frame.state"
    yield f"token = set_context((frame.id, {node.name!r}))"
    yield "try:"
    yield f"    try: update = result = bodies.{work.method}({arguments})"
    yield "    finally: reset_context(token)"
    yield "except Exception as error: return settle(frame, raised(work, error))"


def _ending(graph: AnyGraph, node: CompiledNode, work: Work) -> Iterator[str]:
    unusual = "return settle(frame, returned(work, result))"
    if not node.ends_idly:
        yield unusual
        return
    yield f"if frame.error: {unusual}"
    if work.goto:
        is_command = "type(result) is Command and type(goto := result.goto) is str"
        yield f"if not ({is_command} and goto in {set(work.goto)!r}): {unusual}"
        yield "update = result.update"
    yield "try:"
    yield "    if update is not None:"
    yield from indented(graph.schema.straight.write(work.writes, unusual), 2)
    yield "        state = new"
    if node.terminal is None:
        yield f"    target = transitions[{_edge(node, work)}]"
    yield "except Refused as error:"
    yield "    return settle(frame, failure(node.name, 'failed:', error))"
    yield "frame.state = state"
    yield "frame.version += 1"
    if node.terminal is None:
        yield "if target in idle: frame.trail, frame.status = (frame.trail, target), idle[target]"
        yield "else: enter(graph, frame, target, 'exit')"
    else:
        yield f"frame.status = {core.ENDINGS[node.terminal]!r}"


def _edge(node: CompiledNode, work: Work) -> str:
    if work.goto:
        return f"{node.name!r}, goto"
    if len(node.rows[None][0]) == 2:
        return f"{node.name!r}, None"
    return "first_row(graph, node.rows[None], state)"
