"""A reason why some cycles have no bound."""

from typing import Literal, NamedTuple

from gen.langgraph.checks.loops.caps import Cap, Test
from gen.langgraph.checks.loops.changes import Change
from gen.langgraph.checks.loops.moves import Move

# The ways in which a cap can never fire.
Dead = Literal[
    "unwritten", "undeclared", "in place", "elsewhere", "constant", "reset", "backwards"
]
Kind = Literal["no cap", "plain", "stays", "skips count", "skips test"] | Dead


class Cause(NamedTuple):
    kind: Kind
    moves: list[Move]  # each lies on a cycle of them
    closing: Move | None = None  # that the cycle to show must take
    cap: Cap | None = None
    test: Test | None = None
    change: Change | None = None  # that is at fault, or that the cycle goes round


class Explained(NamedTuple):
    cause: Cause
    rest: list[Move]  # whose cycles would still have no bound if this were mended
