"""The generator that says what a run needs next. A driver does it, and answers."""

from __future__ import annotations

from collections.abc import Callable, Generator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from . import core
from .graph import AnyGraph, Place, Work
from .outcome import Failure, Outcome, broken, failure
from .run import Cursor
from .state import Values
from .subgraph import child_state, child_update
from .tables import Call, Irreversible

if TYPE_CHECKING:
    from .journal import Journal


class Invoke:
    """Call a body of the object that `path` leads to. The answer is an `Outcome`."""

    __slots__ = ("args", "path", "work")

    def __init__(self, path: tuple[str, ...], work: Work, args: tuple[Any, ...]):
        self.path = path
        self.work = work
        self.args = args


class Sleep(NamedTuple):
    seconds: float


class Gather(NamedTuple):
    """Run plans, `width` at once, starting them in order and none after a `Failure`.

    The answer is the list of what the started ones returned, in their order.
    """

    plan: Callable[[int], Plan]  # by its index, so that none is made before its turn
    size: int
    width: int


class Checkpoint(NamedTuple):
    """Save the cursor before going on. Only durable drivers are asked."""

    note: str | None = None  # for the run's record


class Keep(NamedTuple):
    """Save the outcome of a part of the current node. Only durable drivers are asked."""

    address: str
    data: Any


Need = Invoke | Sleep | Gather | Checkpoint | Keep
Plan = Generator[Need, Any, Any]


class Scope(NamedTuple):
    """Where in a run some work stands, and what a durable driver knows of it."""

    path: tuple[str, ...] = ()  # the attributes that lead to a called graph's bodies
    address: str = ""  # names a part within the current node; empty at the top
    journal: Journal | None = None  # None if nothing is saved
    vet: core.Vet | None = None

    def within(self, part: object, *path: str) -> Scope:
        return Scope(self.path + path, f"{self.address}/{part}", self.journal)


IN_MEMORY = Scope()


def plan(graph: AnyGraph, cursor: Cursor, scope: Scope = IN_MEMORY) -> Plan:
    """Do the work of the node that the cursor is ready at, and move on from it.

    The plan returns the node's failure in words, or None.
    """
    place = graph.places[cursor.trail[1]]
    work = place.work
    assert work is not None
    if place.irreversible is not None:
        return _irreversible(graph, cursor, place, work, place.irreversible, scope)
    if work.each or work.branches:
        return _concurrent(graph, cursor, place, work, scope)
    return _ordinary(graph, cursor, place, work, scope)


def _ordinary(
    graph: AnyGraph, cursor: Cursor, place: Place, work: Work, scope: Scope
) -> Plan:
    args = (cursor.state,)
    for tried in range(work.attempts):
        if tried:
            yield from _back_off(work, scope, tried)
        if work.simple and not scope.address:
            outcome = yield Invoke((), work, args)
        else:
            outcome = yield from _once(work, args, scope, tried)
        last = tried + 1 == work.attempts
        failed = core.settle(graph, cursor, place, outcome, last, scope.vet)
        if failed is None:
            return
        if last:
            return failed.text


def _back_off(work: Work, scope: Scope, tried: int) -> Plan:
    waited_before = scope.journal and _address(work, scope, tried) in scope.journal.kept
    if work.backoff and not waited_before:
        yield Sleep(work.backoff * 2 ** (tried - 1))


def _irreversible(
    graph: AnyGraph,
    cursor: Cursor,
    place: Place,
    work: Work,
    step: Irreversible,
    scope: Scope,
) -> Plan:
    if getattr(cursor.state, step.guard):
        core.complete(graph, cursor, place, {})
        return
    durable = scope.journal is not None
    text = ""
    for name in step.approval:
        if not (text or getattr(cursor.state, name)):
            text = f"`{work.name}` was not called: `{name}` is false"
    key = f"{cursor.nonce}-{_tag(work.name)}-{cursor.rounds.get(work.name, 0)}"
    for tried in range(0 if text else work.attempts):
        if tried:
            if durable:
                yield Checkpoint("retry")
            yield from _back_off(work, scope, tried)
        unsure_before, cursor.unsure = cursor.unsure, True
        if durable:
            yield Checkpoint("attempt")
        outcome = yield Invoke((), work, (cursor.state, key))
        failed = core.settle(graph, cursor, place, outcome, False, scope.vet)
        if failed is None:
            return
        text = failed.text
        if failed.harmless:
            cursor.unsure = unsure_before
        elif not step.idempotent:
            break
    (core.doubt if cursor.unsure else core.fail)(graph, cursor, text)
    return text


@cache
def _tag(name: str) -> str:
    """A node's name in a form that suits a file name or an HTTP header."""
    import hashlib

    return hashlib.sha256(name.encode()).hexdigest()[:16]


def _concurrent(
    graph: AnyGraph, cursor: Cursor, place: Place, work: Work, scope: Scope
) -> Plan:
    state = cursor.state
    if work.each is not None:
        items = getattr(state, work.each.field)
        names = [f"item {index}" for index in range(len(items))]
        width = min(work.each.concurrency, len(items))
    else:
        items, names = (), [f"`{branch.name}`" for branch in work.branches]
        width = len(names)

    def part(index: int) -> Plan:
        if work.each is not None:
            within = scope.within(f"{work.method}[{index}]")
            return _part(work, (state, items[index]), within)
        branch = work.branches[index]
        return _part(branch, (state,), scope.within(branch.method))

    outcomes: list[Outcome] = (yield Gather(part, len(names), width)) if width else []
    text = _join(graph, cursor, place, work, dict(zip(names, outcomes)), scope)
    if text is not None:
        core.fail(graph, cursor, text)
    return text


def _join(
    graph: AnyGraph,
    cursor: Cursor,
    place: Place,
    work: Work,
    outcomes: dict[str, Outcome],
    scope: Scope,
) -> str | None:
    """Complete the node with all its parts' updates, or say why none is merged."""
    updates: dict[str, Values] = {}
    for name, outcome in outcomes.items():
        if isinstance(outcome, Failure):
            return f"`{work.name}` failed in {name}: {outcome.text}"
        updates[name] = outcome[1]
    try:
        values = work.schema.merge(cursor.state, updates)
        core.complete(graph, cursor, place, values, None, scope.vet)
    except Exception as error:  # noqa: BLE001 - comparing values may run their code
        return failure(work.name, "failed:", error).text
    return None


def _part(work: Work, args: tuple[Any, ...], scope: Scope) -> Plan:
    """One branch or item, with its retries."""
    outcome = yield from _once(work, args, scope, 0)
    for tried in range(1, work.attempts):
        if not isinstance(outcome, Failure):
            break
        yield from _back_off(work, scope, tried)
        outcome = yield from _once(work, args, scope, tried)
    return outcome


def _address(work: Work, scope: Scope, tried: int) -> str:
    return f"{scope.address}/{work.method}#{tried}"


def _once(work: Work, args: tuple[Any, ...], scope: Scope, tried: int) -> Plan:
    """One attempt at a part of a node. After a crash, its kept outcome stands in."""
    if work.call is not None:
        inner = scope.within(f"{work.method}#{tried}", work.method)
        return (yield from _subgraph(work, work.call, args, inner))
    if scope.journal is None:
        return (yield Invoke(scope.path, work, args))
    address = _address(work, scope, tried)
    outcome = scope.journal.recall(work, address)
    if outcome is None:
        outcome, data = scope.journal.encode(
            work, (yield Invoke(scope.path, work, args))
        )
        yield Keep(address, data)
    return outcome


def _subgraph(work: Work, call: Call, args: tuple[Any, ...], scope: Scope) -> Plan:
    try:
        child = core.start(call.graph, child_state(call, *args), "", "")
    except Exception as error:  # noqa: BLE001 - an `input` expression may raise
        return failure(work.name, f"could not start `{call.graph.name}`:", error)
    while child.status == "ready":
        yield from plan(call.graph, child, scope.within(child.version))
    if child.status == "failed":
        called = f"`{work.name}` called `{call.graph.name}`, which failed"
        return Failure(f"{called}: {child.error}")
    try:
        return None, child_update(work, call, args[0], child.state)
    except Exception as error:  # noqa: BLE001 - comparing values may run their code
        return broken(work, error)
