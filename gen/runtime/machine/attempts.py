"""When a body may be called, when it is tried again, and when its outcome is in doubt."""

from functools import cache
from typing import Any

from ..values.schema import as_writes
from ..values.wording import Refused
from . import approvals, core
from .frames import EMPTY, Frame
from .graph import AnyGraph, CompiledNode, Work
from .outcome import Failure, Outcome, failure
from .tables import Irreversible

MOST_INTERRUPTIONS = 10


def skip_if_done(graph: AnyGraph, frame: Frame, node: CompiledNode) -> bool:
    """Pass an irreversible step whose guard says that it has happened."""
    if node.irreversible is None or not getattr(frame.state, node.irreversible.guard):
        return False
    try:
        core.complete(graph, frame, node, {})
    except Refused as error:
        give_up(graph, frame, failure(node.name, "failed:", error))
    return True


def begin_effect(graph: AnyGraph, frame: Frame, step: Irreversible) -> str | Failure:
    """The key to call an irreversible body with, or why it must not be called.

    There is no other way to a key, so no driver can call the body without this test.
    """
    name = frame.trail[1]
    if objection := approvals.objection(graph, frame, step):
        return Failure(f"`{name}` was not called: {objection}")
    frame.effect_pending, frame.repeatable = True, step.idempotent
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
    if frame.writes is not None:
        core.log_writes(graph, frame, [as_writes(update)])
    return None


def try_again(frame: Frame, work: Work, failed: Failure, was_pending: bool) -> bool:
    """Count a failed attempt, and say whether another may follow.

    `was_pending` is the frame's `effect_pending` from before this attempt.
    """
    frame.attempt += 1
    frame.starts = min(frame.starts, 1)
    frame.children = EMPTY
    if work.irreversible is not None:
        if failed.harmless:
            # An earlier attempt whose outcome is unknown was one that may be repeated.
            frame.effect_pending = frame.repeatable = was_pending
        elif not work.irreversible.idempotent:
            return False
    return frame.attempt < work.attempts and not failed.final


def used_up(frame: Frame, work: Work) -> Failure | None:
    """A saved frame may have failed more often than a changed spec allows."""
    if frame.attempt < work.attempts:
        return None
    return Failure(f"`{work.name}` has failed {frame.attempt} times")


def backoff(frame: Frame, work: Work) -> float:
    """The seconds to wait before the next attempt."""
    return work.backoff * 2.0 ** (frame.attempt - 1) if work.backoff else 0


def give_up(graph: AnyGraph, frame: Frame, failed: Failure) -> None:
    """No attempt is left: the node fails, or is in doubt if it may have had its effect."""
    if frame.effect_pending:
        _doubt(frame, failed.text)
        core.mirror_error(graph, frame)
    else:
        core.fail(graph, frame, failed.text)


def _doubt(frame: Frame, text: str) -> None:
    core.end_work(frame)
    frame.status, frame.effect_pending = "in_doubt", True
    frame.error, frame.failed_at = text, frame.current


def crash_leaves_doubt(frame: Frame) -> bool:
    """An attempt is judged as it was made, whatever the spec has said since."""
    return frame.status == "ready" and frame.effect_pending and not frame.repeatable


def recover(graph: AnyGraph | None, frame: Frame) -> bool:
    """Put a frame in doubt if its driver died inside an irreversible body.

    It needs the graph only if the frame has a state.
    """
    if not crash_leaves_doubt(frame):
        return False
    _doubt(frame, f"`{frame.current}` was interrupted, so its outcome is unknown")
    if graph is not None:
        core.mirror_error(graph, frame)
    return True


def give_up_if_fatal(graph: AnyGraph, frame: Frame) -> Failure | None:
    """A body that kills every process it meets must not be called for ever."""
    if frame.starts < MOST_INTERRUPTIONS:
        return None
    failed = Failure(f"`{frame.current}` was interrupted {frame.starts} times in a row")
    give_up(graph, frame, failed)
    return failed


def resolve(
    graph: AnyGraph,
    frame: Frame,
    happened: object,
    update: Any,
    retry: object,
    check: core.CheckSavable | None = None,
    at: object = None,
    version: object = None,
) -> None:
    """Settle a frame that is in doubt."""
    if frame.status != "in_doubt":
        raise Refused(f"the run is {frame.status}, not in_doubt: nothing to resolve")
    try:
        core.check_answer(frame, at, version)
    except Refused as error:
        raise Refused(f"the resolution was refused: {error}") from None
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
