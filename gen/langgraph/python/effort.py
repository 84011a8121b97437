"""A count of the work done. Limits are counts, so every machine gets the same result."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class TooMuchWork(Exception):
    """The code has more paths or steps than are followed."""


class Meter:
    def __init__(self) -> None:
        self.spent = 0
        self._limit = sys.maxsize

    def spend(self, steps: int = 1) -> None:
        self.spent += steps
        if self.spent > self._limit:
            raise TooMuchWork

    def refund(self, steps: int) -> None:
        """Forgets steps that were taken under limits of their own."""
        self.spent -= steps
        self._limit -= steps

    @contextmanager
    def allowing(self, steps: int) -> Iterator[None]:
        """Gives some code a limit of its own, which takes nothing from the one around it."""
        left = self._limit - self.spent
        self._limit = self.spent + steps
        try:
            yield
        finally:
            self._limit = self.spent + left


meter = Meter()
