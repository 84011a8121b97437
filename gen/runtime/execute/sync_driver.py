"""Carrying out a plan on the calling thread, with more threads for parallel work."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from ..contract import DidNotHappen
from ..machine.graph import Work
from ..machine.outcome import Outcome, call_body, is_late, raised, timed_out
from .bodies import find_body
from .effects import Chore, Gather, Invoke, Plan, SavePart, Sleep, Staged

Save = Callable[[SavePart], Staged | None]


def perform(plan: Plan, nodes: object, save: Save | None = None) -> Any:
    """Carry out the plan's effects until it returns, and give what it returned."""
    while type(result := _advance(nodes, save, plan)) is Staged:
        result.commit()
    return result


def _advance(nodes: object, save: Save | None, plan: Plan) -> Any:
    """`perform`, which stops early at an item's last save, and gives that as `Staged`.

    Any thread may go on from there. Until then the item keeps to one, so that what a body
    leaves in a thread-local is there for the item's next body, and for no other's.
    """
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
            from .lanes import Lanes  # with `threading`, which is slow to import

            Lanes(effect, partial(_advance, nodes, save)).run()
        elif isinstance(effect, Chore):
            effect.do()
        elif save is not None and (staged := save(effect)):
            if effect.frame.trail is None and effect.frame.status != "ready":
                return staged
            staged.commit()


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
