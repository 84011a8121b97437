"""Telling a listener what happens to a frame."""

import time
from collections.abc import Callable
from typing import Any

from ..machine.frames import Frame
from ..machine.graph import AnyGraph
from ..machine.records import Record, RecordKind


class Recorder:
    def __init__(
        self, graph: AnyGraph, frame: Frame, listen: Callable[[Record], None]
    ) -> None:
        self._schema, self._frame, self._listen = graph.schema, frame, listen
        self._state = frame.state
        if frame.moves is None:
            frame.moves = []

    def record(self, kind: RecordKind, node: str, **details: Any) -> None:
        """Emit a record, with the moves and the writes since the last one."""
        frame = self._frame
        moves, frame.moves = tuple(frame.moves or ()), []
        changes, appended = self._schema.changes(self._state, frame.state)
        self._state = frame.state
        self._listen(
            Record(time.time(), kind, node, moves, changes, tuple(appended), **details)
        )
