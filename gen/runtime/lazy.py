"""Importing a graph only defines it. The code that runs it is loaded on first use."""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from .machine.graph import AnyGraph

_RUNNERS = {"Runner": ".durable.runner", "AsyncRunner": ".durable.async_runner"}


def lazy_function(name: str) -> Callable[..., Any]:
    """Stands in the package for a function of `api`, until a call puts that in its place."""

    def load(*arguments: Any, **keywords: Any) -> Any:
        function = getattr(import_module(".api", __package__), name)
        setattr(sys.modules[__name__.rpartition(".")[0]], name, function)
        return function(*arguments, **keywords)

    return load


def lazy_runners(graph: AnyGraph) -> Callable[[str], type]:
    """A module's `__getattr__`, which makes `Runner` and `AsyncRunner` on first use."""
    module = graph.schema.cls.__module__

    @cache
    def find(name: str) -> type:
        if name not in _RUNNERS:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        # By name, since a project with `runner = false` has neither package.
        base = getattr(import_module(_RUNNERS[name], __package__), name)
        store = import_module(".durable.opening", __package__).open_store
        members = {"_graph": graph, "_open_store": store, "__doc__": base.__doc__}
        return type(name, (base,), members | {"__module__": module})

    return find
