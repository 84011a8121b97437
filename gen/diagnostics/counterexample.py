"""A run that shows a fault: its choices, and values that take it along its path."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

StepKind = Literal[
    "start",
    "work",  # the node's work succeeds; it takes a row, or at a terminal ends the run
    "skip",  # an irreversible step's guard is already true
    "pass",  # a node with no work takes a row, or ends the run
    "event",
    "timer",
    "error",  # its work fails, or a condition or a `set` raises
    "limit",  # its limit turns the run away
    "cancel",
]


class Step(NamedTuple):
    node: str | None  # where the run is; None at the start
    kind: StepKind
    # Its place among the node's `successors`. None at the start, and if the run ends.
    edge: int | None
    # As JSON data: the starting values, the event's values, or what the fields that the
    # work writes hold afterwards. These are the ones that the path depends on.
    values: Mapping[str, object]
    # Values for the others that must be given. One of an imported type is left out.
    fillers: Mapping[str, object]
    # The text of each expression here that the checker cannot work out. It assumed
    # whatever result takes this path, and the values may not give that result.
    assumed: tuple[str, ...] = ()
    timer: int | None = None  # like `edge`: the timer whose `set` raised


Counterexample = tuple[Step, ...]  # the first is the start
