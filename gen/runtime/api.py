"""The functions behind a generated module's entry points.

What only some programs use (asyncio, JSON, SQLite) is imported when first needed.
"""

from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

from . import core
from .binding import check_bodies
from .graph import AnyGraph, E, Graph
from .outcome import attempt
from .plan import plan
from .run import Cursor, N, Run, S, open_run, seal, snapshot
from .starting import new_cursor
from .sync_driver import perform


def _cursor(graph: AnyGraph, run: Run[Any, Any]) -> Cursor:
    if not isinstance(run, Run) or type(run._rest.state) is not graph.schema.cls:
        raise TypeError(f"expected a run of `{graph.name}`")
    return open_run(run)


def start(graph: Graph[S, N, E], state: S, id: str | None) -> Run[S, N]:
    return seal(new_cursor(graph, state, id))


def step(
    graph: Graph[S, N, E],
    run: Run[S, N],
    event: E,
    values: Mapping[str, object] | None,
    version: int | None,
) -> Run[S, N]:
    # The common case needs no rule: a bare event, on a plain edge, to a plain node.
    try:
        if (
            values is None
            and version is None
            and run._status == "waiting"
            and event != core.APPROVE
            and type(run._rest.state) is graph.schema.cls
        ):
            trail = run._trail
            target = graph.transitions.get((trail[1], event))
            if target in graph.plain:
                moved: Run[S, N] = Run()
                moved._rest = run._rest
                moved._trail = (trail, target)
                moved._status = graph.plain[target]
                moved._version = run._version + 1
                moved._rejected = None
                return moved
    except (AttributeError, TypeError, ValueError):
        pass  # not a run, or not an event: the general path says which
    cursor = _cursor(graph, run)
    core.apply_event(graph, cursor, event, values, version)
    return seal(cursor)


def advance(graph: Graph[S, N, E], run: Run[S, N], nodes: object) -> Run[S, N]:
    check_bodies(graph, nodes, False)
    cursor = _cursor(graph, run)
    while cursor.status == "ready":
        place = graph.places[cursor.trail[1]]
        if work := place.one_call:  # most nodes, and they need no plan
            outcome = attempt(work, getattr(nodes, work.method), (cursor.state,))
            core.settle(graph, cursor, place, outcome, True)
        else:
            perform(plan(graph, cursor), nodes)
    return seal(cursor)


def stream(graph: Graph[S, N, E], run: Run[S, N], nodes: object) -> Iterator[Run[S, N]]:
    check_bodies(graph, nodes, False)
    cursor = _cursor(graph, run)

    def runs() -> Iterator[Run[S, N]]:
        while cursor.status == "ready":
            perform(plan(graph, cursor), nodes)
            yield snapshot(cursor)

    return runs()


async def advance_async(
    graph: Graph[S, N, E], run: Run[S, N], nodes: object
) -> Run[S, N]:
    async for later in stream_async(graph, run, nodes):
        run = later
    return run


def stream_async(
    graph: Graph[S, N, E], run: Run[S, N], nodes: object
) -> AsyncIterator[Run[S, N]]:
    from . import async_driver

    check_bodies(graph, nodes, True)
    cursor = _cursor(graph, run)
    call = partial(async_driver.attempt, nodes)

    async def runs() -> AsyncIterator[Run[S, N]]:
        while cursor.status == "ready":
            await async_driver.perform(plan(graph, cursor), call)
            yield snapshot(cursor)

    return runs()


def resolve(
    graph: Graph[S, N, E],
    run: Run[S, N],
    happened: bool,
    update: Mapping[str, object] | None,
    retry: bool,
) -> Run[S, N]:
    cursor = _cursor(graph, run)
    core.resolve(graph, cursor, happened, update, retry)
    return seal(cursor)


def events(graph: Graph[S, N, E], run: Run[S, N]) -> tuple[E, ...]:
    return core.events(graph, _cursor(graph, run))


def is_event(graph: AnyGraph, text: object) -> bool:
    return isinstance(text, str) and text in graph.events


def dumps(graph: Graph[S, N, E], run: Run[S, N]) -> str:
    from . import saved

    return saved.dumps(graph, _cursor(graph, run))


def loads(graph: Graph[S, N, E], text: str | bytes) -> Run[S, N]:
    from . import saved

    return seal(saved.loads(graph, text))


def lazy_runners(graph: AnyGraph) -> Callable[[str], type]:
    """A module's `__getattr__`, which makes `Runner` and `AsyncRunner` on first use."""
    module = graph.schema.cls.__module__

    @cache
    def find(name: str) -> type:
        if name == "Runner":
            from .runner import Runner

            base: type = Runner
        elif name == "AsyncRunner":
            from .async_runner import AsyncRunner

            base = AsyncRunner
        else:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        members = {"_graph": graph, "__module__": module, "__doc__": base.__doc__}
        return type(name, (base,), members)

    return find
