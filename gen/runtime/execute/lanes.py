"""Running the plans of a `Gather` on threads, so that their saves share a commit.

A lane does one plan after another. When its plan has staged its last save, the lane gives up
its thread until that is on disk. There is a thread for each lane, so none waits for another's
body. But if the bodies are quick, one thread takes every lane to its save, then commits.
"""

import contextvars
import threading
from collections import deque
from collections.abc import Callable, Generator
from queue import SimpleQueue
from typing import Any, TypeVar

from ..machine.outcome import Failure
from .effects import Gather, Plan, Staged, cut_short
from .threads import try_thread

T = TypeVar("T")

# It yields each save that it waits for, and is sent the commit's error, if there was one.
_Lane = Generator[Staged | None, BaseException | None, None]
# A commit to make, or a lane that can go on, with what to send it.
_Job = Staged | tuple[_Lane, BaseException | None]


class _Jobs:
    """A queue that wakes one thread at a time, and only for a job that is left over.

    A `SimpleQueue` may hand each job to a thread of its own, and then no two would be
    ready together. Whoever adds a job must come to `take` next.
    """

    def __init__(self) -> None:
        self._jobs: deque[_Job] = deque()
        self.add = self._jobs.append
        self._bell: SimpleQueue[None] = SimpleQueue()
        self._is_ringing = False

    def take(self) -> _Job:
        while (job := _first(self._jobs)) is None:
            self._bell.get()
            self._is_ringing = False
        if self._jobs and not self._is_ringing:
            self._is_ringing = True
            self._bell.put(None)
        return job


def _first(items: deque[T]) -> T | None:
    """A deque is safe without a lock, which threads would queue on."""
    try:
        return items.popleft()
    except IndexError:
        return None


class Lanes:
    """`advance` carries out a plan until it returns, or until a save is `Staged`."""

    def __init__(self, gather: Gather, advance: Callable[[Plan], Any]) -> None:
        self._gather, self._advance = gather, advance
        self._context = contextvars.copy_context()
        self._unstarted = deque(range(gather.size))
        self._unsaved: deque[_Lane] = deque()
        self._jobs = _Jobs()
        # Held from asking for a commit until it is made. Nobody waits for it.
        self._commit_due = threading.Lock()
        self._escaped: list[BaseException] = []
        self._endings: list[threading.Event] = []

    def run(self) -> None:
        threads: list[threading.Thread] = []
        try:
            while len(threads) < self._gather.width and (new := try_thread(self._work)):
                threads.append(new)
            if not threads:
                self._work()
            for thread in threads:
                thread.join()
        except BaseException as error:
            self._escaped.append(error)  # bodies in flight finish, and no other starts
            # The run must stay locked until each step's outcome is saved. A `join` that was
            # interrupted takes its thread for ended, so it cannot be tried again.
            for ended in self._endings if self._gather.acts else ():
                ended.wait()
            raise
        if self._escaped:
            raise self._escaped[0]

    def _work(self) -> None:
        """Each thread brings one lane, and leaves when any lane ends in its hands."""
        self._endings.append(ended := threading.Event())
        try:
            lane, error = self._lane(), None
            while staged := lane.send(error):
                self._unsaved.append(lane)
                self._ask_for_commit(staged)
                while isinstance(job := self._jobs.take(), Staged):
                    self._commit(job)
                lane, error = job
        except BaseException as error:  # noqa: BLE001 - raised again by `run`
            self._escaped.append(error)
        finally:
            ended.set()

    def _lane(self) -> _Lane:
        while (index := _first(self._unstarted)) is not None:
            plan = cut_short(self._gather.plan(index), lambda: bool(self._escaped))
            context = self._context.copy()
            while type(result := context.run(self._advance, plan)) is Staged:
                if error := (yield result):
                    raise error
            if isinstance(result, Failure):
                self._unstarted.clear()
        yield None

    def _ask_for_commit(self, staged: Staged) -> None:
        """It goes behind the lanes that can go on, which may yet join it."""
        if self._unsaved and self._commit_due.acquire(blocking=False):
            self._jobs.add(staged)

    def _commit(self, staged: Staged) -> None:
        lanes = [self._unsaved.popleft() for _ in range(len(self._unsaved))]
        failure = None
        try:
            self._context.copy().run(staged.commit)
        except BaseException as error:  # noqa: BLE001 - raised again by each lane
            failure = error
        for lane in lanes:
            self._jobs.add((lane, failure))
        self._commit_due.release()
        self._ask_for_commit(staged)
