"""Starting threads for bodies, on a machine that may run out of them."""

import contextvars
import mmap
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from ..contract import DidNotHappen

_FEW = 16  # threads, which start with no look at the memory
_HEADROOM = 64 << 20  # bytes that threads leave free, for the bodies and the saves


def try_thread(
    work: Callable[[], None], daemon: bool | None = None
) -> threading.Thread | None:
    """A thread that is doing the work, or None if the system cannot spare one."""
    try:
        if threading.active_count() > _FEW:
            mmap.mmap(-1, _HEADROOM).close()
        thread = threading.Thread(target=work, daemon=daemon)
        thread.start()
    except (RuntimeError, OSError, MemoryError):
        return None
    return thread


class Crew:
    """A thread for each job. When no more can start, jobs wait for those that did."""

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._waiting: deque[Callable[[], None]] = deque()
        self._size = 0

    def take(self, job: Callable[[], None]) -> bool:
        """False if there is no thread at all to do it. The job must not raise."""
        with self._mutex:
            if not self._waiting and try_thread(lambda: self._work(job)):
                self._size += 1
            elif self._size:
                self._waiting.append(job)
            return self._size > 0

    def _work(self, job: Callable[[], None]) -> None:
        while True:
            job()
            with self._mutex:
                if not self._waiting:
                    self._size -= 1
                    return
                job = self._waiting.popleft()


def in_thread(
    body: Callable[..., Any], args: tuple[Any, ...], crew: Crew | None = None
) -> Future[Callable[[], Any]]:
    """Start the body. The future's result returns what it returned, or raises.

    With no crew the thread may be abandoned, so it does not keep the process alive.
    """
    future: Future[Callable[[], Any]] = Future()
    context = contextvars.copy_context()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            ended: Future[Any] = Future()
            try:
                ended.set_result(context.run(body, *args))
            except BaseException as error:  # noqa: BLE001 - raised again by `result`
                ended.set_exception(error)
            future.set_result(ended.result)

    if not (crew.take(run) if crew else try_thread(run, daemon=True)):
        raise DidNotHappen("the system has no thread or memory left to call it with")
    return future
