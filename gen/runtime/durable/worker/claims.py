"""Keeping a run that may kill its process apart from the others, for all its workers.

A crash interrupts every run in the process, and does not say which was the cause. So runs
that were interrupted once are tried again together, and after that each alone.
"""

import os
import sys
import time

from ...machine.attempts import MOST_INTERRUPTIONS

# How long a body under way keeps others out, so that one that hangs cannot stop the rest.
_PATIENCE = 3.0  # seconds
_GROWTH = 30  # times as long, for each further interruption

_claims: list["Claim"] = (
    []
)  # oldest first. Each use of a list is atomic, so it has no mutex

if sys.platform != "win32":
    os.register_at_fork(after_in_child=_claims.clear)


class Claim:
    """A run's place in the line to have its bodies called in this process."""

    def __init__(self, interruptions: int) -> None:
        self.interruptions = max(0, min(interruptions, MOST_INTERRUPTIONS))
        self.began: float | None = None
        _claims.append(self)

    def begin(self) -> bool:
        """False if it must wait for an earlier claim."""
        now = time.monotonic()
        for other in _claims[:]:
            if other is self:
                break
            worst = max(self.interruptions, other.interruptions)
            if worst > 1 or self.interruptions != other.interruptions:
                age = 0 if other.began is None else now - other.began
                if age < _PATIENCE * _GROWTH ** (worst - 1):
                    return False
        self.began = now
        return True

    def drop(self) -> None:
        if self in _claims:
            _claims.remove(self)


def is_one_waiting() -> bool:
    return any(claim.began is None for claim in _claims[:])
