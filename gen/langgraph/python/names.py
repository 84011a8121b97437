"""What a name means: variables, imports and modules."""

import ast
import builtins
import os
import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from gen.langgraph.python import statements
from gen.langgraph.python.choices import mapped
from gen.langgraph.python.effort import meter
from gen.langgraph.python.files import File, Place, module_at
from gen.langgraph.python.trace import Program, Trace
from gen.langgraph.python.values import (
    Class,
    External,
    Function,
    Import,
    Module,
    Scope,
    Undefined,
    Unknown,
    Value,
    tick,
)

_MAX_NESTED_IMPORTS = 12
_SUPPLIED = ("_", "display", "get_ipython")  # by gettext and by notebooks
_HAS_EFFECTS = re.compile(r"^@|[rR]egist|\.add_", re.MULTILINE)
_OWN_SCOPE = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


def run_module(program: Program, file: File) -> Scope:
    """Follows a file's top level, once."""
    if file.path not in program.modules:
        scope = program.modules[file.path] = Scope(file, file.tree)
        trace = Trace(program, scope)
        program.unfinished.add(scope)
        try:
            for statement in file.tree.body:
                with trace.or_give_up(Place(file, statement)):
                    statements.run(trace, [statement])
                    continue
                trace.pass_over(Place(file, statement))
                for name in bound_names(ast.Module([statement], [])):
                    scope.names[name] = Unknown(name, Place(file, statement))
        finally:
            program.unfinished.remove(scope)
    return program.modules[file.path]


def look_up(trace: Trace, name: str, place: Place) -> Value:
    scope: Scope | None = trace.scope.outer_names.get(name, trace.scope)
    while scope:
        if name in scope.names:
            return read(trace, scope, name)
        scope = scope.parent
    module = trace.scope.module
    if hasattr(builtins, name) and not name.startswith("__"):
        return trace.program.external(f"builtins.{name}")
    if (found := _from_stars(trace, module, name, set())) is not None:
        return found
    scope = trace.scope
    while scope and not _may_bind(scope, name):
        scope = scope.parent
    is_supplied = name.startswith("__") or name in _SUPPLIED
    return (Unknown if scope or is_supplied else Undefined)(name, place)


def enclosing(scope: Scope, name: str) -> Scope:
    """The scope that `nonlocal name` means."""
    while scope.parent:
        scope = scope.parent
        if name in scope.names or name in bound_names(scope.node):
            break
    return scope


def read(trace: Trace, scope: Scope, name: str) -> Value:
    value = mapped(trace.now(scope.names[name]), lambda leaf: _imported(trace, leaf))
    if not trace.is_shared(scope):
        return value
    return trace.setting(scope, name, value, name in scope.file.set_from_afar)


def bind(trace: Trace, name: str, value: Value, place: Place) -> None:
    scope = trace.scope.outer_names.get(name, trace.scope)
    if trace.is_shared(scope):
        trace.store_setting(scope, name, value, place)
    elif name in scope.names:
        scope.replaced.append((tick(), name, scope.names[name]))
        old, value = (trace.folded(x, place) for x in (scope.names[name], value))
        scope.names[name] = trace.since(old, value)
    else:
        scope.names[name] = trace.folded(value, place)


def run_for_effects(trace: Trace, wanted: Import) -> None:
    """Imports are lazy, but not of a module that may add itself to something."""
    file = wanted.place.file
    if trace.later or not (trace.program.matters(file) or file.path.stem == "__init__"):
        return
    if isinstance(module := find_module(trace, wanted), Module):
        inner = module_at(module.path / wanted.name) if wanted.name else None
        for path in filter(None, (module.path, inner)):
            found = _file_of(trace, path)
            if found and (found.path != path or _HAS_EFFECTS.search(found.source.text)):
                scope_of(trace, Module(path))


def _imported(trace: Trace, value: Value) -> Value:
    if not isinstance(value, Import):
        return value
    meter.spend()
    module, name = find_module(trace, value), value.name
    if name is None:
        return module
    if isinstance(module, Module):
        found = in_module(trace, module, name, value.place)
        is_sure = value.level or trace.program.files.is_only(module.path)
        if isinstance(found, Undefined) and (value.may_fail or not is_sure):
            return Unknown(name, value.place)
        return found
    if isinstance(module, External):
        return trace.program.external(f"{module.name}.{name}")
    return Unknown(name, value.place)


def find_module(trace: Trace, wanted: Import) -> Value:
    file = wanted.place.file
    if not wanted.level:
        path = trace.program.files.locate(wanted.module, file)
        return Module(path) if path else trace.program.external(wanted.module)
    folder = Path(os.path.normpath(Path(file.path, *[".."] * wanted.level)))
    path = (
        module_at(folder.joinpath(*wanted.module.split(".")))
        if wanted.module
        else folder
    )
    return Module(path) if path else Unknown(wanted.module, wanted.place)


def in_module(trace: Trace, module: Module, name: str, place: Place) -> Value:
    scope = scope_of(trace, module)
    inner = module_at(module.path / name)
    value = scope.names.get(name) if scope else None
    if scope and value and not _imports_from(trace, value, module, name):
        return read(trace, scope, name)
    if inner:  # `from .plan import *` may bring a function `plan` in its place
        starred = scope and _from_stars(trace, scope, name, set())
        return starred if isinstance(starred, Function) else Module(inner)
    if scope is None or _may_bind(scope, name) or "__getattr__" in scope.names:
        return Unknown(name, place)
    return _from_stars(trace, scope, name, set()) or Undefined(name, place)


def _imports_from(trace: Trace, value: Value, package: Module, name: str) -> bool:
    """`from . import x` in a package names a module in it, and not that same line."""
    if not (isinstance(value, Import) and value.name == name):
        return False
    found = find_module(trace, value)
    return isinstance(found, Module) and found.path == package.path


def _file_of(trace: Trace, module: Path) -> File | None:
    path = module / "__init__.py" if os.path.isdir(module) else module
    return trace.program.files.read(path) if os.path.exists(path) else None


def scope_of(trace: Trace, module: Module | Class) -> Scope | None:
    if isinstance(module, Class):
        return module.scope
    program = trace.program
    if (file := _file_of(trace, module.path)) is None:
        return None
    if file.path not in program.modules:
        if len(program.unfinished) > _MAX_NESTED_IMPORTS:
            return None
        first, spent = tick(), meter.spent
        run_module(program, file)
        meter.refund(meter.spent - spent)  # whichever trace happens to import it first
        trace.imported.append(range(first, tick()))
    return program.modules[file.path]


def _from_stars(
    trace: Trace, scope: Scope, name: str, seen: set[Scope]
) -> Value | None:
    """A library's `*` may bring any name, so it is asked last."""
    seen.add(scope)
    guesses: list[Value] = []
    for star in reversed(scope.stars):
        module = find_module(trace, star)
        inner = scope_of(trace, module) if isinstance(module, Module) else None
        if inner and name in inner.names:
            return read(trace, inner, name)
        if inner is None or _may_bind(inner, name):
            guesses.append(_guess(trace, module, name))
        elif inner not in seen and (found := _from_stars(trace, inner, name, seen)):
            guesses.append(found)
    return min(guesses, key=lambda x: _doubt(trace, x), default=None)


def _doubt(trace: Trace, guess: Value) -> int:
    if isinstance(guess, External) and not trace.program.actor_for(guess.name):
        return 1 + (guess.name.partition(".")[0] in sys.stdlib_module_names)
    return 3 if isinstance(guess, Unknown) else 0


def _guess(trace: Trace, module: Value, name: str) -> Value:
    if isinstance(module, External):
        return trace.program.external(f"{module.name}.{name}")
    return Unknown(name)


def _may_bind(scope: Scope, name: str) -> bool:
    """Whether code that was not followed could give the name a value there."""
    file = scope.file
    if scope.parent is None and file.set_from_afar & {
        name,
        "globals",
        "exec",
        "locals",
        "vars",
    }:
        return True
    return name in bound_names(scope.node)


@lru_cache(maxsize=256)
def bound_names(code: ast.AST) -> frozenset[str]:
    """The names that this code assigns, less those of the scopes inside it."""
    found = set()
    for node in own_nodes(code):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found.add(node.id)
        elif isinstance(node, ast.alias):
            found.add(node.asname or node.name.partition(".")[0])
        elif isinstance(name := getattr(node, "name", getattr(node, "rest", 0)), str):
            found.add(name)
    return frozenset(found)


def own_nodes(code: ast.AST) -> Iterator[ast.AST]:
    """All its parts, less those inside the functions and classes that it defines."""
    pending = list(ast.iter_child_nodes(code))
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, _OWN_SCOPE):
            pending += ast.iter_child_nodes(node)
