"""Seconds as a reader would count them, such as `14 * _DAY`."""

from gen.emit.python.quoting import constant

UNITS = {"_MINUTE": 60, "_HOUR": 3600, "_DAY": 86400}


class Durations:
    def __init__(self) -> None:
        self._used: set[str] = set()

    def write(self, seconds: float) -> str:
        for name, size in reversed(UNITS.items()):
            if seconds >= size and seconds % size == 0:
                self._used.add(name)
                return name if seconds == size else f"{int(seconds // size)} * {name}"
        return constant(int(seconds) if seconds % 1 == 0 else float(seconds))

    def definitions(self) -> list[str]:
        """A line for each unit that has been written."""
        return [
            f"{name} = {size}" for name, size in UNITS.items() if name in self._used
        ]
