"""Catching the failures that a run logs, which Python would otherwise print."""

import logging
from collections import deque
from typing import Self

from gen.operate.importing import place_of

LOGGER = logging.getLogger("gen")


class FailureLog(logging.Handler):
    """While it is entered, it remembers where recent failures were raised."""

    def __enter__(self) -> Self:
        self._places: deque[tuple[str, str]] = deque(maxlen=1000)
        LOGGER.addHandler(self)
        return self

    def __exit__(self, *exception: object) -> None:
        LOGGER.removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and (error := record.exc_info[1]):
            text = record.getMessage().removeprefix(
                f"run {vars(record).get('run_id')!r}: "
            )
            self._places.appendleft((text, place_of(error)))

    def place(self, error: str) -> str:
        """Where the latest failure that this error quotes was raised, or nothing."""
        return next((place for text, place in list(self._places) if text in error), "")
