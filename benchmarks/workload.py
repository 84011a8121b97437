"""One piece of work that gen and its rivals do, as the page reports it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from benchmarks.rendering import duration
from benchmarks.timing import Work


class NotMeasured(Exception):
    """This machine lacks something that a workload needs. The text says what."""


class Workload(NamedTuple):
    title: str
    # What the work costs each rival, with gen first. Less is better.
    measure: Callable[[], Mapping[str, float]]
    # Makes gen's side of the work again, to be profiled if a target is missed.
    profiled: Callable[[], Work] | None = None
    show: Callable[[float], str] = duration  # a cost, in words
