"""Carrying out a plan on an event loop, with tasks for parallel work."""

import asyncio
import contextvars
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from inspect import isawaitable, iscoroutinefunction
from typing import Any

from .binding import find_body
from .outcome import Failure, Outcome, raised, returned
from .plan import Checkpoint, Gather, Invoke, Keep, Plan, Sleep

Call = Callable[[Invoke], Awaitable[Outcome]]
Save = Callable[[Checkpoint | Keep], Awaitable[None]]


async def perform(
    plan: Plan, call: Call, save: Save | None = None, widest: int | None = None
) -> Any:
    """Answer the plan's needs until it returns, and give what it returned."""
    answer: Any = None
    while True:
        try:
            need = plan.send(answer)
        except StopIteration as stop:
            return stop.value
        answer = None
        if isinstance(need, Invoke):
            answer = await call(need)
        elif isinstance(need, Sleep):
            await asyncio.sleep(need.seconds)
        elif isinstance(need, Gather):
            answer = await _gather(need, call, save, widest)
        elif save is not None:
            await save(need)


async def _gather(
    need: Gather, call: Call, save: Save | None, widest: int | None
) -> list[Any]:
    queue = iter(range(need.size))
    results: dict[int, Any] = {}
    failed = False

    async def work() -> None:
        nonlocal failed
        while not failed and (index := next(queue, None)) is not None:
            # A task of its own gives each plan its own context variables.
            results[index] = await asyncio.create_task(
                perform(need.plan(index), call, save, widest)
            )
            failed = failed or isinstance(results[index], Failure)

    width = min(need.width, widest or need.width)
    workers = [asyncio.create_task(work()) for _ in range(width)]
    try:
        await asyncio.gather(*workers)
    except BaseException:
        failed = True
        for worker in workers:
            if not worker.cancelling():  # a second request would cut its clean-up short
                worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
        raise
    return [results[index] for index in range(len(results))]


async def attempt(
    nodes: object, need: Invoke, on_thread: Callable[[Future[Any]], None] | None = None
) -> Outcome:
    """Call a body once. A `def` body gets a thread, which `on_thread` is told of."""
    body = find_body(nodes, need.path, need.work)
    try:
        if iscoroutinefunction(body):
            value = await body(*need.args)
        else:
            future = _in_thread(body, need.args)
            if on_thread is not None:
                on_thread(future)
            value, error = await asyncio.wrap_future(future)
            if error is not None:
                raise error
            if isawaitable(value):
                value = await value
    except Exception as error:  # noqa: BLE001 - a body that fails is ordinary
        return raised(need.work, error)
    return returned(need.work, value)


def _in_thread(body: Callable[..., Any], args: tuple[Any, ...]) -> Future[Any]:
    """A future of (value, exception). A shared pool would cap a node's concurrency."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result((body(*args), None))
        except BaseException as error:  # noqa: BLE001 - raised again by `attempt`
            future.set_result((None, error))

    threading.Thread(target=contextvars.copy_context().run, args=(run,)).start()
    return future
