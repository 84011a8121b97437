"""Carrying out a plan on the calling thread, with more threads for parallel work."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from ..contract import DidNotHappen
from ..machine.graph import Work
from ..machine.outcome import Failure, Outcome, call_body, is_late, raised, timed_out
from .bodies import find_body
from .effects import Gather, Invoke, Plan, SavePart, Sleep, cut_short

Save = Callable[[SavePart], None]


def perform(plan: Plan, nodes: object, save: Save | None = None) -> Any:
    """Carry out the plan's effects until it returns, and give what it returned."""
    answer: Any = None
    while True:
        try:
            effect = plan.send(answer)
        except StopIteration as stop:
            return stop.value
        answer = None
        if isinstance(effect, Invoke):
            body = find_body(nodes, effect.scope.owner, effect.work)
            args = (body, *effect.args)
            call = call_body if effect.work.timeout is None else _call_in_time
            answer = call(effect.work, effect.calling().call, args)
        elif isinstance(effect, Sleep):
            time.sleep(effect.seconds)
        elif isinstance(effect, Gather):
            _gather(effect, nodes, save)
        elif save is not None:
            save(effect)


def _call_in_time(
    work: Work, body: Callable[..., Any], args: tuple[Any, ...]
) -> Outcome:
    from concurrent.futures import wait

    from .threads import in_thread

    try:
        future = in_thread(body, args)
    except DidNotHappen as error:
        return raised(work, error)
    began = time.monotonic()
    if not wait([future], work.timeout).done or is_late(work, began):
        return timed_out(work)
    return call_body(work, future.result(), ())


def _gather(effect: Gather, nodes: object, save: Save | None) -> None:
    import contextvars
    import threading

    from .threads import try_thread

    context = contextvars.copy_context()
    # A deque is safe without a lock, which threads would queue on.
    queue = deque(range(effect.size))
    escaped: list[BaseException] = []
    failed = threading.Event()
    endings: list[threading.Event] = []

    def work() -> None:
        endings.append(ended := threading.Event())
        try:
            while not failed.is_set():
                try:
                    index = queue.popleft()
                except IndexError:
                    return
                plan = cut_short(effect.plan(index), lambda: bool(escaped))
                result = context.copy().run(perform, plan, nodes, save)
                if isinstance(result, Failure):
                    failed.set()
        except BaseException as error:  # noqa: BLE001 - raised again by the caller
            escaped.append(error)
        finally:
            ended.set()

    threads: list[threading.Thread] = []
    try:
        while len(threads) < effect.width and (thread := try_thread(work)):
            threads.append(thread)
        if not threads:
            work()
        for thread in threads:
            thread.join()
    except BaseException as error:
        escaped.append(error)  # the bodies in flight finish, and no other starts
        # The run must stay locked until each step's outcome is saved. A `join` that was
        # interrupted takes its thread for ended, so it cannot be tried again.
        for ended in endings if effect.acts else ():
            ended.wait()
        raise
    if escaped:
        raise escaped[0]
