"""What a name means: variables, imports and modules."""

import ast
import builtins
from functools import lru_cache
from pathlib import Path

from gen.langgraph.python import statements
from gen.langgraph.python.choices import mapped
from gen.langgraph.python.effort import meter
from gen.langgraph.python.files import File, Place, module_at
from gen.langgraph.python.trace import Program, Trace
from gen.langgraph.python.values import (
    External,
    Import,
    Module,
    Scope,
    Undefined,
    Unknown,
    Value,
    tick,
)

_MAX_NESTED_IMPORTS = 12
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
    return (Unknown if scope or name.startswith("__") else Undefined)(name, place)


def read(trace: Trace, scope: Scope, name: str) -> Value:
    value = mapped(trace.now(scope.names[name]), lambda leaf: _imported(trace, leaf))
    return trace.setting(scope, name, value) if trace.is_shared(scope) else value


def bind(trace: Trace, name: str, value: Value, place: Place) -> None:
    scope = trace.scope.outer_names.get(name, trace.scope)
    if trace.is_shared(scope):
        trace.store_setting(scope, name, value, place)
    elif name in scope.names:
        scope.names[name] = trace.since(scope.names[name], value)
    else:
        scope.names[name] = value


def _imported(trace: Trace, value: Value) -> Value:
    if not isinstance(value, Import):
        return value
    trace.step()
    module, name = find_module(trace, value), value.name
    if name is None:
        return module
    if isinstance(module, Module):
        return in_module(trace, module, name, value.place)
    if isinstance(module, External):
        return trace.program.external(f"{module.name}.{name}")
    return Unknown(name, value.place)


def find_module(trace: Trace, wanted: Import) -> Value:
    file = wanted.place.file
    if not wanted.level:
        path = trace.program.files.locate(wanted.module, file)
        return Module(path) if path else trace.program.external(wanted.module)
    folder = Path(file.path, *[".."] * wanted.level).resolve()
    path = (
        module_at(folder.joinpath(*wanted.module.split(".")))
        if wanted.module
        else folder
    )
    return Module(path) if path else Unknown(wanted.module, wanted.place)


def in_module(trace: Trace, module: Module, name: str, place: Place) -> Value:
    scope = _scope_of(trace, module)
    inner = module_at(module.path / name) if module.path.is_dir() else None
    value = scope.names.get(name) if scope else None
    if scope and value and not _imports_from(trace, value, module, name):
        return read(trace, scope, name)
    if inner:
        return Module(inner)
    if scope is None or _may_bind(scope, name) or "__getattr__" in scope.names:
        return Unknown(name, place)
    return _from_stars(trace, scope, name, set()) or Undefined(name, place)


def _imports_from(trace: Trace, value: Value, package: Module, name: str) -> bool:
    """`from . import x` in a package names a module in it, and not that same line."""
    if not (isinstance(value, Import) and value.name == name):
        return False
    found = find_module(trace, value)
    return isinstance(found, Module) and found.path == package.path


def _scope_of(trace: Trace, module: Module) -> Scope | None:
    path, program = module.path, trace.program
    path = path / "__init__.py" if path.is_dir() else path
    if not path.exists() or (file := program.files.read(path)) is None:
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
    guess: Value | None = None
    for star in reversed(scope.stars):
        module = find_module(trace, star)
        inner = _scope_of(trace, module) if isinstance(module, Module) else None
        if inner and name in inner.names:
            return read(trace, inner, name)
        if inner is None or _may_bind(inner, name):
            guess = guess or _guess(trace, module, name)
        elif inner not in seen:
            guess = _from_stars(trace, inner, name, seen) or guess
    return guess


def _guess(trace: Trace, module: Value, name: str) -> Value:
    if isinstance(module, External):
        return trace.program.external(f"{module.name}.{name}")
    return Unknown(name)


def _may_bind(scope: Scope, name: str) -> bool:
    """Whether code that was not followed could give the name a value there."""
    file = scope.file
    if scope.parent is None and file.set_from_afar & {name, "globals", "exec"}:
        return True
    return name in bound_names(scope.node)


@lru_cache(maxsize=256)
def bound_names(code: ast.AST) -> frozenset[str]:
    """The names that this code assigns, less those of the scopes inside it."""
    found, pending = set(), list(ast.iter_child_nodes(code))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found.add(node.id)
        elif isinstance(node, ast.alias):
            found.add(node.asname or node.name.partition(".")[0])
        elif isinstance(name := getattr(node, "name", None), str):
            found.add(name)
        if not isinstance(node, _OWN_SCOPE):
            pending += ast.iter_child_nodes(node)
    return frozenset(found)
