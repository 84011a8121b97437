"""`AsyncRunner.work`: a task for each job, until it is cancelled or otherwise stopped."""

import asyncio
import signal
import threading
import time
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ...execute.postponing import off_loop, start_off_loop
from ..async_session import AsyncSession
from ..session import Session
from .agenda import POLL, Agenda
from .job import Job

_GRACE = 1.0  # seconds for a cancelled body to end, and for a program after SIGTERM

_tasks: set[asyncio.Task[None]] = set()  # a loop holds its own only weakly


async def work(
    agenda: Agenda,
    new_session: Callable[[], AsyncSession],
    drive: Callable[[Session, Job], Awaitable[object]],
) -> None:
    tasks: set[asyncio.Task[None]] = set()
    cancellations: list[asyncio.CancelledError] = []

    async def do(job: Job) -> None:
        try:
            async with new_session() as session:
                await off_loop(session.take_up, job.head)
                await drive(session, job)
        except BaseException as error:  # noqa: BLE001 - no run ends the worker
            job.end(error)
        else:
            job.end(None)

    def start(job: Job) -> None:
        tasks.add(task := asyncio.create_task(do(job)))
        _tasks.add(task)
        task.add_done_callback(_tasks.discard)
        # A task that is cancelled before it begins runs none of its code.
        task.add_done_callback(lambda _: None if job.has_ended else job.end(None))

    async def wait(any_of: Collection[asyncio.Future[Any]], seconds: float) -> None:
        try:
            if any_of:
                await asyncio.wait(
                    any_of, timeout=seconds, return_when="FIRST_COMPLETED"
                )
            else:
                await asyncio.sleep(seconds)
        except asyncio.CancelledError as error:
            cancellations[:] = [error]
            agenda.stop()

    async def wait_for_jobs(seconds: float) -> None:
        await wait(tasks, seconds)
        tasks.difference_update([task for task in tasks if task.done()])

    loop, woken = asyncio.get_running_loop(), asyncio.Event()

    def wake() -> None:
        with suppress(RuntimeError):  # its loop was closed under it
            loop.call_soon_threadsafe(woken.set)

    async def wait_for_work() -> None:
        waking = asyncio.create_task(woken.wait())
        await wait([*tasks, waking], 0 if agenda.is_stopping() else agenda.pause)
        waking.cancel()
        woken.clear()
        tasks.difference_update([task for task in tasks if task.done()])

    with _stopped_by_sigterm(agenda), agenda.woken_by(wake):
        try:
            while not agenda.is_stopping():
                step = start_off_loop(agenda.step)
                while not step.done():
                    await wait([step], POLL)
                for job in step.result():
                    start(job)
                await wait_for_work()
        except Exception:
            await _drain(agenda, tasks, wait_for_jobs)
            raise
        finally:
            agenda.time_to_drain()  # even with no loop left, it gives up its place in line
        await _drain(agenda, tasks, wait_for_jobs)
    if cancellations:
        raise cancellations[0]


async def _drain(
    agenda: Agenda,
    tasks: set[asyncio.Task[None]],
    wait: Callable[[float], Awaitable[None]],
) -> None:
    while left := agenda.time_to_drain():
        await wait(min(left, POLL))
    agenda.log_unfinished()
    # That stops an ordinary `async def`. Any other body goes on, and keeps its lock.
    for task in tasks:
        task.cancel()
    end = time.monotonic() + _GRACE
    while tasks and (left := end - time.monotonic()) > 0:
        await wait(left)


_listening: set[Agenda] = set()
_signalled: list[int] = []


def _on_sigterm(number: int, frame: object) -> None:
    _signalled.append(number)
    for agenda in _listening:
        agenda.stop()


@contextmanager
def _stopped_by_sigterm(agenda: Agenda) -> Iterator[None]:
    """Only where it would kill the process. A server's own handler is left alone."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) not in (
        signal.SIG_DFL,
        _on_sigterm,
    ):
        yield
        return
    is_whole_program = len(asyncio.all_tasks()) == 1
    loop = asyncio.get_running_loop()
    _listening.add(agenda)
    signal.signal(signal.SIGTERM, _on_sigterm)
    try:
        if _signalled:
            agenda.stop()
        yield
    finally:
        _listening.discard(agenda)
        if not _listening and signal.getsignal(signal.SIGTERM) is _on_sigterm:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            if _signalled and not is_whole_program:
                # The signal was meant for the rest of the program too.
                loop.call_later(_GRACE, signal.raise_signal, signal.SIGTERM)
        if not _listening:
            _signalled.clear()
