"""Words that the diagram, the design sheet and the walk share."""

from collections.abc import Callable

from gen.model.node import Timer

_UNITS = (("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1))


def duration(seconds: float) -> str:
    """In the largest unit that gives a whole number."""
    ms = round(seconds * 1000, 3)
    whole = (f"{int(ms // size)}{unit}" for unit, size in _UNITS if ms % size == 0)
    return next(whole, f"{ms}ms") if ms else "0s"


def time_of(timer: Timer, quote: Callable[[str], str] = str) -> str:
    """`after 14d`, `after 1d, 3d, then 7d`, `after FIELD` or `at FIELD`."""
    if timer.field is not None:
        return f"{'at' if timer.until else 'after'} {quote(timer.field.name)}"
    *early, last = map(duration, timer.delays)
    return f"after {', '.join([*early, f'then {last}']) if early else last}"
