"""Matching an exception with the classes that a spec names.

Classes are compared by name, so a failure can be saved, or cross between processes.
"""

import os
import sys
from collections.abc import Collection, Iterable
from functools import cache

from ..contract import DidNotHappen
from ..values.wording import describe


def classes_of(error: BaseException) -> tuple[str, ...]:
    """`raise DidNotHappen from declined` counts as the class of `declined` too."""
    classes = type(error).__mro__
    if isinstance(error, DidNotHappen) and error.__cause__ is not None:
        classes += type(error.__cause__).__mro__
    return tuple({_name(cls): None for cls in classes if issubclass(cls, Exception)})


def matches(classes: Collection[str], named: Iterable[str]) -> bool:
    return bool(classes) and any(home_of(name) in classes for name in named)


@cache
def home_of(named: str) -> str:
    """The class as `classes_of` names it: by where it is defined, not exported.

    It is imported only now, since its module usually imports the generated one.
    """
    from pkgutil import resolve_name

    try:
        cls = resolve_name(named)
    except Exception as error:
        cause = f"the spec names the error `{named}`, which cannot be imported"
        raise TypeError(f"{cause}: {describe(error)}") from error
    if not (isinstance(cls, type) and issubclass(cls, Exception)):
        raise TypeError(f"the spec names `{named}`, which is no subclass of Exception")
    return _name(cls)


def _name(cls: type) -> str:
    module = cls.__module__
    if module == "__main__":  # a spec knows the running script by its importable name
        main = sys.modules[module]
        stem = os.path.basename(getattr(main, "__file__", module)).removesuffix(".py")
        module = getattr(main.__spec__, "name", stem)
    return f"{module}:{cls.__qualname__}"
