"""`Runner.work`: a thread for each job, until a signal or an event stops it."""

import contextvars
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from queue import Empty, SimpleQueue

from ...execute.sync_driver import perform
from ...execute.threads import try_thread
from ..session import Session
from .agenda import POLL, Agenda
from .job import Job

_ECHO = 1.0  # seconds within which a second signal is taken for a copy of the first


def work(agenda: Agenda, new_session: Callable[[], Session], nodes: object) -> None:
    endings: SimpleQueue[None] = SimpleQueue()

    def do(job: Job) -> None:
        try:
            with new_session() as session:
                session.take_up(job.head)
                perform(job.plan(session), nodes, session.stage)
        except BaseException as error:  # noqa: BLE001 - no run ends the worker
            job.end(error)
        else:
            job.end(None)
        endings.put(None)

    def do_in(context: contextvars.Context, job: Job) -> None:
        context.run(do, job)

    def wait(seconds: float) -> None:
        with suppress(Empty):
            endings.get(timeout=seconds)
            while True:
                endings.get_nowait()

    with _stopped_by_signals(agenda), agenda.woken_by(partial(endings.put, None)):
        try:
            while not agenda.is_stopping():
                for job in agenda.step():
                    # A daemon, so that the process can end once `drain` is over.
                    task = partial(do_in, contextvars.copy_context(), job)
                    if not try_thread(task, daemon=True):
                        job.end(RuntimeError("the system has no thread left for it"))
                wait(agenda.pause)
        finally:
            while left := agenda.time_to_drain():
                wait(min(left, POLL))
            agenda.log_unfinished()


@contextmanager
def _stopped_by_signals(agenda: Agenda) -> Iterator[None]:
    """A second Ctrl-C ends the drain."""
    times: list[float] = []

    def handle(number: int, frame: object) -> None:
        times.append(time.monotonic())
        agenda.stop(number == signal.SIGINT and times[-1] > times[0] + _ECHO)

    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    # None is a handler that was set outside Python, and could not be put back.
    before = {x: old for x in numbers if (old := signal.getsignal(x)) is not None}
    try:
        for number in before:
            signal.signal(number, handle)
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)
