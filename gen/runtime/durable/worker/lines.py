"""The runs that a worker has found, waiting for their turn."""

import os
from collections import OrderedDict
from collections.abc import Container
from itertools import islice

_SPREAD = 32


class Line(OrderedDict[str, int]):
    """By id, the hash of each run's head as it was found. The oldest is first."""

    # Another worker has the same runs in the same order, and has beaten this one to some.
    is_contested = False

    def take(self) -> tuple[str, int]:
        """The first; or if it is contested any of the first few, so that rivals part ways."""
        choices = min(len(self), _SPREAD) if self.is_contested else 1
        place = os.urandom(1)[0] % choices if choices > 1 else 0
        id = next(islice(self, place, None))
        self.is_contested &= len(self) > 1
        return id, self.pop(id)

    def keep_only(self, ids: Container[str]) -> None:
        for id in [id for id in self if id not in ids]:
            del self[id]
