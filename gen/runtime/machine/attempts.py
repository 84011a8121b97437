"""When a body may be called, when it is tried again, and when its outcome is in doubt."""

from functools import cache
from typing import Any

from ..values.wording import Refused
from . import core
from .frames import EMPTY, Frame
from .graph import AnyGraph, CompiledNode, Work
from .outcome import Failure, Outcome, failure
from .tables import Irreversible


def skip_if_done(graph: AnyGraph, frame: Frame, node: CompiledNode) -> bool:
    """Pass an irreversible step whose guard says that it has happened."""
    if node.irreversible is None or not getattr(frame.state, node.irreversible.guard):
        return False
    try:
        core.complete(graph, frame, node, {})
    except Refused as error:
        give_up(graph, frame, failure(node.name, "failed:", error))
    return True


def begin_effect(frame: Frame, step: Irreversible) -> str | Failure:
    """The key to call an irreversible body with, or why it must not be called.

    There is no other way to a key, so no driver can call the body without this test.
    """
    name = frame.trail[1]
    for gate in step.approval:
        if not getattr(frame.state, gate):
            return Failure(f"`{name}` was not called: `{gate}` is false")
    frame.effect_pending = True
    return f"{frame.nonce}-{_tag(name)}-{frame.rounds.get(name, 0)}"


@cache
def _tag(name: str) -> str:
    """A node's name in a form that suits a file name or an HTTP header."""
    import hashlib

    return hashlib.sha256(name.encode()).hexdigest()[:16]


def settle(
    graph: AnyGraph,
    frame: Frame,
    node: CompiledNode,
    check: core.CheckSavable | None,
    outcome: Outcome,
) -> Failure | None:
    """Complete the node with an attempt's outcome, or say why that cannot be done."""
    if isinstance(outcome, Failure):
        return outcome
    goto, update = outcome
    try:
        values = graph.schema.reduce(frame.state, update) if update else {}
        core.complete(graph, frame, node, values, goto, check)
    except Refused as error:
        return failure(node.name, "failed:", error)
    return None


def try_again(frame: Frame, work: Work, failed: Failure, was_pending: bool) -> bool:
    """Count a failed attempt, and say whether another may follow.

    `was_pending` is the frame's `effect_pending` from before this attempt.
    """
    frame.attempt += 1
    frame.children = EMPTY
    if work.irreversible is not None:
        if failed.harmless:
            frame.effect_pending = was_pending
        elif not work.irreversible.idempotent:
            return False
    return frame.attempt < work.attempts


def backoff(frame: Frame, work: Work) -> float:
    """The seconds to wait before the next attempt."""
    failures = min(frame.attempt, work.attempts - 1)
    return work.backoff * 2.0 ** (failures - 1) if failures and work.backoff else 0


def give_up(graph: AnyGraph, frame: Frame, failed: Failure) -> None:
    """No attempt is left: the node fails, or is in doubt if it may have had its effect."""
    if not frame.effect_pending:
        core.fail(graph, frame, failed.text)
        return
    core.end_work(frame)
    frame.status, frame.effect_pending = "in_doubt", True
    core.set_error(graph, frame, failed.text, frame.current)


def crash_leaves_doubt(graph: AnyGraph, frame: Frame) -> bool:
    if frame.status != "ready" or not frame.effect_pending:
        return False
    step = graph.nodes[frame.current].irreversible
    return step is None or not step.idempotent


def recover(graph: AnyGraph, frame: Frame) -> bool:
    """Put a frame in doubt if its driver died inside an irreversible body."""
    if not crash_leaves_doubt(graph, frame):
        return False
    text = f"`{frame.current}` was interrupted, so its outcome is unknown"
    give_up(graph, frame, Failure(text))
    return True


def resolve(
    graph: AnyGraph,
    frame: Frame,
    happened: object,
    update: Any,
    retry: object,
    check: core.CheckSavable | None = None,
) -> None:
    """Settle a frame that is in doubt."""
    if frame.status != "in_doubt":
        raise Refused(f"the run is {frame.status}, not in_doubt: nothing to resolve")
    if not isinstance(happened, bool) or not isinstance(retry, bool):
        raise Refused("`happened` and `retry` must each be True or False")
    if happened and retry:
        raise Refused("a step that happened cannot be retried")
    if not happened and update is not None:
        raise Refused("a step that did not happen has no update")
    node = graph.nodes[frame.current]
    if happened:
        writes = node.work.writes if node.work else ()
        checked = graph.schema.check_update({} if update is None else update, writes)
        values = graph.schema.reduce(frame.state, checked)
        core.complete(graph, frame, node, values, None, check)
    elif retry:
        core.end_work(frame)
        frame.status = "ready"
    else:
        text = f"{frame.error}; it was resolved as not having happened"
        core.fail(graph, frame, text)
