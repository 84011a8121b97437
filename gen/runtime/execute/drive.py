"""The one loop that drives a frame, and the one loop that retries its work.

They do no I/O: each yields an `Effect` for a driver to carry out. All progress is kept in
the frames, so a run that is saved at any `SavePart` can go on from there.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from ..machine import attempts, calls, children
from ..machine.frames import Frame, new_frame
from ..machine.graph import AnyGraph, Work
from ..machine.outcome import Failure, Outcome, broken
from ..machine.tables import Call
from ..values.schema import as_writes
from ..values.wording import Refused
from .effects import IN_MEMORY, Gather, Invoke, Plan, SavePart, Saving, Scope, Sleep

ALL = -1  # as a number of nodes
_MICROSECONDS = 1_000_000


def drive(
    graph: AnyGraph,
    frame: Frame,
    scope: Scope = IN_MEMORY,
    nodes: int = ALL,
    unsaved: bool = False,
) -> Plan:
    """Do the work of up to this many nodes. The caller saves the last one's result.

    `unsaved` says that the frame has changed since it was saved.
    """
    # Only the root is saved as a whole state.
    check = scope.saving.check_write if scope.saving and not scope.path else None
    while frame.status == "ready" and nodes:
        nodes -= 1
        node = graph.nodes[frame.trail[1]]
        if check:
            frame.starts += 1
        # An irreversible step saves its attempt, and that one save does for both.
        if unsaved and node.irreversible is None:
            yield SavePart(scope.path, graph, frame)
        began = time.monotonic() if scope.recorder else 0
        work, failed = node.work, None
        assert work is not None
        if work.fans_out:
            parts = yield from _fan_out(graph, frame, work, scope)
            failed = children.join(graph, frame, node, parts, check)
        elif not attempts.skip_if_done(graph, frame, node):
            settle = partial(attempts.settle, graph, frame, node, check)
            failed = yield from _retry(
                graph, frame, work, (frame.state,), scope, settle
            )
        if failed:
            attempts.give_up(graph, frame, failed)
        if scope.recorder:
            seconds, error = round(time.monotonic() - began, 6), failed and failed.text
            scope.recorder.record("node", node.name, seconds=seconds, error=error)
        unsaved = scope.saving is not None
        stop = node.irreversible and scope.saving and scope.saving.should_stop
        if stop and stop():
            return


def _retry(
    graph: AnyGraph,
    frame: Frame,
    work: Work,
    args: tuple[Any, ...],
    scope: Scope,
    settle: Callable[[Outcome], Failure | None],
) -> Plan:
    """Attempt the work until `settle` takes an outcome, or else give the last failure."""
    failed: Failure | None = None
    wait = 0.0
    if frame.attempt:  # it was saved between two attempts
        if used_up := attempts.used_up(frame, work):
            return used_up
        wait = attempts.backoff(frame, work)
        if scope.saving and frame.due:
            wait = min(wait, frame.due / _MICROSECONDS - scope.saving.clock())
    while True:
        if wait > 0 and not scope.is_lost:
            yield Sleep(scope, work, wait)
        if failed and scope.is_lost:
            return failed
        frame.due, was_pending = None, frame.effect_pending
        if work.irreversible is not None:
            key = attempts.begin_effect(graph, frame, work.irreversible)
            if isinstance(key, Failure):
                return key
            if scope.recorder:
                scope.recorder.record("attempt", work.name)
            if scope.saving:
                yield SavePart(scope.path, graph, frame)
            outcome = yield Invoke(scope, work, (*args, key))
        elif work.call is not None:
            outcome = yield from _call(frame, work, work.call, args, scope)
        else:
            outcome = yield Invoke(scope, work, args)
        if scope.path and scope.saving:
            outcome = _if_savable(work, outcome, scope.saving)
        failed = settle(outcome)
        if failed and scope.keeps_trying:
            failed = failed._replace(final=False)
        if failed is None or not attempts.try_again(frame, work, failed, was_pending):
            return failed
        wait = attempts.backoff(frame, work)
        if scope.recorder:
            scope.recorder.record("retry", work.name, error=failed.text)
        if scope.saving:
            if wait:
                frame.due = round((scope.saving.clock() + wait) * _MICROSECONDS)
            yield SavePart(scope.path, graph, frame)


def _if_savable(work: Work, outcome: Outcome, saving: Saving) -> Outcome:
    """A child is saved as its writes, so one that cannot be saved is a failure."""
    if not isinstance(outcome, Failure):
        try:
            for name, writes in as_writes(outcome[1]).items():
                for write in writes:
                    saving.check_update(work.schema, {name: write})
        except Refused as error:
            return broken(work, error)
    return outcome


def _call(
    frame: Frame, work: Work, call: Call, args: tuple[Any, ...], scope: Scope
) -> Plan:
    """One attempt at a called graph, from where it had got to."""
    key = call.graph.name
    child = frame.children.get(key) or calls.start_call(work, call, args)
    if isinstance(child, Failure):
        return child
    frame.children = {key: child}
    yield from drive(call.graph, child, scope.within(key, work.method))
    return calls.end_call(work, call, args[0], child)


def _fan_out(graph: AnyGraph, frame: Frame, work: Work, scope: Scope) -> Plan:
    """Do the parts that are not yet done, up to a failure. Gives their frames in order."""
    state, size = frame.state, children.count_parts(work, frame.state)
    frame.children = frames = dict(frame.children)
    failed = [part for part in frames.values() if part.status == "failed"]
    scope = scope._replace(failures=(*scope.failures, failed))
    started: dict[int, Frame] = {}

    def plan(index: int) -> Plan:
        key, own, args = children.part_at(work, state, index)
        part = started[index] = frames[key] = frames.get(key) or new_frame()
        return _part(graph, part, own, args, scope.within(key))

    if failed and not scope.keeps_trying:  # one had failed when the run was saved
        keys = (children.part_at(work, state, index).key for index in range(size))
        return [frames.get(key) or new_frame() for key in keys]
    if size:
        width = min(work.each.concurrency, size) if work.each else size
        yield Gather(plan, size, width)
    return [started[index] for index in range(len(started))]


def _part(
    graph: AnyGraph, frame: Frame, work: Work, args: tuple[Any, ...], scope: Scope
) -> Plan:
    settle = partial(children.settle_part, frame)
    if frame.status == "ready":
        if failed := (yield from _retry(graph, frame, work, args, scope, settle)):
            if scope.failures[-1] and scope.is_lost and frame.attempt < work.attempts:
                return failed  # cut short: the node names its sibling's failure
            children.fail_part(frame, failed)
            scope.failures[-1].append(frame)
        if scope.saving:
            yield SavePart(scope.path, graph, frame)
    return Failure(frame.error) if frame.status == "failed" else None
