"""The one loop that drives a frame, and the one loop that retries its work.

They do no I/O: each yields an `Effect` for a driver to carry out. All progress is kept in
the frames, so a run that is saved at any `SavePart` can go on from there. Work that
cannot go on for now gives `PAUSED`, and is driven again later from the top.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ..machine import attempts, calls, children, keys, retries
from ..machine.clocks import SECOND
from ..machine.frames import EMPTY, Frame, new_frame
from ..machine.graph import AnyGraph, Work
from ..machine.outcome import Failure, Outcome, broken, logged
from ..machine.places import holds_effect, is_at_rest, places, stamp, standing
from ..machine.tables import Call
from ..values.schema import as_writes, own_copy
from ..values.wording import Refused
from .effects import PAUSED, Gather, Invoke, Plan, SavePart, Saving, Scope, Sleep
from .recorder import written_below

ALL = -1  # as a number of nodes
LONG_BACKOFF = 5  # seconds


def drive(
    graph: AnyGraph, frame: Frame, scope: Scope, nodes: int = ALL, unsaved: bool = False
) -> Plan:
    """Do the work of up to this many nodes. The caller saves a root, or an ended child.

    `unsaved` says that the frame has changed since it was saved.
    """
    saving, recorder = scope.saving, scope.recorder
    result: Any = None
    check = saving.check_write if saving and frame.nonce else None  # it is saved whole
    while frame.status == "ready" and nodes:
        if scope.failures and scope.is_lost and not holds_effect(frame):
            break
        if saving and scope.should_stop(frame):
            result = PAUSED
            break
        nodes -= 1
        node = graph.nodes[frame.trail[1]]
        if saving and not scope.path:
            frame.starts += 1
        # An irreversible step saves its attempt, and that one save does for both.
        if unsaved and node.irreversible is None:
            unsaved = False
            yield SavePart(scope.path, graph, frame)
        began, before = recorder.stopwatch() if recorder else 0, frame.state
        work, result = node.work, None
        notes: dict[str, Any] = {}
        assert work is not None
        if work.fans_out:
            result = yield from _fan_out(graph, frame, work, scope)
            if result is not PAUSED:
                result = children.join(graph, frame, node, result, check)
                result = result and logged(frame.id, result)
        elif not attempts.skip_if_done(graph, frame, node):
            settle = partial(attempts.settle, graph, frame, node, check)
            result = yield from _retry(
                graph, frame, work, (frame.state,), scope, settle, notes
            )
        if result is PAUSED:
            break
        if result:
            attempts.give_up(graph, frame, result)
        if recorder:
            details = written_below(graph, before, frame) if scope.path else {}
            details.update(seconds=recorder.since(began), failed=result, notes=notes)
            scope.record("node", node.name, **details)
        if saving:
            unsaved = True

    if not scope.path:
        if result is not PAUSED:
            return None
        frame.starts, frame.status = 0, standing(places(graph, frame))
    elif frame.status in ("done", "failed"):
        return None
    else:
        if is_at_rest(frame) and not frame.wait_version:
            # What a person is shown must stay as it is saved, whoever else holds it.
            frame.state = graph.schema.isolate(frame.state)
            stamp(scope.root, frame)
        if unsaved:
            yield SavePart(scope.path, graph, frame)
    return PAUSED


def _retry(
    graph: AnyGraph,
    frame: Frame,
    work: Work,
    args: tuple[Any, ...],
    scope: Scope,
    settle: Callable[[Outcome], Failure | None],
    notes: dict[str, Any],
) -> Plan:
    """Attempt the work until `settle` takes an outcome, or else give the last failure.

    `notes` gets those of the last attempt.
    """
    saving, recorder = scope.saving, scope.recorder
    failed: Failure | None = None
    wait, is_long = 0.0, True
    if frame.attempt:  # it was saved or paused between two attempts
        if used_up := retries.used_up(frame, work):
            return used_up
        wait = (frame.due - frame.clock()) / SECOND if frame.due else 0
    while True:
        if wait > 0 and not scope.is_lost:
            if scope.idle or (is_long and scope.parks) or scope.should_stop(frame):
                return PAUSED
            yield Sleep(wait, scope, work)
        if failed and scope.is_lost:
            return failed
        if scope.idle and work.call is None:
            return PAUSED
        if saving and saving.look and (wait > 0 or work.irreversible):
            yield saving.look
        if saving and scope.should_stop(frame):
            return PAUSED
        if work.irreversible and saving and saving.before_step:
            yield saving.before_step(scope)
            if scope.is_lost and not frame.effect_pending:
                return failed or PAUSED
        frame.due, was_pending = None, frame.effect_pending
        began = recorder.stopwatch() if recorder else 0
        if work.call is not None:
            outcome = yield from _call(frame, work, work.call, args, scope)
        else:
            given = _arguments(work, args)
            if work.irreversible is not None:
                key = attempts.begin_effect(graph, frame, work.irreversible)
                if isinstance(key, Failure):
                    return logged(frame.id, key)
                given += (key,)
                if recorder:
                    scope.record("attempt", work.name)
                if saving:
                    yield SavePart(scope.path, graph, frame)
            outcome = yield Invoke(
                scope, work, given, scope.context(frame, work, notes)
            )
        if outcome is PAUSED:
            if work.call is None and saving and saving.look:
                yield saving.look  # the driver stopped the body, and the rest must stop too
            return PAUSED
        if isinstance(outcome, Failure) and outcome.classes and not work.irreversible:
            _let_out(outcome, scope)
        if scope.path and saving:
            outcome = _if_savable(work, outcome, saving)
        if (failed := settle(outcome)) is None:
            return None
        logged(frame.id, failed)
        if scope.keeps_trying:
            failed = failed._replace(final=False)
        if not retries.try_again(frame, work, failed, was_pending):
            return failed
        frame.children = EMPTY
        wait = retries.backoff(frame, work, failed, (scope.root.nonce, scope.path))
        is_long = wait > LONG_BACKOFF
        if wait and (saving or scope.parks or scope.idle):
            frame.due = frame.clock() + round(wait * SECOND)
        if recorder:
            name, seconds = work.name if frame.trail else "", recorder.since(began)
            scope.record("retry", name, seconds=seconds, failed=failed, notes={**notes})
            notes.clear()
        if saving:
            yield SavePart(scope.path, graph, frame)


def _arguments(work: Work, args: tuple[Any, ...]) -> tuple[Any, ...]:
    """A body that is given up on may run on, so it gets nothing that it could edit."""
    if work.timeout is None or not work.schema.editable:
        return args
    return work.schema.isolate(args[0]), *map(own_copy, args[1:])


def _let_out(raised: Failure, scope: Scope) -> None:
    if isinstance(raised.cause, scope.propagate):
        raise raised.cause


def _if_savable(work: Work, outcome: Outcome, saving: Saving) -> Outcome:
    """A child's writes are saved, so one that cannot be is a failure."""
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
    key, unsaved = call.graph.name, False
    if (child := frame.children.get(key)) is None:
        check = scope.saving.check_update if scope.saving else None
        started = calls.start_call(frame, work, call, args, check)
        if isinstance(started, Failure):
            return started
        child, unsaved = started, bool(check and started.nonce)
        frame.children = {key: child}
    child.clock = frame.clock
    at = f"{scope.at}{work.name if frame.trail else ''}/"
    within = scope.within(key, at, work.method)
    if (yield from drive(call.graph, child, within, ALL, unsaved)) is PAUSED:
        return PAUSED
    return calls.end_call(work, call, args[0], child)


def _fan_out(graph: AnyGraph, frame: Frame, work: Work, scope: Scope) -> Plan:
    """Do the parts that can go on, up to a failure. Gives all their frames in order."""
    state, size = frame.state, children.count_parts(work, frame.state)
    frame.children = frames = dict(frame.children)
    failed = [part for part in frames.values() if part.status == "failed"]
    scope = scope._replace(failures=(*scope.failures, failed))
    parts: list[Frame | None] = [None] * size
    due: Sequence[int] = range(size)
    if frames:
        names = [children.part_at(work, state, index).key for index in due]
        parts = [frames.get(name) for name in names]
        depth = len(scope.path)
        found = places(graph, frame, path=scope.path)
        ready = {x.path[depth] for x in found if x.status == "ready" and x.path[depth:]}
        due = [i for i in due if scope.keeps_trying or names[i] in ready]

    def plan(indexes: Sequence[int], turn: int) -> Plan:
        key, own, args = children.part_at(work, state, indexes[turn])
        part = parts[indexes[turn]] = frames[key] = frames.get(key) or new_frame()
        part.id, part.clock = frame.id, frame.clock
        if own.calls_whole:
            part.nonce = keys.child_nonce(frame, key)
        at = children.part_name(scope.at + work.name, work, indexes[turn])
        return _part(graph, part, own, args, scope.within(key, at))

    def gather(indexes: Sequence[int]) -> Plan:
        if count := len(indexes):
            width = min(work.each.concurrency, count) if work.each else count
            yield Gather(partial(plan, indexes), count, width, work.acts)

    if not scope.is_lost:
        yield from gather(due)
    if work.acts and scope.is_lost:
        # The node will fail, but an effect that may have happened is settled first.
        for index, part in enumerate(parts):
            if part is not None and holds_effect(part):
                yield from gather([index])
        if holds_effect(frame):
            return PAUSED
    if failed or all(part is not None and part.status == "done" for part in parts):
        return parts
    return PAUSED


def _part(
    graph: AnyGraph, frame: Frame, work: Work, args: tuple[Any, ...], scope: Scope
) -> Plan:
    settle, recorder = partial(children.settle_part, frame), scope.recorder
    if frame.status == "ready":
        began = recorder.stopwatch() if recorder else 0
        notes: dict[str, Any] = {}
        failed = yield from _retry(graph, frame, work, args, scope, settle, notes)
        if failed is PAUSED:
            return None
        if recorder and (work.call is None or (failed and failed.cause)):
            # Otherwise the called graph's own records tell all.
            seconds = recorder.since(began)
            scope.record("part", "", seconds=seconds, failed=failed, notes=notes)
        if failed:
            if scope.failures[-1] and scope.is_lost and frame.attempt < work.attempts:
                frame.children = EMPTY
                return failed  # cut short: the node names its sibling's failure
            if scope.saving and frame.children:
                from ..machine.rewinding import keep_part  # with `json`, which is slow

                keep_part(graph, frame)
            children.fail_part(frame, failed)
            scope.failures[-1].append(frame)
        if scope.saving:
            yield SavePart(scope.path, graph, frame)
    return Failure(frame.error) if frame.status == "failed" else None
