"""What a worker does next, on either runner.

Each *look* at the store puts the runs that are due into lines. Timers and cancels are
*chores*: they call no body and need no slot, so no long body can hold them up.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from ...contract import Busy, IncompatibleRun, StorageError, UnknownRun
from ...execute.drive import LONG_BACKOFF
from ...machine.clocks import SECOND
from ...values.wording import show
from ..archive import Archive
from ..store import Head
from .claims import Claim, is_one_waiting
from .job import Job, count_in
from .lines import Line
from .skips import LOG, Skips
from .sweep import Sweep

POLL = 0.25  # seconds between looks
# A look reads every run that is due, so it comes less often while there are thousands.
_POLL_PER_RUN, _LONGEST_POLL = 0.00015, 10.0
_CHORES_AT_ONCE = 4
_LONGEST_RETRY = 1.0  # seconds that `until_idle` waits to try a run again


class Stop(Protocol):
    """An `Event`, from `threading`, `asyncio` or `multiprocessing`."""

    def is_set(self) -> bool: ...


class Agenda:
    """One thread at a time calls `step`, and starts the jobs that it gives."""

    def __init__(
        self,
        archive: Archive,
        concurrency: int,
        drain: float,
        until_idle: bool,
        stop: Stop | None,
    ) -> None:
        _check(concurrency, drain, until_idle, stop)
        self._archive, self._store = archive, archive.store
        self._slots, self._drain = concurrency, drain
        self._until_idle, self._stop = until_idle, stop
        self._skips, self._sweep = Skips(archive.clock), Sweep(archive)
        self._chores, self._swept = Line(), Line()
        # Runs with a body due: after a chore, after a turn, and the rest. The three lines
        # take turns, so that a flood in one does not starve another.
        self._woken, self._begun, self._ready = Line(), Line(), Line()
        self._turns = deque([self._woken, self._ready, self._begun])
        self._next: tuple[Head, Claim | None] | None = None  # the first in line
        self._jobs: dict[str, Job] = {}
        self._looked = self._expects = -math.inf  # the last look; when work may come
        self._stopped: float | None = None
        self._has_moved = self._is_down = self._is_idle = self._is_called = False

    def stop(self, at_once: bool = False) -> None:
        """Start no further node. A signal handler may call this."""
        if self._stopped is None:
            self._stopped = time.monotonic()
        if at_once:
            self._drain = 0

    @contextmanager
    def woken_by(self, end_pause: Callable[[], None]) -> Iterator[None]:
        """Meanwhile, a run that the same runner leaves ready is looked for at once."""

        def wake() -> None:
            self._is_called = True
            end_pause()

        self._archive.wakers.add(wake)
        try:
            yield
        finally:
            self._archive.wakers.discard(wake)

    def is_stopping(self) -> bool:
        if self._is_idle or (self._stop is not None and self._stop.is_set()):
            self.stop()
        return self._stopped is not None

    @property
    def pause(self) -> float:
        """The seconds to wait before the next step, unless a job ends first."""
        if self._is_down:
            return POLL
        if self._is_idle or self._may_sweep():
            return 0
        return max(0, min(POLL, self._next_look() - time.monotonic()))

    def time_to_drain(self) -> float:
        """Stop, and give the seconds that the jobs under way have left."""
        self.stop()
        self._drop_next()
        assert self._stopped is not None
        if all(job.has_ended for job in self._jobs.values()):
            return 0
        return max(0, self._stopped + self._drain - time.monotonic())

    def log_unfinished(self) -> None:
        text = "run %r: its node is still under way, and the worker's `drain` is over"
        for id, job in self._jobs.items():
            if not job.has_ended:
                LOG.warning(text, id, extra={"run_id": id})

    def step(self) -> list[Job]:
        jobs: list[Job] = []
        try:
            for job in [job for job in self._jobs.values() if job.has_ended]:
                self._take_back(job)
            if time.monotonic() >= self._next_look():
                self._look()
            self._hand_out(jobs)
            if self._may_sweep() and not jobs:
                for head in self._sweep.advance():
                    if not self._skips.is_unfit(head.id):
                        self._swept[head.id] = hash(head)
                self._hand_out(jobs)
        except StorageError as error:
            if not self._is_down:
                LOG.warning("the worker is waiting for its store: %s", error)
            self._is_down = self._has_moved = True
            self._drop_next()
            return jobs
        self._is_down = False
        if self._until_idle and self._is_empty() and not self._sweep.is_due:
            self._is_idle = not self._has_moved and self._looked >= self._expects
        return jobs

    def _is_empty(self) -> bool:
        lines = self._chores, self._swept, *self._turns
        return not (self._jobs or self._next or any(lines))

    def _may_sweep(self) -> bool:
        return self._sweep.is_due and not self._swept

    def _next_look(self) -> float:
        if self._is_down or (self._until_idle and self._has_moved and self._is_empty()):
            return -math.inf
        known = len(self._skips) + sum(map(len, (self._chores, *self._turns)))
        soonest = 0 if self._is_called else POLL
        return self._looked + max(soonest, min(known * _POLL_PER_RUN, _LONGEST_POLL))

    def _look(self) -> None:
        self._is_called = False
        began, graph = time.monotonic(), self._archive.graph.name
        seen: set[str] = set()
        suspects: list[tuple[int, str, int]] = []

        def place(head: Head) -> None:
            id, mark = head.id, hash(head)
            if self._skips.holds(id, mark) or self._is_placed(id, mark):
                return
            if head.status != "ready" or head.cancel is not None:
                self._chores[id] = mark
            elif starts := count_in(head, "starts"):
                suspects.append((starts, id, mark))
            else:
                self._ready[id] = mark

        for head in self._store.due(graph, self._archive.clock()):
            seen.add(head.id)
            place(head)
        for id in self._store.cancel_requests(graph):
            is_new = id not in seen and not self._skips.holds(id)
            seen.add(id)
            if is_new and id not in self._chores and (x := self._store.find(graph, id)):
                place(x)
        self._ready.update((id, mark) for _, id, mark in sorted(suspects))
        for known in (self._skips, self._chores, self._ready):
            known.keep_only(seen)
        self._looked, self._has_moved = began, False

    def _is_placed(self, id: str, mark: int) -> bool:
        """A run that has changed loses its place."""
        if id in self._jobs:
            return True
        if self._next is not None and self._next[0].id == id:
            if hash(self._next[0]) == mark:
                return True
            self._drop_next()
        for line in (self._chores, *self._turns):
            if line.get(id, mark) != mark:
                del line[id]
            elif id in line:
                return True
        return False

    def _hand_out(self, jobs: list[Job]) -> None:
        chores = sum(job.claim is None for job in self._jobs.values())
        free = self._slots - (len(self._jobs) - chores)

        def start(head: Head, claim: Claim | None) -> None:
            job = Job(head, claim, self.is_stopping, self._is_slot_wanted)
            self._jobs[head.id] = job
            jobs.append(job)

        for line in (self._chores, self._swept):
            while chores < _CHORES_AT_ONCE and (head := self._take_from(line)):
                start(head, None)
                chores += 1
        # Each choice asks the store, so none is made before something depends on it.
        if not (
            free or self._next or any(x.may_soon_yield for x in self._jobs.values())
        ):
            return
        while self._choose_next() and free:
            assert self._next is not None
            head, claim = self._next
            claim = claim or Claim(count_in(head, "starts"))
            self._next = head, claim
            if not claim.begin():
                return
            self._next, free = None, free - 1
            start(head, claim)
            if not free:
                return

    def _choose_next(self) -> bool:
        if self._next is not None and not self._if_free(
            self._next[0].id, hash(self._next[0])
        ):
            self._drop_next()
        while self._next is None and any(self._turns):
            if head := self._take_from(self._turns[0]):
                self._next = head, None
            self._turns.rotate(-1)
        return self._next is not None

    def _drop_next(self) -> None:
        dropped, self._next = self._next, None
        if dropped is not None and dropped[1] is not None:
            dropped[1].drop()

    def _is_slot_wanted(self) -> bool:
        return self._next is not None or is_one_waiting()

    def _take_from(self, line: Line) -> Head | None:
        while line:
            if head := self._if_free(*line.take()):
                return head
        return None

    def _if_free(self, id: str, mark: int) -> Head | None:
        """Its head, if it is still to be done. To find that out by locking the run would
        make a sender `Busy`."""
        graph = self._archive.graph
        if id in self._jobs:
            return None
        if (head := self._store.find(graph.name, id)) is None or hash(head) != mark:
            if self._until_idle and not self._has_moved:
                self._has_moved = not self._store.is_locked(graph.name, id)
            return None
        if self._store.is_locked(graph.name, id):
            return None
        if (version := count_in(head, "spec_version")) > graph.version:
            self._skips.unfit(head, f"it is of version {version}, not {graph.version}")
            return None
        return head

    def _take_back(self, job: Job) -> None:
        before, error, now = job.head, job.error, time.monotonic()
        del self._jobs[before.id]
        if isinstance(error, IncompatibleRun):
            return self._skips.unfit(before, error)
        # A lock that was lost with its connection is both `Busy` and a `StorageError`.
        if isinstance(error, (Busy, UnknownRun)) and not isinstance(
            error, StorageError
        ):
            (self._ready if job.claim else self._chores).is_contested = True
            return
        if error and (rest := self._skips.failed(before, error)) <= _LONGEST_RETRY:
            self._expects = max(self._expects, now + rest)
        if job.has_saved and not (job.has_more or job.was_paused or before.cancel):
            self._has_moved = True  # it has come to rest, as most do
            return self._skips.moved(before.id)
        if (head := self._store.find(*before[:2])) is None:
            return
        has_moved = job.was_paused or head.records != before.records
        self._has_moved |= has_moved
        if error:
            return
        if has_moved and head.cancel is None:
            self._skips.moved(head.id)
        if job.has_more and (has_moved or job.claim is None):
            (self._begun if job.claim else self._woken)[head.id] = hash(head)
        elif before.cancel is not None and head.cancel is not None and not has_moved:
            self._skips.cannot_cancel(head, job.is_in_doubt, job.wakes)
        elif job.was_paused and job.wakes is not None:
            # Left alone, the job would have slept through a short backoff.
            left = (job.wakes - self._archive.clock()) / SECOND
            if left <= LONG_BACKOFF:
                self._expects = max(self._expects, time.monotonic() + left)


def _check(
    concurrency: object, drain: object, until_idle: object, stop: object
) -> None:
    if type(concurrency) is not int or concurrency < 1:
        problem = f"`concurrency` is a number of runs, from 1, not {show(concurrency)}"
    elif isinstance(drain, bool) or not (
        isinstance(drain, (int, float)) and drain >= 0
    ):
        problem = f"`drain` is a number of seconds, from 0, not {show(drain)}"
    elif not isinstance(until_idle, bool):
        problem = f"`until_idle` is True or False, not {show(until_idle)}"
    elif stop is not None and not callable(getattr(stop, "is_set", None)):
        problem = f"`stop` is an event, such as `threading.Event()`, not {show(stop)}"
    else:
        return
    raise ValueError(problem)
