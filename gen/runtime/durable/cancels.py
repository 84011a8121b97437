"""Cancelling a saved run, which another caller may be driving."""

import time
from typing import Any

from ..contract import Busy, IncompatibleRun
from ..execute.answers import Answers, check_by
from ..execute.effects import Scope
from ..machine.clocks import SECOND
from ..machine.records import Record
from ..run import Run, to_cursor
from ..values.encoding import to_text
from .history import to_entry
from .session import Session
from .store import Entry

_PATIENCE = 2.0  # seconds to wait for a caller that holds a run and is not driving it


def cancel(session: Session, id: str, by: str | None) -> Run[Any, Any] | None:
    """Gives the run, or None if the session has opened it and is to save and drive it."""
    check_by(by)
    archive, deadline = session.archive, time.monotonic() + _PATIENCE
    is_requested = False
    while True:
        try:
            _open_and_cancel(session, id, by, is_requested)
            return None
        except IncompatibleRun:
            return _cancel_unfit(session, id, by)
        except Busy:
            run = archive.get(id)
        if not is_requested:
            if not Answers(session.graph, Scope(to_cursor(run))).check_cancel():
                return run
            if run.status == "running" and run.current == session.graph.on_cancel:
                return run  # to leave and come back would do that work twice
            _request(session, id, by)
            is_requested = True
        # A driver sees the request at its next save. But it may have made its last.
        elif run.status == "running" or time.monotonic() > deadline:
            return run
        else:
            time.sleep(0.005)


def _open_and_cancel(
    session: Session, id: str, by: str | None, is_requested: bool
) -> None:
    answers = session.open(id)  # which carries out a request
    if is_requested or not answers.check_cancel():
        return
    if answers.cancel(by):
        session.is_resuming = False
    else:  # an effect is to be settled first, perhaps by another caller
        _request(session, id, by)
        session.writer.look()


def _request(session: Session, id: str, by: str | None) -> None:
    session.store.request_cancel(session.graph.name, id, to_text({"by": by}))


def _cancel_unfit(session: Session, id: str, by: str | None) -> Run[Any, Any]:
    """For a run that the session has locked, and found not to fit the spec."""

    def entry(node: str) -> Entry:
        record = Record(id, session.clock() / SECOND, "cancel", node, by=by)
        return to_entry(session.graph, record)

    assert session.lock is not None
    return session.archive.cancel_unfit(session.lock, id, entry)
