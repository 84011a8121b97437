"""What is known of a class of exception without importing the user's code."""

import builtins

from gen.model.datatypes import Import

BUILT_IN = {
    name: cls
    for name, cls in vars(builtins).items()
    if isinstance(cls, type) and issubclass(cls, BaseException) and name[0] != "_"
}


def built_in(error: Import) -> type[BaseException] | None:
    return BUILT_IN.get(error.name) if error.module == "builtins" else None


def canonical(error: Import) -> Import:
    """`OSError` for `IOError`, which is another name for it."""
    return catchers(error)[0]


def catchers(error: Import) -> list[Import]:
    """The class and its known bases, nearest first, each by its own name."""
    if (cls := built_in(error)) is None:
        return [error, *catchers(Import("builtins", "Exception"))]
    return [Import("builtins", base.__name__) for base in cls.__mro__]
