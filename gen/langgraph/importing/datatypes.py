"""An annotation as a type of the spec. What gen has no type for may hold any value."""

import re
from collections.abc import Callable, Iterable

from gen.langgraph.annotations import generic
from gen.langgraph.api import api_name
from gen.langgraph.importing.notes import Names
from gen.langgraph.python import members
from gen.langgraph.python.choices import leaves
from gen.langgraph.python.files import File
from gen.langgraph.python.values import (
    Call,
    Class,
    Const,
    Instance,
    Items,
    Mapping,
    Value,
    is_none,
    last_name,
    library_name,
)
from gen.names import EXPORTED, is_plain_identifier

OR_NONE = " | None"
ANYTHING = f"Value{OR_NONE}"
LISTS = ("list", "List", "Sequence", "MutableSequence")
_SCALARS = {"str": (str,), "int": (int,), "float": (int, float), "bool": (bool,)}
_STANDARD = {
    "decimal.Decimal",
    "uuid.UUID",
    "builtins.bytes",
    *(f"datetime.{name}" for name in ("datetime", "date", "time", "timedelta")),
}
_IMPORTS = {
    "Value": "builtins:object",
    "Message": "langchain_core.messages:BaseMessage",
    "Document": "langchain_core.documents:Document",
}


def optional(kind: str) -> str:
    return kind if kind.endswith(OR_NONE) else f"{kind}{OR_NONE}"


class Types:
    def __init__(self, module_of: Callable[[File], str | None]) -> None:
        self._module_of = module_of
        self._imports = dict(_IMPORTS)
        self._classes: dict[Class, str] = {}
        standard = (name.rpartition(".")[2] for name in _STANDARD)
        self._names = Names([*EXPORTED, *_IMPORTS, *standard, "Any", "Literal"])

    def imports(self, kinds: Iterable[str]) -> dict[str, str]:
        """The spec's `types`, for fields of these types."""
        used = {word for kind in kinds for word in re.findall(r"\w+", kind)}
        return {name: path for name, path in self._imports.items() if name in used}

    def of(self, hint: Value) -> str:
        if isinstance(hint, Class):
            return self._class(hint)
        name, parts = generic(hint)
        if name == "float":  # gen's would turn 1 into 1.0
            return "Value"
        if name in _SCALARS or library_name(hint) in _STANDARD:
            return name
        if name in ("Annotated", "Required", "NotRequired") and parts:
            return self.of(parts[0])
        if name in LISTS:
            return f"list[{self.of(parts[0]) if parts else ANYTHING}]"
        if name in ("dict", "Dict") and parts[1:] and self.of(parts[0]) == "str":
            return f"dict[str, {self.of(parts[1])}]"
        if name == "Literal":
            # Nothing holds a LangGraph node to the members, and many stray from them.
            kinds = {type(getattr(part, "value", part)).__name__ for part in parts}
            is_plain = not any(getattr(part, "member", None) for part in parts)
            return min(kinds) if is_plain and kinds in ({"str"}, {"int"}) else ANYTHING
        if name in ("Optional", "Union"):
            rest = [x for x in parts if not is_none(x)]
            kinds = {self.of(part) for part in rest}
            kind = kinds.pop() if len(kinds) == 1 else ANYTHING
            return optional(kind) if name == "Optional" or rest != parts else kind
        if api_name(hint).endswith("Message"):
            return "Message"
        return "Document" if api_name(hint) == "Document" else ANYTHING

    def _class(self, kind: Class) -> str:
        """A dataclass, a model or an enum that can be imported keeps its name."""
        makers = (x.function if isinstance(x, Call) else x for x in kind.decorators)
        is_saved = "dataclass" in map(last_name, makers) or kind.inherits("BaseModel")
        module = self._module_of(kind.scope.file)
        is_named = kind.node in kind.scope.file.tree.body and kind.name.isascii()
        if not ((is_saved or members.is_enum(kind)) and is_named and module):
            return ANYTHING
        if not all(map(is_plain_identifier, module.split("."))):
            return ANYTHING
        if kind not in self._classes:
            name = self._classes[kind] = self._names.new(
                f"{kind.name.lstrip('_') or 'Class'}"
            )
            self._imports[name] = f"{module}:{kind.name}"
        return self._classes[kind]

    def fitting(self, kind: str, values: Iterable[Value]) -> str:
        """The type, widened if it would refuse what the source plainly writes."""
        for value in values:
            bare = kind.removesuffix(OR_NONE)
            if isinstance(value, Const) and value.value is None:
                kind = optional(kind)
            elif isinstance(value, Items) and bare.startswith("list["):
                items = (x for entry in value.entries for x in leaves(entry.value))
                kind = f"list[{self.fitting(bare[5:-1], items)}]{kind[len(bare):]}"
            elif isinstance(value, Mapping) and bare.startswith("dict[str, "):
                if not all(isinstance(key, str) for key in value.entries):
                    return ANYTHING
                items = (x for entry in value.entries.values() for x in leaves(entry))
                inner = self.fitting(bare[10:-1], items)
                kind = f"dict[str, {inner}]{kind[len(bare):]}"
            elif not self._fits(bare, value):
                return ANYTHING
        return kind

    def _fits(self, kind: str, value: Value) -> bool:
        match value:
            case _ if kind == "Value":
                return True
            case Const(member=None):
                return type(value.value) in _SCALARS.get(kind, ())
            case Const():
                return kind in self._classes.values()
            case Instance(of):
                return kind in map(self._classes.get, of.own_lineage)
            case Call(function) if library_name(function).startswith("collections."):
                return False
            case Call(function) if api_name(function).endswith("Message"):
                return kind == "Message"
        return not isinstance(value, (Items, Mapping))
