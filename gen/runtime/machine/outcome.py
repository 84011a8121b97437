"""What came of one call of a body."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from ..contract import Command, DidNotHappen
from ..values.schema import Values
from ..values.wording import Refused, Unsavable, describe, not_among, show
from .errors import classes_of
from .graph import Work


class Failure(NamedTuple):
    text: str
    harmless: bool = False  # the body said that nothing happened
    final: bool = False  # another attempt would fail in the same way
    classes: tuple[str, ...] = ()  # of the exception, if a body raised one
    retry_after: float | None = None  # the seconds that it asked to wait
    # The exception, or the text of its traceback if it was raised in another process.
    cause: Exception | str | None = None

    def traceback(self) -> str | None:
        if isinstance(self.cause, Exception):
            from traceback import format_exception

            return "".join(format_exception(self.cause))
        return self.cause


# The `goto` choice, if the node has one, and the checked update.
Result = tuple[str | None, Values]
Outcome = Result | Failure


def failure(name: str, verb: str, error: Exception, harmless: bool = False) -> Failure:
    text = f"`{name}` {verb} {describe(error)}"
    return Failure(text, harmless, isinstance(error, Unsavable), cause=error)


def logged(run_id: str, failed: Failure) -> Failure:
    """The failure, once an exception behind it has gone to the `gen` logger."""
    if isinstance(failed.cause, Exception):
        log(run_id, failed.text, failed.cause)
    return failed


def log(run_id: str, text: str, error: BaseException) -> None:
    import logging

    logger, extra = logging.getLogger("gen"), {"run_id": run_id}
    logger.error("run %r: %s", run_id, text, exc_info=error, extra=extra)


def raised(work: Work, error: Exception) -> Failure:
    harmless = isinstance(error, DidNotHappen)
    wait = _retry_after(error)
    if wait is None and harmless:
        wait = _retry_after(error.__cause__)
    failed = failure(work.name, "raised", error, harmless)
    return failed._replace(classes=classes_of(error), retry_after=wait)


def _retry_after(error: BaseException | None) -> float | None:
    with suppress(Exception):  # the attribute may be a property, or a huge number
        wait: Any = getattr(error, "retry_after", None)
        if not isinstance(wait, (bool, str, bytes)) and 0 <= float(wait):
            return min(float(wait), sys.float_info.max)
    return None


def is_late(work: Work, began: float) -> bool:
    """A body that blocks its caller is seen to be late only once it has returned."""
    return work.timeout is not None and time.monotonic() - began > work.timeout


def timed_out(work: Work) -> Failure:
    return raised(work, TimeoutError(f"it took more than {work.timeout:g} seconds"))


def broken(work: Work, error: Exception) -> Failure:
    return failure(work.name, "broke its contract:", error)


def call_body(work: Work, body: Callable[..., Any], args: tuple[Any, ...]) -> Outcome:
    """Call a `def` body once, and hold what it returns to its contract."""
    try:
        value = body(*args)
    except Exception as error:  # noqa: BLE001 - a body that fails is ordinary
        return raised(work, error)
    return returned(work, value)


def returned(work: Work, value: Any) -> Outcome:
    """The outcome of a body that gave this value."""
    goto = None
    try:
        if work.goto:
            if not isinstance(value, Command):
                raise Refused(f"expected a Command, got {show(value)}")
            if value.goto not in work.goto:
                raise not_among(value.goto, work.goto, "among its `goto` targets")
            goto, value = value.goto, value.update
        if value is None:
            return goto, {}
        return goto, work.schema.check_update(value, work.writes)
    except Exception as error:  # noqa: BLE001 - reading the value may run its code
        return broken(work, error)
