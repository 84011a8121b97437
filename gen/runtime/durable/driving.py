"""The plan that drives a session's run: when it is saved, stops, and sleeps unlocked."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ..contract import Busy
from ..execute import drive as loop
from ..execute.drive import ALL
from ..execute.effects import PAUSED, Chore, Plan, SavePart, Sleep
from ..machine.clocks import SECOND, system_clock
from ..machine.frames import Frame
from ..machine.places import can_cancel, has_open_wait, next_body_due, places
from .session import SAVING, Session

_POLL = 0.05  # seconds between looks at a run that was taken during its backoff

ShouldStop = Callable[[], bool] | None


def drive(session: Session, nodes: int, should_stop: ShouldStop = None) -> Plan:
    """Do the work of up to this many nodes, saving before and after each.

    Once `should_stop` is true, no other body is called.
    """
    is_ready = session.frame.status == "ready"
    session.leaves_work = is_ready and not (nodes or session.is_worker)
    while True:
        paused = yield from _turn(session, nodes, should_stop)
        if session.carry_out_cancel():
            nodes = min(nodes, 0)
            continue
        goes_on = nodes == ALL and not (should_stop and should_stop())
        if goes_on and session.fires_timers and session.answers().tick():
            continue
        until = _parked_until(session) if paused else None
        if until is None or not _may_sleep(session):
            return
        yield from _sleep_unlocked(session, until)


def would_change(session: Session) -> bool:
    """Whether driving would change the saved run."""
    if session.writer.is_behind:
        return True
    is_ready = session.frame.status == "ready"
    return is_ready and (not _parked_until(session) or _may_sleep(session))


def _turn(session: Session, nodes: int, should_stop: ShouldStop) -> Plan:
    """Drive until the run has to stop, and save it. True if it stopped within a node."""
    graph, root, writer = session.graph, session.frame, session.writer

    def stops(frame: Frame) -> bool:
        if should_stop is not None and should_stop():
            return True
        return writer.cancel is not None and can_cancel(root, frame)

    unsaved, paused = bool(writer.records), bool(nodes and _parked_until(session))
    if nodes and session.is_resuming and not paused:
        # Saving first lets the next driver count it, if this one dies in the node.
        session.is_resuming, unsaved = False, True
        if session.answers().count_interruption() and nodes == 1:
            nodes = 0
    if not paused:
        saving = SAVING._replace(should_stop=stops, look=Chore(writer.look))
        scope = session.scope._replace(saving=saving)
        plan = loop.drive(graph, root, scope, nodes, unsaved)
        paused = (yield from session.journal.answering(plan)) is PAUSED
        writer.must_save |= paused
    if writer.is_behind:
        yield SavePart((), graph, root)
    return paused


def _parked_until(session: Session) -> int | None:
    """When a backoff ends, if until then the run has no body to call."""
    frame = session.frame
    if frame.status != "ready" or not (frame.due or frame.children):
        return None
    until = next_body_due(places(session.graph, frame))
    return until if until > session.clock() else None


def _may_sleep(session: Session) -> bool:
    """There is no telling how long to sleep by a clock of the caller's."""
    if session.is_worker or session.archive.clock is not system_clock:
        return False
    return not has_open_wait(places(session.graph, session.frame))


def _sleep_unlocked(session: Session, until: int) -> Plan:
    """Afterwards the session has the run as it then is, whatever others have done to it."""

    def try_to_open() -> None:
        with suppress(Busy):
            session.open(session.frame.id)

    yield Chore(session.release)
    yield Sleep((until - session.clock()) / SECOND, session.scope, None)
    session.clock = partial(_not_before, until)
    yield Chore(try_to_open)
    while session.lock is None:
        yield Sleep(_POLL, session.scope, None)
        yield Chore(try_to_open)


def _not_before(moment: int) -> int:
    """The clock after a sleep, which may have ended a little early by it."""
    return max(system_clock(), moment)
