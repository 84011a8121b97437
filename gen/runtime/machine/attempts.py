"""When a body may be called, and when its outcome is in doubt."""

from typing import Any

from ..values.schema import as_writes
from ..values.wording import Refused
from . import approvals, core, keys
from .frames import Frame
from .graph import AnyGraph, CompiledNode
from .outcome import Failure, Outcome, failure, logged
from .tables import Irreversible

MOST_INTERRUPTIONS = 10


def skip_if_done(graph: AnyGraph, frame: Frame, node: CompiledNode) -> bool:
    """Pass an irreversible step whose guard says that it has happened."""
    if node.irreversible is None or not getattr(frame.state, node.irreversible.guard):
        return False
    try:
        core.complete(graph, frame, node, {}, skipped=True)
    except Refused as error:
        give_up(graph, frame, logged(frame.id, failure(node.name, "failed:", error)))
    return True


def begin_effect(graph: AnyGraph, frame: Frame, step: Irreversible) -> str | Failure:
    """The key to call an irreversible body with, or why it must not be called.

    There is no other way to a key, so no driver can call the body without this test.
    """
    name = frame.trail[1]
    if objection := approvals.objection(graph, frame, step):
        return Failure(f"`{name}` was not called: {objection}")
    try:
        key = keys.key_for(graph, frame, step)
    except Exception as error:  # noqa: BLE001 - the expression may raise
        return failure(name, "was not called, since its `key` failed:", error)
    frame.effect_pending, frame.repeatable = True, step.idempotent
    return key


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
        # A rule may refuse the result, so a reducer must not edit the run's own value.
        old = graph.schema.detach(frame.state, update) if node.rules else frame.state
        values = graph.schema.reduce(old, update) if update else {}
        updates = () if frame.writes is None else [as_writes(update)]
        core.complete(graph, frame, node, values, goto, check, updates)
    except Refused as error:
        return failure(node.name, "failed:", error)
    return None


def give_up(graph: AnyGraph, frame: Frame, failed: Failure) -> None:
    """No attempt is left: the node fails, or is in doubt if it may have had its effect."""
    if frame.effect_pending:
        _doubt(graph, frame, failed)
    else:
        core.fail(graph, frame, failed.text, failed.classes)


def _doubt(graph: AnyGraph | None, frame: Frame, failed: Failure) -> None:
    since = frame.since
    core.end_work(frame)
    frame.status, frame.effect_pending, frame.since = "in_doubt", True, since
    core.set_error(graph, frame, failed.text, frame.current, failed.classes)


def crash_leaves_doubt(frame: Frame) -> bool:
    """An attempt is judged as it was made, whatever the spec has said since."""
    return frame.status == "ready" and frame.effect_pending and not frame.repeatable


def recover(graph: AnyGraph | None, frame: Frame) -> bool:
    """Put a frame in doubt if its driver died inside an irreversible body.

    It needs the graph only if the frame has a state.
    """
    if not crash_leaves_doubt(frame):
        return False
    text = f"`{frame.current}` was interrupted, so its outcome is unknown"
    _doubt(graph, frame, Failure(text))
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
        values = graph.schema.reduce(graph.schema.detach(frame.state, checked), checked)
        core.complete(graph, frame, node, values, None, check, [as_writes(checked)])
    elif retry:
        core.end_work(frame)
        frame.status = "ready"
    else:
        text = f"{frame.error}; it was resolved as not having happened"
        core.fail(graph, frame, text, frame.raised)
