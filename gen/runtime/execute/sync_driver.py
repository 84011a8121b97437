"""Carrying out a plan on the calling thread, with more threads for parallel work."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from ..machine.outcome import Failure, call_body
from .bodies import find_body
from .effects import Gather, Invoke, Plan, SavePart, Sleep

Save = Callable[[SavePart], None]


def perform(
    plan: Plan,
    nodes: object,
    save: Save | None = None,
    halted: Callable[[], bool] | None = None,
) -> Any:
    """Carry out the plan's effects until it returns, and give what it returned."""
    answer: Any = None
    while halted is None or not halted():
        try:
            effect = plan.send(answer)
        except StopIteration as stop:
            return stop.value
        answer = None
        if isinstance(effect, Invoke):
            body = find_body(nodes, effect.scope.owner, effect.work)
            answer = call_body(effect.work, body, effect.args)
        elif isinstance(effect, Sleep):
            time.sleep(effect.seconds)
        elif isinstance(effect, Gather):
            _gather(effect, nodes, save, halted)
        elif save is not None:
            save(effect)
    return Failure("the run was interrupted")


def _gather(
    effect: Gather, nodes: object, save: Save | None, halted: Callable[[], bool] | None
) -> None:
    import contextvars
    import threading

    from .threads import try_thread

    context = contextvars.copy_context()
    # A deque is safe without a lock, which threads would queue on.
    queue = deque(range(effect.size))
    escaped: list[BaseException] = []
    failed = threading.Event()

    def interrupted() -> bool:
        return bool(escaped) or (halted is not None and halted())

    def work() -> None:
        try:
            while not failed.is_set():
                try:
                    index = queue.popleft()
                except IndexError:
                    return
                plan = effect.plan(index)
                result = context.copy().run(perform, plan, nodes, save, interrupted)
                if isinstance(result, Failure):
                    failed.set()
        except BaseException as error:  # noqa: BLE001 - raised again by the caller
            escaped.append(error)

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
        raise
    if escaped:
        raise escaped[0]
