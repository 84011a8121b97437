"""Reading a run's history, and then what it gains."""

from ..contract import ENDED
from ..machine.records import Record
from .archive import Archive
from .history import as_of_today, check_after, read_records
from .lookup import unknown

_SOONEST, _LATEST = 0.02, 0.25  # seconds until the next look


class Follower:
    def __init__(self, archive: Archive, id: str, after: int | None) -> None:
        self._archive, self._id = archive, id
        self._after, self._length = check_after(after), 0
        self.has_ended = False
        self.pause = _SOONEST  # it grows while nothing happens

    def read(self) -> list[Record]:
        """The records since the last call."""
        graph, store = self._archive.graph, self._archive.store
        head, records = read_records(store, graph.name, self._id, self._after)
        if head.records < self._length:  # it was deleted, and another took its id
            raise unknown(store, graph.name, self._id)
        self._after, self._length = self._after + len(records), head.records
        self.has_ended = head.status in ENDED
        self.pause = _SOONEST if records else min(2 * self.pause, _LATEST)
        return [as_of_today(graph, record) for record in records]
