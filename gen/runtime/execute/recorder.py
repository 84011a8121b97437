"""Telling a listener what happens to a frame."""

from collections.abc import Callable
from typing import Any

from ..machine.clocks import SECOND
from ..machine.frames import Frame
from ..machine.records import Record, RecordKind
from ..values.schema import Schema


class Recorder:
    """Without a schema, the records leave out `changes`."""

    def __init__(
        self, frame: Frame, listen: Callable[[Record], None], schema: Schema | None
    ) -> None:
        self._frame, self._listen, self._schema = frame, listen, schema
        self._state = frame.state
        if frame.moves is None:
            frame.moves = []

    def record(self, kind: RecordKind, node: str, **details: Any) -> None:
        """Emit a record, with the moves and the writes since the last one."""
        frame = self._frame
        moves, frame.moves = tuple(frame.moves or ()), []
        if self._schema is not None:
            changes, appended = self._schema.changes(self._state, frame.state)
            details.update(changes=changes, appended=tuple(appended))
            self._state = frame.state
        self._listen(Record(frame.clock() / SECOND, kind, node, moves, **details))

    def record_below(self, kind: RecordKind, place: str, **details: Any) -> None:
        """Emit a record of a called graph. Any thread may."""
        frame = self._frame
        time, node = frame.clock() / SECOND, frame.current
        self._listen(Record(time, kind, node, place=place, **details))
