"""Carrying out a plan on an event loop, with tasks for parallel work."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import copy_context
from inspect import isawaitable, iscoroutinefunction
from threading import get_ident
from typing import Any
from weakref import WeakKeyDictionary

from ..machine.outcome import Failure, Outcome, is_late, raised, returned, timed_out
from ..machine.records import Record
from .bodies import find_body
from .effects import Gather, Invoke, Plan, Sleep
from .hooks import Observe, guarded
from .threads import Crew, in_thread

Call = Callable[[Invoke], Awaitable[Outcome]]
Save = Callable[[Any], Awaitable[None]]  # for a `SavePart`, or any other effect

# One for each loop, so that a body that runs a loop of its own never waits for itself.
_crews: WeakKeyDictionary[asyncio.AbstractEventLoop, Crew] = WeakKeyDictionary()


async def perform(
    plan: Plan, call: Call, save: Save | None = None, widest: int | None = None
) -> Any:
    """Carry out the plan's effects until it returns, and give what it returned."""
    answer: Any = None
    while True:
        try:
            effect = plan.send(answer)
        except StopIteration as stop:
            return stop.value
        answer = None
        if isinstance(effect, Invoke):
            answer = await call(effect)
        elif isinstance(effect, Sleep):
            await asyncio.sleep(effect.seconds)
        elif isinstance(effect, Gather):
            await _gather(effect, call, save, widest)
        elif save is not None:
            await save(effect)


async def _gather(
    effect: Gather, call: Call, save: Save | None, widest: int | None
) -> None:
    queue = iter(range(effect.size))
    failed = False

    async def work() -> None:
        nonlocal failed
        while not failed and (index := next(queue, None)) is not None:
            # A task of its own gives each plan its own context variables.
            result = await asyncio.create_task(
                perform(effect.plan(index), call, save, widest)
            )
            failed = failed or isinstance(result, Failure)

    width = min(effect.width, widest or effect.width)
    workers = [asyncio.create_task(work()) for _ in range(width)]
    try:
        await asyncio.gather(*workers)
    except GeneratorExit:
        raise  # it was dropped with its loop, so there is nothing to wait for
    except BaseException:
        failed = True
        for worker in workers:
            if not worker.cancelling():  # a second request would cut its clean-up short
                worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
        raise


async def call_body(nodes: object, effect: Invoke) -> Outcome:
    """Call a body once. A `def` body gets a thread."""
    work = effect.work
    if work.timeout is None:
        return await _call(nodes, effect)
    began = time.monotonic()
    with suppress(TimeoutError):
        async with asyncio.timeout(work.timeout) as limit:
            outcome = await _call(nodes, effect)
        if not (limit.expired() or is_late(work, began)):
            return outcome
    return timed_out(work)


async def _call(nodes: object, effect: Invoke) -> Outcome:
    body = find_body(nodes, effect.scope.owner, effect.work)
    try:
        with effect.calling():
            if iscoroutinefunction(body):
                value = await body(*effect.args)
            else:
                crew = _crew() if effect.work.timeout is None else None
                started = in_thread(body, effect.args, crew)
                value = (await asyncio.wrap_future(started))()
                if isawaitable(value):
                    value = await value
    except Exception as error:  # noqa: BLE001 - a body that fails is ordinary
        return raised(effect.work, error)
    return returned(effect.work, value)


def on_loop(observe: Observe | None) -> Observe | None:
    """The observer, called on the running loop whichever thread has the record."""
    if observe is None:
        return None
    loop, thread, tell = asyncio.get_running_loop(), get_ident(), guarded(observe)

    caller = copy_context()

    def deliver(record: Record) -> None:
        if get_ident() == thread:
            tell(record)
            return
        with suppress(RuntimeError):  # a body that was given up on outlived the loop
            loop.call_soon_threadsafe(tell, record, context=caller.copy())

    return deliver


def _crew() -> Crew:
    """A shared pool of a fixed size would cap a node's concurrency."""
    loop = asyncio.get_running_loop()
    return _crews.get(loop) or _crews.setdefault(loop, Crew())
