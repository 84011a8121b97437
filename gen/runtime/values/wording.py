"""Pieces of the messages that end up in `error` and `rejected`."""

import reprlib
from collections.abc import Iterable

# A message is saved with its run, so it may not grow with the value that caused it.
_LONGEST = 2000


class Refused(ValueError):
    """A value or an update that the spec does not allow. The message says why."""


class Unsavable(Refused):
    """A value that a store cannot keep. The body that gave it is not called again."""


def show(value: object) -> str:
    """A short form of any value, even one whose `repr` raises."""
    try:
        return reprlib.repr(value)
    except ValueError:  # an int with too many digits to print
        return f"<{type(value).__name__}>"


def describe(error: BaseException) -> str:
    """An exception in one phrase."""
    try:
        text = str(error)[:_LONGEST]
    except Exception:  # noqa: BLE001 - a broken __str__ must not hide the failure
        text = ""
    if isinstance(error, Refused):
        return text
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def listing(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names) or "nothing"


def not_among(name: object, allowed: Iterable[str], what: str) -> Refused:
    """The refusal of a name that is not one of `allowed`, with the nearest that is."""
    import difflib

    choices = list(allowed)
    if not isinstance(name, str):
        return Refused(f"{show(name)} is not {what} ({listing(choices)})")
    near = difflib.get_close_matches(name[:_LONGEST], choices, n=1)
    hint = f"; did you mean `{near[0]}`?" if near else ""
    return Refused(f"`{name[:_LONGEST]}` is not {what} ({listing(choices)}){hint}")
