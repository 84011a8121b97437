"""One turn of a worker at one run."""

import json
import time
from collections.abc import Callable
from typing import Any

from ...execute.drive import ALL
from ...execute.effects import Gather, Invoke, Plan, SavePart, Sleep, wrap_parts
from ...machine.places import places
from ..driving import drive, would_change
from ..session import Session
from ..store import Head
from .claims import Claim

_SLICE = 2.0  # seconds that a run keeps its slot while another waits for one
_NAP = 0.1  # seconds of a short backoff between looks at whether to stop


def count_in(head: Head, key: str) -> int:
    """A count in the run's document. Damage is found when the run is opened."""
    try:
        return int(json.loads(head.document)[key]) if key in head.document else 0
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError):
        return 0


class Job:
    """With no claim it calls no body: it only fires timers and carries out a cancel."""

    def __init__(
        self,
        head: Head,
        claim: Claim | None,
        is_stopping: Callable[[], bool],
        is_wanted: Callable[[], bool],  # another run is waiting for its slot
    ) -> None:
        self.head, self.claim = head, claim
        self._is_stopping, self._is_wanted = is_stopping, is_wanted
        self._began, self._steps = time.monotonic(), 0
        # What came of it.
        self.error: BaseException | None = None
        self.has_ended = self.was_paused = self.has_more = self.is_in_doubt = False
        self.has_saved = False  # a record
        self.wakes: int | None = None  # the run's next timer, or end of a backoff

    def plan(self, session: Session) -> Plan:
        """For a session that has taken up the run."""
        # An interrupted run is under suspicion only until it has passed its node.
        nodes = 0 if self.claim is None else 1 if self.claim.interruptions else ALL
        yield from self._watching(drive(session, nodes, self._should_stop))
        self.has_more, now = would_change(session), session.archive.clock()
        self.has_saved = session.writer.count != self.head.records
        if self.was_paused or self.head.cancel is not None:
            found = places(session.graph, session.frame)
            self.is_in_doubt = any(x.status == "in_doubt" for x in found)
            times = (due for x in found if (due := x.due) is not None and due > now)
            self.wakes = min(times, default=None)

    def end(self, error: BaseException | None) -> None:
        if self.claim is not None:
            self.claim.drop()
        self.error, self.has_ended = error, True

    @property
    def may_soon_yield(self) -> bool:
        """Whether it is about to ask if another run wants its slot."""
        return self.claim is not None and time.monotonic() > self._began + _SLICE / 2

    def _should_stop(self) -> bool:
        # The first step is only the save before the node, and a turn must get further.
        has_had_turn = self._steps > 1 and time.monotonic() > self._began + _SLICE
        if self._is_stopping() or (has_had_turn and self._is_wanted()):
            self.was_paused = True
        return self.was_paused

    def _watching(self, plan: Plan) -> Plan:
        """The plan, with its steps counted, and with sleeps that end at a stop."""
        answer: Any = None
        while True:
            try:
                effect = plan.send(answer)
            except StopIteration as stop:
                return stop.value
            self._steps += isinstance(effect, (Invoke, SavePart))
            if isinstance(effect, Gather):
                effect = wrap_parts(effect, self._watching)
            if not isinstance(effect, Sleep):
                answer = yield effect
                continue
            answer, end = None, time.monotonic() + effect.seconds
            while (left := end - time.monotonic()) > 0 and not self._should_stop():
                yield effect._replace(seconds=min(left, _NAP))
