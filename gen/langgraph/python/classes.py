"""What the source of a class says about all its instances."""

import ast
import re
from functools import lru_cache

from gen.langgraph.python import names
from gen.langgraph.python.trace import Program
from gen.langgraph.python.values import Class, Value, last_name

_EMPTY_BASES = ("object", "ABC", "Generic")
_DYNAMIC = re.compile(r"__getattr|__dict__|setattr|\bvars\(")


def declared(kind: Class, name: str) -> Value | None:
    return next(
        (x.scope.names[name] for x in kind.own_lineage if name in x.scope.names), None
    )


def reassigns(kind: Class, name: str) -> bool:
    """Whether a method may change the attribute after its first value."""
    setters = [
        x for base in kind.own_lineage for x in _setters(base.node).get(name, ())
    ]
    later = [x for x in setters if x not in ("__init__", "__post_init__")]
    return bool(later) and (len(setters) > 1 or declared(kind, name) is not None)


@lru_cache(maxsize=256)
def _setters(code: ast.ClassDef) -> dict[str, list[str]]:
    """For each attribute, the method that holds each assignment to it."""
    found: dict[str, list[str]] = {}
    for method in code.body:
        for node in ast.walk(method):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
                found.setdefault(node.attr, []).append(getattr(method, "name", ""))
    return found


def lacks(program: Program, kind: Class, name: str) -> bool:
    """Whether nothing can give an instance this attribute: no base, subclass or assignment."""
    if (kind, name) not in program.lacking:
        program.lacking[kind, name] = not (
            name.startswith("__")
            or any(_may_give(base, name) for base in kind.lineage)
            or _may_be_given(program, kind, name)
        )
    return program.lacking[kind, name]


def _may_give(base: Value, name: str) -> bool:
    if not isinstance(base, Class):
        return last_name(base) not in _EMPTY_BASES
    code = base.node
    lines = base.scope.file.source.lines[code.lineno - 1 : code.end_lineno]
    return (
        any(last_name(x) != "dataclass" for x in base.decorators)
        or any(x.arg == "metaclass" for x in code.keywords)
        or name in names.bound_names(code)
        or name in _setters(code)
        or any(map(_DYNAMIC.search, lines))
    )


def _may_be_given(program: Program, kind: Class, name: str) -> bool:
    assigned = rf"\.{name}\b[^\n=(]*=(?!=)|setattr\([^\n]*{name}|as \w+\.{name}\b"
    inherited = rf"class \w+\([^)]*\b{kind.name}\b"
    for file in program.files.known:
        text = file.source.text
        if name in text and re.search(assigned, text):
            return True
        if kind.name in text and ("setattr(" in text or re.search(inherited, text)):
            return True
    return False
