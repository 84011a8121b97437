"""The rows of a generated module's tables. They hold data and decide nothing."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .graph import AnyGraph

Condition = Callable[[Any], bool]

# The key of an edge: its node, then the event, the `goto` choice or None for `next`.
# In a list of rows there follows the condition, which is None for "otherwise".
Edge = tuple[str, str | None] | tuple[str, str | None, Condition | None]


class Limit(NamedTuple):
    max: int | str  # a number, or the name of a const field
    otherwise: str
    counter: str | None = None
    reset: tuple[str, ...] = ()


class Gate(NamedTuple):
    field: str  # `approve` sets it
    covers: tuple[str, ...] | None = None  # by default, every field that is not owned


class Irreversible(NamedTuple):
    guard: str
    approval: tuple[str, ...] = ()
    idempotent: bool = False
    reset: tuple[str, ...] = ()
    waived: tuple[str, ...] = ()  # `gate-bypass`, `stale-approval` or both


class Each(NamedTuple):
    field: str
    concurrency: int


class Call(NamedTuple):
    graph: AnyGraph
    input: Callable[..., dict[str, Any]] | None = None  # of the state, and any item
    output: Mapping[str, str] | None = None  # parent field: child field
    # The fields that the child is given and hands back, so that only its part is new.
    shared: tuple[str, ...] = ()


class Body(NamedTuple):
    """The work of a node or a branch."""

    method: str = ""  # empty for a `parallel` node, whose branches have the methods
    writes: tuple[str, ...] = ()
    attempts: int = 1
    backoff: float = 0
    each: Each | None = None
    call: Call | None = None
    parallel: Mapping[str, Body] | None = None
