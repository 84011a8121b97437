"""The runs that a worker cannot move for now. Each is logged once, and then costs little."""

import logging
import time
from collections.abc import Collection
from typing import NamedTuple

from ...contract import StorageError
from ...machine.clocks import Clock
from ...values.wording import describe
from ..store import Head

LOG = logging.getLogger("gen")
_FIRST_REST, _LONGEST_REST = 0.25, 60.0  # seconds before a run is tried again


class _Skip(NamedTuple):
    mark: int  # the hash of the head. A run that has changed is tried again at once
    wakes: int | None = None  # by the runner's clock
    retries: float | None = None  # by `time.monotonic`
    rest: float = 0


class Skips:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._skips: dict[str, _Skip] = {}
        self._logged: dict[str, str] = {}  # by id, the kind of trouble

    def __len__(self) -> int:
        return len(self._skips)

    def holds(self, id: str, mark: int | None = None) -> bool:
        """Whether to pass over the run. With no mark, it is taken to be unchanged."""
        if (skip := self._skips.get(id)) is None or mark not in (None, skip.mark):
            return False
        if skip.wakes is not None:
            return self._clock() < skip.wakes
        return skip.retries is None or time.monotonic() < skip.retries

    def keep_only(self, ids: Collection[str]) -> None:
        self._skips = {id: skip for id, skip in self._skips.items() if id in ids}

    def is_unfit(self, id: str) -> bool:
        return self._logged.get(id) == "unfit"

    def unfit(self, head: Head, cause: object) -> None:
        self._skips[head.id] = _Skip(hash(head))
        self._log(head, "unfit", str(cause))

    def cannot_cancel(self, head: Head, is_in_doubt: bool, wakes: int | None) -> None:
        self._skips[head.id] = _Skip(hash(head), wakes)
        if is_in_doubt:
            self._log(head, "doubt", "it cannot be cancelled while it is in doubt")

    def failed(self, head: Head, error: BaseException) -> float:
        """For trouble that may pass. Gives the seconds until the next try."""
        last = self._skips.get(head.id, _Skip(0))
        rest = max(_FIRST_REST, min(last.rest * 2, _LONGEST_REST))
        self._skips[head.id] = _Skip(hash(head), None, time.monotonic() + rest, rest)
        trace = None if isinstance(error, StorageError) else error
        self._log(head, "failed", f"{describe(error)}; it will be tried again", trace)
        return rest

    def moved(self, id: str) -> None:
        self._skips.pop(id, None)
        self._logged.pop(id, None)

    def _log(
        self, head: Head, kind: str, cause: str, error: BaseException | None = None
    ) -> None:
        if self._logged.get(head.id) != kind:
            self._logged[head.id] = kind
            text, extra = "run %r: the worker passes it over: %s", {"run_id": head.id}
            LOG.warning(text, head.id, cause, exc_info=error, extra=extra)
