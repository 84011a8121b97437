"""The rows of a generated module's tables. They hold data and decide nothing."""

# Annotations are not postponed here: a NamedTuple compiles each one that is text.
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .graph import AnyGraph

# Each is a function of the state, and for a declared event of its values too.
Condition = Callable[..., bool]
Assign = Callable[..., Mapping[str, object]]

# From the saved fields of one version, as JSON data, to those of the next.
Migration = Callable[[dict[str, Any]], Mapping[str, Any]]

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
    key: Callable[[Any], object] | None = None  # of the state
    # By field of `approval`: it is needed only if this holds, or raises.
    needed_when: Mapping[str, Condition] | None = None


class Rule(NamedTuple):
    """What holds in every state. It is tested where a field that it reads may be written."""

    holds: Condition
    text: str  # as the spec has it, for a refusal to quote
    reads: tuple[str, ...] = ()


class After(NamedTuple):
    """The timer of a node or a group."""

    to: str
    # Seconds; those for each entry in turn; or the name of a `timedelta` field.
    delay: float | tuple[float, ...] | str = 0
    until: str | None = None  # the name of a `datetime` field, in place of `delay`
    set: Assign | None = None


class Each(NamedTuple):
    field: str
    concurrency: int


class Call(NamedTuple):
    graph: "AnyGraph"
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
    parallel: Mapping[str, "Body"] | None = None
    timeout: float | None = None
    max_backoff: float | None = None
    jitter: bool = False
    only: tuple[str, ...] = ()  # classes of exception, each as `module:Class`
    never: tuple[str, ...] = ()
