"""Choosing the names and imports of a generated module, so that none clash.

A spec may call a field `str` or a node `State`. Inside a class such a name hides the
usual one, so the module then reaches the usual one by another name.
"""

from typing import NamedTuple

from gen.emit.python.durations import UNITS
from gen.model.datatypes import Import
from gen.model.graph import Graph
from gen.names import EXPORTED, class_stem

# What the template itself defines, beyond the exported names.
_PRIVATE = (
    *("_BODIES", "_CONDITIONS", "_START", "_EVENT_WRITES", "_FIELDS", "_GATES"),
    *("_GRAPH", "_IRREVERSIBLE", "_TERMINALS"),
    *("annotations", "event", "happened", "id", "item", "nodes", "retry", "run"),
    *("state", "text", "update", "values", "version"),
    *("_ERROR_ROUTES", "_EVENT_VALUES", "_GROUPS", "_ON_ENTER", "_ON_EXIT", "_SETS"),
    *("_MIGRATIONS", "_RULES", "_WAS_FIELDS", "_WAS_NODES"),
    *("_Result_co", "_Send", "_Undeclared", "kw", "now", *UNITS),
)
# The module's own names that a spec's type may take. The module's then ends in `_`.
_GIVING_WAY = (
    *("AnyEvent", "Context", "Record", "TIMERS", "Wait"),
    *("async_runner", "context", "runner", "tick"),
)
_STANDARD = {
    "builtins": "bool bytes dict float int len object property str tuple",
    "collections.abc": "AsyncIterator Awaitable Coroutine Iterator Mapping Sequence",
    "dataclasses": "dataclass field",
    "datetime": "date datetime time timedelta",
    "decimal": "Decimal",
    "typing": (
        "TYPE_CHECKING Any Literal Never NewType NotRequired Protocol TypedDict "
        "TypeGuard TypeVar Unpack get_args overload"
    ),
    "uuid": "UUID",
}
_MODULE_OF = {
    name: module for module, names in _STANDARD.items() for name in names.split()
}


class EventClasses(NamedTuple):
    given: str  # the TypedDict of what a sender passes
    checked: str  # the dataclass that conditions and assignments read


class Scope:
    def __init__(self, graph: Graph) -> None:
        self._members = {
            *graph.fields,
            *(name for record in graph.records.values() for name in record),
            *(name for values in graph.events.values() for name in values),
            *(task.member for node in graph.nodes.values() for task in node.tasks),
        }
        self._taken = set(graph.types)
        self._own = {name: self.unique_name(name) for name in _GIVING_WAY}
        self._taken |= {*EXPORTED, *_PRIVATE, *self._members}
        self._imports: dict[tuple[str, str], str] = {}
        self._aliases: dict[str, str] = {}
        self.runtime = self.unique_name("_rt")
        # Chosen before any import, so that a graph that calls this one can know them.
        self.events = {
            event: EventClasses(
                self.unique_name(f"{class_stem(event)}Values"),
                self.unique_name(f"_{class_stem(event)}Event"),
            )
            for event in graph.events
        }

    def own(self, name: str) -> str:
        """One of the module's names that gives way to a type of the spec."""
        return self._own[name]

    def unique_name(self, name: str) -> str:
        """A module-level name of the generator's own."""
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def __getitem__(self, name: str) -> str:
        """A name from the standard library, which is imported if need be."""
        return self._import(_MODULE_OF[name], name, name)

    def _import(self, module: str, name: str, wanted: str) -> str:
        if (module, name) not in self._imports:
            self._imports[module, name] = self.unique_name(wanted)
        return self._imports[module, name]

    def imported(self, target: Import) -> str:
        """One of the spec's own imports."""
        head, dot, rest = target.name.partition(".")
        return self._import(target.module, head, f"_{head.lstrip('_')}") + dot + rest

    def from_classes(self, module: str, name: str) -> str:
        """A name from the runtime's `classes`, which is copied only if one is used."""
        return self._import(f"._runtime.classes.{module}", name, f"_{name}")

    def called_module(self, graph: str) -> str:
        return self._import(".", graph, graph)

    def is_hidden(self, name: str) -> bool:
        """Whether a field or a body takes this name inside its class."""
        return name in self._members

    def class_name(self, name: str) -> str:
        """One of the module's own classes, for use inside another."""
        if self.is_hidden(name) and name not in self._aliases:
            self._aliases[name] = self.unique_name(name)
        return self._aliases.get(name, name)

    def aliases(self) -> list[str]:
        return [f"{alias} = {name}" for name, alias in self._aliases.items()]

    def standard_imports(self) -> list[str]:
        lines = []
        for module, names in _STANDARD.items():
            used = [x for x in names.split() if self._imports.get((module, x)) == x]
            if used and module != "builtins":
                lines.append(f"from {module} import {', '.join(used)}")
        return lines

    def runner_imports(self) -> list[str]:
        """Only a type checker reads these, so they add no name to the module."""
        head, names = "from ._runtime.durable import", ("async_runner", "runner")
        if all(self.own(x) == x for x in names):
            return [f"{head} {', '.join(names)}"]
        return [
            f"{head} {x}" + f" as {self.own(x)}" * (self.own(x) != x) for x in names
        ]

    def other_imports(self) -> list[str]:
        return [
            f"from {module} import {name}{'' if local == name else f' as {local}'}"
            for (module, name), local in sorted(self._imports.items())
            if local != name or _MODULE_OF.get(name) != module
        ]
