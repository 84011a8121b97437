"""`context()`, `around` and `observe`: a program may watch a run, and not change it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from inspect import iscoroutinefunction
from types import TracebackType
from typing import Any, TypedDict

from ..machine.clocks import Now
from ..machine.outcome import log
from ..machine.records import OF_FIELDS, Record
from ..values.schema import own_copy
from ..values.wording import describe, show

Observe = Callable[[Record], object]
Emit = Callable[[object], None]


class Context:
    """What a body can know of its run, and tell those who watch it."""

    __slots__ = ("_emit", "_notes", "attempt", "node", "place", "run_id")

    def __init__(
        self,
        run_id: str,
        node: str,
        attempt: int = 1,
        notes: dict[str, Any] | None = None,
        emit: Emit | None = None,
        place: str | None = None,
    ) -> None:
        self.run_id, self.node, self.attempt = run_id, node, attempt
        self._notes, self._emit, self.place = notes, emit, place

    def emit(self, data: object) -> None:
        """Give this to `observe` at once. It is not saved."""
        if self._emit is not None:
            self._emit(data)

    def note(self, /, **data: object) -> None:
        """Keep these, as JSON data, in the `notes` of this attempt's record."""
        if self._notes is not None:
            self._notes.update({name: as_data(value) for name, value in data.items()})

    def __repr__(self) -> str:
        where = f"run_id={self.run_id!r}, node={self.node!r}"
        return f"Context({where}, attempt={self.attempt})"


Around = Callable[[Context], AbstractContextManager[object]]


class Options(TypedDict, total=False):
    """The keywords of `advance`, `stream` and their async forms."""

    now: Now  # in place of the system's clock
    observe: Observe | None  # called with each record, and each emit
    around: Around | None  # gives a context manager for each call of a body
    save: Callable[[Any], object] | None  # after each node, and before each effect
    propagate: tuple[type[BaseException], ...]  # let out of an ordinary body


# The shortcut of `advance` sets only a run's id and a node, since few bodies ask.
current: ContextVar[Context | tuple[str, str]] = ContextVar("gen_context")


def context() -> Context:
    """The context of the body that calls this."""
    if (found := current.get(None)) is None:
        mend = "a thread that a body starts must be given the context"
        raise RuntimeError(f"`context()` is for a body that a run has called; {mend}")
    return Context(*found) if isinstance(found, tuple) else found


def as_data(value: object) -> Any:
    """The value as JSON data, with text for whatever JSON cannot hold."""
    import json

    try:
        return json.loads(json.dumps(value, allow_nan=False, default=str))
    except Exception:  # noqa: BLE001 - `str` may run the value's own code
        return show(value)


class Calling:
    """Wraps one call of a body. Whatever `around` does, the body's outcome stands."""

    __slots__ = ("_around", "_context", "_entered", "_token")

    def __init__(self, context: Context, around: Around | None) -> None:
        self._context, self._around = context, around
        self._entered: AbstractContextManager[object] | None = None

    def __enter__(self) -> None:
        self._token = current.set(self._context)
        if self._around is not None:
            try:
                manager = self._around(self._context)
                manager.__enter__()
                self._entered = manager
            except Exception as error:  # noqa: BLE001 - it must not change the run
                _log_hook(self._context.run_id, "around", error)

    def __exit__(
        self,
        kind: type[BaseException] | None,
        raised: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        try:
            if self._entered is not None:
                self._entered.__exit__(kind, raised, trace)
        except Exception as error:  # noqa: BLE001 - it must not change the run
            if error is not raised:
                _log_hook(self._context.run_id, "around", error)
        finally:
            if kind is not GeneratorExit:  # which comes in any other context
                current.reset(self._token)

    def call(self, body: Callable[..., Any], *args: object) -> Any:
        with self:
            return body(*args)


def check_hooks(observe: object, around: object) -> None:
    for name, hook in (("observe", observe), ("around", around)):
        if hook is not None and (not callable(hook) or iscoroutinefunction(hook)):
            raise TypeError(f"`{name}` must be a plain function, not {show(hook)}")


def guarded(observe: Observe) -> Observe:
    """The observer, with no way to raise into a run or to edit its values."""

    def tell(record: Record) -> None:
        for key in OF_FIELDS:
            if values := getattr(record, key):
                copies: Any = {name: own_copy(x) for name, x in values.items()}
                record = record._replace(**{key: copies})
        try:
            observe(record)
        except Exception as error:  # noqa: BLE001 - it must not change the run
            _log_hook(record.run_id, "observe", error)

    return tell


def _log_hook(run_id: str, name: str, error: Exception) -> None:
    log(run_id, f"`{name}` raised {describe(error)}, and the run goes on", error)
