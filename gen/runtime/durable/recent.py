"""The pieces of the runs that a runner has used lately, within a bound on memory."""

import threading
from collections import OrderedDict
from collections.abc import Mapping

from .pieces import Piece

_MOST_RUNS = 1000
_MOST_BYTES = 256 * 2**20


class Recent:
    """It cannot be out of date: only a run's document says which pieces are the run's."""

    def __init__(self) -> None:
        self._runs: OrderedDict[str, tuple[dict[str, Piece], int]] = OrderedDict()
        self._bytes = 0
        self._mutex = threading.RLock()  # a signal handler may read a run

    def pieces(self, id: str) -> Mapping[str, Piece]:
        """By name."""
        kept = self._runs.get(id)
        return kept[0] if kept else {}

    def keep(self, id: str, pieces: list[Piece]) -> None:
        """In place of those that the run had. The runs that were used longest ago make room."""
        if not pieces and id not in self._runs:
            return
        weight = sum([piece.weight for piece in pieces])
        with self._mutex:
            self._bytes -= self._runs.pop(id, ({}, 0))[1]
            if pieces and weight <= _MOST_BYTES:
                self._runs[id] = {piece.name: piece for piece in pieces}, weight
                self._bytes += weight
            while self._runs and (
                self._bytes > _MOST_BYTES or len(self._runs) > _MOST_RUNS
            ):
                self._bytes -= self._runs.popitem(last=False)[1][1]
