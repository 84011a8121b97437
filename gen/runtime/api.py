"""The functions behind a generated module's entry points.

What only some programs use (asyncio, JSON, SQLite) is imported when first needed.
"""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from functools import cache, partial
from importlib import import_module

from .execute.bodies import check_bodies
from .execute.drive import drive
from .execute.effects import IN_MEMORY
from .execute.starting import new_root
from .execute.sync_driver import perform
from .machine import attempts
from .machine.events import accepted, apply_event
from .machine.frames import copy_frame
from .machine.graph import AnyGraph, E, Graph, N, S
from .machine.outcome import call_body
from .run import Run, to_cursor, to_run

_RUNNERS = {"Runner": ".durable.runner", "AsyncRunner": ".durable.async_runner"}


def start(graph: Graph[S, N, E], state: S, id: str | None) -> Run[S, N]:
    return to_run(new_root(graph, state, id))


def step(
    graph: Graph[S, N, E],
    run: Run[S, N],
    event: E,
    values: Mapping[str, object] | None,
    version: int | None,
    at: str | None = None,
) -> Run[S, N]:
    # The shortcut: an event with no values, between nodes that need nothing of it.
    try:
        if (
            values is None
            and version is None
            and at is None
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
    frame = to_cursor(run, graph)
    apply_event(graph, frame, event, values, version, None, at)
    return to_run(frame)


def advance(graph: Graph[S, N, E], run: Run[S, N], nodes: object) -> Run[S, N]:
    check_bodies(graph, nodes, False)
    frame = to_cursor(run, graph)
    while frame.status == "ready":
        node = graph.nodes[frame.trail[1]]
        if work := node.one_call:  # the shortcut: a node that needs no plan
            outcome = call_body(work, getattr(nodes, work.method), (frame.state,))
            if failed := attempts.settle(graph, frame, node, None, outcome):
                attempts.give_up(graph, frame, failed)
        else:
            perform(drive(graph, frame, IN_MEMORY, 1), nodes)
    return to_run(frame)


def stream(graph: Graph[S, N, E], run: Run[S, N], nodes: object) -> Iterator[Run[S, N]]:
    check_bodies(graph, nodes, False)
    frame = to_cursor(run, graph)

    def runs() -> Iterator[Run[S, N]]:
        while frame.status == "ready":
            perform(drive(graph, frame, nodes=1), nodes)
            yield to_run(copy_frame(frame))

    return runs()


async def advance_async(
    graph: Graph[S, N, E], run: Run[S, N], nodes: object
) -> Run[S, N]:
    from .execute import async_driver

    check_bodies(graph, nodes, True)
    frame = to_cursor(run, graph)
    call = partial(async_driver.call_body, nodes)
    await async_driver.perform(drive(graph, frame), call)
    return to_run(frame)


def stream_async(
    graph: Graph[S, N, E], run: Run[S, N], nodes: object
) -> AsyncIterator[Run[S, N]]:
    from .execute import async_driver

    check_bodies(graph, nodes, True)
    frame = to_cursor(run, graph)
    call = partial(async_driver.call_body, nodes)

    async def runs() -> AsyncIterator[Run[S, N]]:
        while frame.status == "ready":
            await async_driver.perform(drive(graph, frame, nodes=1), call)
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
) -> Run[S, N]:
    frame = to_cursor(run, graph)
    attempts.resolve(graph, frame, happened, update, retry, None, at, version)
    return to_run(frame)


def events(graph: Graph[S, N, E], run: Run[S, N]) -> tuple[E, ...]:
    return accepted(graph, to_cursor(run, graph))


def is_event(graph: AnyGraph, text: object) -> bool:
    return isinstance(text, str) and text in graph.events


def dumps(graph: Graph[S, N, E], run: Run[S, N]) -> str:
    from .machine import documents

    return documents.dumps(graph, to_cursor(run, graph))


def loads(graph: Graph[S, N, E], text: str | bytes) -> Run[S, N]:
    from .machine import documents

    return to_run(documents.loads(graph, text))


def lazy_runners(graph: AnyGraph) -> Callable[[str], type]:
    """A module's `__getattr__`, which makes `Runner` and `AsyncRunner` on first use."""
    module = graph.schema.cls.__module__

    @cache
    def find(name: str) -> type:
        if name not in _RUNNERS:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        # By name, since a project with `runner = false` has neither package.
        base = getattr(import_module(_RUNNERS[name], __package__), name)
        store = import_module(".sqlite.store", __package__).SqliteStore
        members = {"_graph": graph, "_open_store": store, "__doc__": base.__doc__}
        return type(name, (base,), members | {"__module__": module})

    return find
