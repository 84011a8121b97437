"""A timer in words, as the diagram, the design sheet and the walk all put it."""

from collections.abc import Callable

from gen.model.node import Timer


def time_of(timer: Timer, quote: Callable[[str], str] = str) -> str:
    """`after 14d`, `after 1d, 3d, then 7d`, `after FIELD` or `at FIELD`."""
    if timer.field is not None:
        return f"{'at' if timer.until else 'after'} {quote(timer.field.name)}"
    *early, last = (delay.text for delay in timer.delays)
    return f"after {', '.join([*early, f'then {last}']) if early else last}"
