"""Carrying out a plan on the calling thread, with more threads for parallel work."""

import time
from collections import deque
from collections.abc import Callable
from typing import Any

from .binding import find_body
from .outcome import Failure, attempt
from .plan import Checkpoint, Gather, Invoke, Keep, Plan, Sleep

Save = Callable[[Checkpoint | Keep], None]


def perform(
    plan: Plan,
    nodes: object,
    save: Save | None = None,
    halted: Callable[[], bool] | None = None,
) -> Any:
    """Answer the plan's needs until it returns, and give what it returned."""
    answer: Any = None
    while halted is None or not halted():
        try:
            need = plan.send(answer)
        except StopIteration as stop:
            return stop.value
        answer = None
        if isinstance(need, Invoke):
            body = find_body(nodes, need.path, need.work)
            answer = attempt(need.work, body, need.args)
        elif isinstance(need, Sleep):
            time.sleep(need.seconds)
        elif isinstance(need, Gather):
            answer = _gather(need, nodes, save, halted)
        elif save is not None:
            save(need)
    return Failure("the run was interrupted")


def _gather(
    need: Gather, nodes: object, save: Save | None, halted: Callable[[], bool] | None
) -> list[Any]:
    import contextvars
    import threading

    context = contextvars.copy_context()
    queue = deque(range(need.size))  # safe without a lock, which threads would queue on
    results: dict[int, Any] = {}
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
                plan = need.plan(index)
                result = context.copy().run(perform, plan, nodes, save, interrupted)
                results[index] = result
                if isinstance(result, Failure):
                    failed.set()
        except BaseException as error:  # noqa: BLE001 - raised again by the caller
            escaped.append(error)

    threads = [threading.Thread(target=work) for _ in range(need.width)]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    except BaseException as error:
        escaped.append(error)  # the bodies in flight finish, and no other starts
        raise
    if escaped:
        raise escaped[0]
    return [results[index] for index in range(len(results))]
