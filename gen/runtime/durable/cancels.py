"""Cancelling a saved run, which another caller may be driving."""

import time
from typing import Any

from ..contract import Busy, IncompatibleRun
from ..execute.answers import Answers, check_by
from ..execute.effects import Scope
from ..run import Run, to_cursor
from .session import Session

_PATIENCE = 2.0  # seconds to wait for a caller that holds a run and is not driving it


def cancel(session: Session, id: str, by: str | None) -> Run[Any, Any] | None:
    """Gives the run, or None if the session has opened it and is to save and drive it."""
    check_by(by)
    archive, deadline = session.archive, time.monotonic() + _PATIENCE
    is_requested = False
    while True:
        try:
            session.cancel(id, by, is_requested)
            return None
        except IncompatibleRun:
            return session.cancel_unfit(id, by)
        except Busy:
            run = archive.get(id)
        if not is_requested:
            if not Answers(session.graph, Scope(to_cursor(run))).check_cancel():
                return run
            if run.status == "running" and run.current == session.graph.on_cancel:
                return run  # to leave and come back would do that work twice
            session.request_cancel(id, by)
            is_requested = True
        # A driver sees the request at its next save. But it may have made its last.
        elif run.status == "running" or time.monotonic() > deadline:
            return run
        else:
            time.sleep(0.005)
