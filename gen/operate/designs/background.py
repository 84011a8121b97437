"""Work that is done again and again on a thread of its own, but only while someone asks."""

import time
from collections.abc import Callable
from threading import Lock, Thread


class Background:
    def __init__(self, work: Callable[[], float]) -> None:
        """`work` returns the seconds to rest before it is done again."""
        self._work, self._lock = work, Lock()
        self._thread: Thread | None = None
        self._due = 0.0

    def start_if_due(self, hurry: bool = False) -> None:
        with self._lock:
            is_idle = not (self._thread and self._thread.is_alive())
            if is_idle and (hurry or time.monotonic() >= self._due):
                self._thread = Thread(target=self._run, daemon=True)
                self._thread.start()

    def wait(self, seconds: float | None = None) -> None:
        with self._lock:
            thread = self._thread
        if thread:
            thread.join(seconds)

    def _run(self) -> None:
        rest = self._work()
        self._due = time.monotonic() + rest
