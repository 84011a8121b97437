"""The values and exceptions that pass between a program and a graph."""

from collections.abc import Awaitable
from typing import Final, Generic, Literal, NamedTuple, TypeAlias, TypeVar

# What every generated module offers under the same name.
__all__ = [
    "Busy",
    "DidNotHappen",
    "IncompatibleRun",
    "RunExists",
    "StorageError",
    "UnknownRun",
]

Status = Literal[
    "ready", "running", "waiting", "in_doubt", "done", "failed", "cancelled"
]
ENDED: Final = ("done", "failed", "cancelled")

Goto_co = TypeVar("Goto_co", bound=str, covariant=True)
Value_co = TypeVar("Value_co", covariant=True)

# What a body returns, whether it is a `def` or an `async def`.
MaybeAsync: TypeAlias = Value_co | Awaitable[Value_co]


class Command(Generic[Goto_co, Value_co]):
    """What the body of a `goto` node returns: where to go, and what to write."""

    __slots__ = ("goto", "update")

    def __init__(self, goto: Goto_co, update: Value_co | None = None) -> None:
        self.goto: Final = goto
        self.update: Final = update

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Command):
            return NotImplemented
        return (self.goto, self.update) == (other.goto, other.update)

    def __repr__(self) -> str:
        return f"Command(goto={self.goto!r}, update={self.update!r})"


class Replace(Generic[Value_co]):
    """In an update, a value that takes the place of the old one, skipping the reducer."""

    __slots__ = ("value",)

    def __init__(self, value: Value_co) -> None:
        self.value: Final = value

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Replace):
            return NotImplemented
        return bool(self.value == other.value)

    def __repr__(self) -> str:
        return f"Replace({self.value!r})"


class Rejected(NamedTuple):
    """Why an event was refused."""

    event: str
    node: str
    reason: str

    def __str__(self) -> str:
        return f"`{self.event}` was refused at `{self.node}`: {self.reason}"


class DidNotHappen(Exception):
    """Raised by an irreversible body that knows its effect did not take place."""


class RunExists(Exception):
    """A run with this id is already saved."""


class UnknownRun(LookupError):
    """No run with this id is saved."""


class Busy(Exception):
    """Another caller is driving, resolving or deleting this run."""


class IncompatibleRun(ValueError):
    """A saved run does not fit this graph. The saved data is left as it was."""


class StorageError(Exception):
    """The place where runs are kept cannot be read or written."""
