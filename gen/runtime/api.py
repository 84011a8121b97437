"""The functions behind a generated module's entry points.

What only some programs use (asyncio, JSON, SQLite) is imported when first needed.
"""

from collections.abc import AsyncIterator, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from .execute import shortcut
from .execute.answers import Answers, offer
from .execute.bodies import check_bodies
from .execute.drive import drive
from .execute.effects import PAUSED, Scope
from .execute.hooks import Options
from .execute.options import check_options, plain_scope, scope_with
from .execute.starting import new_root
from .execute.sync_driver import perform
from .machine.clocks import Now, stopped_at, system_clock
from .machine.events import accepted
from .machine.frames import Frame, copy_frame, packed
from .machine.graph import AnyGraph, E, Graph, N, S
from .machine.places import places
from .run import Run, to_cursor, to_run

if TYPE_CHECKING:
    from .checkpoints import Checkpoints

_PACK_EVERY = 256  # steps. Too few pairs are then alive to set off a collection


def start(
    graph: Graph[S, N, E], state: S, id: str | None, now: Now = None
) -> Run[S, N]:
    clock = system_clock if now is None else stopped_at(now)
    return to_run(new_root(graph, state, id, clock))


def _open(graph: AnyGraph, run: Run[Any, Any], now: Now) -> Frame:
    frame = to_cursor(run, graph)
    if now is not None:
        frame.clock = stopped_at(now)
    return frame


def step(
    graph: Graph[S, N, E],
    run: Run[S, N],
    event: E,
    values: Mapping[str, object] | None,
    version: int | None,
    at: str | None = None,
    now: Now = None,
) -> Run[S, N]:
    # The shortcut: an event with no values, between nodes that need nothing of it.
    try:
        if (
            values is None
            and version is None
            and at is None
            and now is None
            and run._status == "waiting"
            and type(run._rest.state) is graph.schema.cls
        ):
            trail = run._trail
            target = graph.transitions.get((trail[1], event))
            if status := graph.idle_moves[trail[1]].get(target):
                moved: Run[S, N] = Run()
                moved._rest = run._rest
                moved._status = status
                moved._version = count = run._version + 1
                moved._trail = (trail if count % _PACK_EVERY else packed(trail), target)
                moved._rejected = None
                return moved
    except (AttributeError, TypeError, ValueError):
        pass  # not a run, or not an event: the core says which
    frame = _open(graph, run, now)
    if (
        at is None
        and version is None
        and frame.status == "waiting"
        and not frame.children
    ):
        offer(graph, frame, frame, event, values)  # there is no other wait to look for
    else:
        Answers(graph, plain_scope(frame)).send(event, values, at, version)
    return to_run(frame)


def tick(graph: Graph[S, N, E], run: Run[S, N], now: Now = None) -> Run[S, N]:
    scope = plain_scope(_open(graph, run, now))
    return to_run(scope.root) if Answers(graph, scope).tick() else run


def advance(
    graph: Graph[S, N, E],
    run: Run[S, N],
    nodes: object,
    **options: Unpack[Options],
) -> Run[S, N]:
    if options:
        frame = _checked(graph, run, nodes, options, False)
        for _ in _each_node(graph, frame, nodes, options):
            pass
        return to_run(frame)
    check_bodies(graph, nodes, False)
    frame = to_cursor(run, graph)
    while True:
        shortcut.advance(graph, frame, nodes)
        if frame.status != "ready":
            return to_run(frame)
        if perform(drive(graph, frame, plain_scope(frame), 1), nodes) is PAUSED:
            return to_run(frame)


def stream(
    graph: Graph[S, N, E],
    run: Run[S, N],
    nodes: object,
    **options: Unpack[Options],
) -> Iterator[Run[S, N]]:
    frame = _checked(graph, run, nodes, options, False)
    return (to_run(copy_frame(frame)) for _ in _each_node(graph, frame, nodes, options))


async def advance_async(
    graph: Graph[S, N, E],
    run: Run[S, N],
    nodes: object,
    **options: Unpack[Options],
) -> Run[S, N]:
    frame = _checked(graph, run, nodes, options, True)
    async for _ in _each_node_async(graph, frame, nodes, options):
        pass
    return to_run(frame)


def stream_async(
    graph: Graph[S, N, E],
    run: Run[S, N],
    nodes: object,
    **options: Unpack[Options],
) -> AsyncIterator[Run[S, N]]:
    frame = _checked(graph, run, nodes, options, True)
    steps = _each_node_async(graph, frame, nodes, options)
    return (to_run(copy_frame(frame)) async for _ in steps)


def _checked(
    graph: AnyGraph,
    run: Run[Any, Any],
    nodes: object,
    options: Options,
    is_async: bool,
) -> Frame:
    check_bodies(graph, nodes, is_async)
    check_options(options)
    return _open(graph, run, options.get("now"))


def _each_node(
    graph: AnyGraph, frame: Frame, nodes: object, options: Options
) -> Iterator[None]:
    scope, result = scope_with(frame, options), None
    saver = _checkpoints(graph, scope, options)
    while frame.status == "ready" and result is not PAUSED:
        if saver is None:
            result = perform(drive(graph, frame, scope, 1), nodes)
        else:
            result = perform(saver.one_node(), nodes, saver.save)
        yield


async def _each_node_async(
    graph: AnyGraph, frame: Frame, nodes: object, options: Options
) -> AsyncIterator[None]:
    from .execute import async_driver

    options["observe"] = async_driver.on_loop(options.get("observe"))
    scope, result = scope_with(frame, options), None
    saver = _checkpoints(graph, scope, options)
    call = partial(async_driver.call_body, nodes)
    while frame.status == "ready" and result is not PAUSED:
        if saver is None:
            result = await async_driver.perform(drive(graph, frame, scope, 1), call)
        else:
            result = await saver.one_node_async(nodes)
        yield


def _checkpoints(
    graph: AnyGraph, scope: Scope, options: Options
) -> "Checkpoints | None":
    if (save := options.get("save")) is None:
        return None
    from .checkpoints import Checkpoints

    return Checkpoints(graph, scope, save)


def resolve(
    graph: Graph[S, N, E],
    run: Run[S, N],
    happened: bool,
    update: Mapping[str, object] | None,
    retry: bool,
    at: str | None = None,
    version: int | None = None,
    now: Now = None,
) -> Run[S, N]:
    scope = plain_scope(_open(graph, run, now))
    Answers(graph, scope).resolve(happened, update, retry, at, version)
    return to_run(scope.root)


def events(graph: Graph[S, N, E], run: Run[S, N]) -> tuple[E, ...]:
    found = places(graph, to_cursor(run, graph))
    waiting = (place for place in found if place.status == "waiting")
    return tuple(
        {x: None for place in waiting for x in accepted(place.graph, place.frame)}
    )


def is_event(graph: AnyGraph, text: object) -> bool:
    return isinstance(text, str) and text in graph.events


def dumps(graph: Graph[S, N, E], run: Run[S, N]) -> str:
    from .machine import documents

    return documents.dumps(graph, to_cursor(run, graph))


def loads(graph: Graph[S, N, E], text: str | bytes) -> Run[S, N]:
    from .machine import restoring

    frame = restoring.loads(graph, text)
    if frame.status == "running":  # this copy has no driver, as after a crash
        frame.status = "ready"
        Answers(graph, Scope(frame)).recover()
    return to_run(frame)
