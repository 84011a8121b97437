"""The functions behind a generated module's entry points.

What only some programs use (asyncio, JSON, SQLite) is imported when first needed.
"""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from functools import cache, partial
from importlib import import_module
from itertools import count
from typing import Any

from .execute.answers import Answers, offer
from .execute.bodies import check_bodies
from .execute.drive import drive
from .execute.effects import PAUSED, Scope
from .execute.hooks import Around, check_hooks, current, guarded
from .execute.recorder import Observe, Recorder
from .execute.starting import new_root
from .execute.sync_driver import perform
from .machine import attempts
from .machine.clocks import Now, stopped_at, system_clock
from .machine.events import accepted
from .machine.frames import Frame, copy_frame
from .machine.graph import AnyGraph, E, Graph, N, S
from .machine.outcome import call_body, logged
from .machine.places import places
from .run import Run, to_cursor, to_run

_RUNNERS = {"Runner": ".durable.runner", "AsyncRunner": ".durable.async_runner"}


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


def _scope(
    frame: Frame, observe: Observe | None = None, around: Around | None = None
) -> Scope:
    """No time passes on a stopped clock, so a long backoff is not slept through."""
    scope = Scope(frame, parks=frame.clock is not system_clock)
    if observe is None and around is None:
        return scope
    check_hooks(observe, around)
    recorder = None
    if observe is not None:
        tell, numbers = guarded(observe), count(1)
        recorder = Recorder(
            frame, lambda x: tell(x._replace(number=next(numbers))), tell
        )
    return scope._replace(recorder=recorder, around=around)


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
                moved._trail = (trail, target)
                moved._status = status
                moved._version = run._version + 1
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
        Answers(graph, _scope(frame)).send(event, values, at, version)
    return to_run(frame)


def tick(graph: Graph[S, N, E], run: Run[S, N], now: Now = None) -> Run[S, N]:
    scope = _scope(_open(graph, run, now))
    return to_run(scope.root) if Answers(graph, scope).tick() else run


def advance(
    graph: Graph[S, N, E],
    run: Run[S, N],
    nodes: object,
    now: Now = None,
    observe: Observe | None = None,
    around: Around | None = None,
) -> Run[S, N]:
    check_bodies(graph, nodes, False)
    frame = _open(graph, run, now)
    if observe is not None or around is not None:
        perform(drive(graph, frame, _scope(frame, observe, around)), nodes)
        return to_run(frame)
    while frame.status == "ready":
        node = graph.nodes[frame.trail[1]]
        if work := node.one_call:  # the shortcut: a node that needs no plan
            token = current.set((frame.id, work.name))
            try:
                outcome = call_body(work, getattr(nodes, work.method), (frame.state,))
            finally:
                current.reset(token)
            if failed := attempts.settle(graph, frame, node, None, outcome):
                attempts.give_up(graph, frame, logged(frame.id, failed))
        elif perform(drive(graph, frame, _scope(frame), 1), nodes) is PAUSED:
            break
    return to_run(frame)


def stream(
    graph: Graph[S, N, E],
    run: Run[S, N],
    nodes: object,
    now: Now = None,
    observe: Observe | None = None,
    around: Around | None = None,
) -> Iterator[Run[S, N]]:
    check_bodies(graph, nodes, False)
    scope = _scope(_open(graph, run, now), observe, around)

    def runs() -> Iterator[Run[S, N]]:
        frame, result = scope.root, None
        while frame.status == "ready" and result is not PAUSED:
            result = perform(drive(graph, frame, scope, 1), nodes)
            yield to_run(copy_frame(frame))

    return runs()


async def advance_async(
    graph: Graph[S, N, E],
    run: Run[S, N],
    nodes: object,
    now: Now = None,
    observe: Observe | None = None,
    around: Around | None = None,
) -> Run[S, N]:
    from .execute import async_driver

    check_bodies(graph, nodes, True)
    check_hooks(observe, around)
    scope = _scope(_open(graph, run, now), async_driver.on_loop(observe), around)
    call = partial(async_driver.call_body, nodes)
    await async_driver.perform(drive(graph, scope.root, scope), call)
    return to_run(scope.root)


def stream_async(
    graph: Graph[S, N, E],
    run: Run[S, N],
    nodes: object,
    now: Now = None,
    observe: Observe | None = None,
    around: Around | None = None,
) -> AsyncIterator[Run[S, N]]:
    from .execute import async_driver

    check_bodies(graph, nodes, True)
    check_hooks(observe, around)
    frame = _open(graph, run, now)
    call = partial(async_driver.call_body, nodes)

    async def runs() -> AsyncIterator[Run[S, N]]:
        scope, result = _scope(frame, async_driver.on_loop(observe), around), None
        while frame.status == "ready" and result is not PAUSED:
            result = await async_driver.perform(drive(graph, frame, scope, 1), call)
            yield to_run(copy_frame(frame))

    return runs()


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
    scope = _scope(_open(graph, run, now))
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


def lazy_runners(graph: AnyGraph) -> Callable[[str], type]:
    """A module's `__getattr__`, which makes `Runner` and `AsyncRunner` on first use."""
    module = graph.schema.cls.__module__

    @cache
    def find(name: str) -> type:
        if name not in _RUNNERS:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        # By name, since a project with `runner = false` has neither package.
        base = getattr(import_module(_RUNNERS[name], __package__), name)
        store = import_module(".durable.opening", __package__).open_store
        members = {"_graph": graph, "_open_store": store, "__doc__": base.__doc__}
        return type(name, (base,), members | {"__module__": module})

    return find
