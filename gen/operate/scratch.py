"""Importing generated code that has not been built: in memory, or as a temporary package."""

import ast
import importlib.util
import secrets
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from gen.analysis.facts import analyse
from gen.emit.python.module import python
from gen.model.graph import Graph
from gen.names import RUNTIME_FOLDER
from gen.project.writing import write_all


def compiled(graph: Graph) -> Any:
    """The module of a graph that calls no other. It has no file, and nothing else holds it.

    It imports `gen.runtime`, of which a build's `_runtime` is a copy.
    """
    tree = ast.parse(python(analyse(graph), runner=False))
    for statement in tree.body:
        if isinstance(statement, ast.ImportFrom) and statement.level:
            _point_at_our_runtime(statement)
    module = ModuleType(f"_gen_walk_{secrets.token_hex(8)}")
    sys.modules[module.__name__] = module  # `dataclass` looks for it there
    try:
        code = compile(tree, f"<{graph.name}>", "exec")
        exec(code, vars(module))  # noqa: S102 - gen has just written it
    finally:
        del sys.modules[module.__name__]
    return module


def _point_at_our_runtime(statement: ast.ImportFrom) -> None:
    statement.level = 0
    if statement.module:
        statement.module = statement.module.replace(RUNTIME_FOLDER, "gen.runtime", 1)
    else:  # `from . import _runtime as _rt`
        statement.module, statement.names[0].name = "gen", "runtime"


@contextmanager
def package_of_files(files: Mapping[str, str]) -> Iterator[str]:
    """The name by which they can be imported meanwhile."""
    with tempfile.TemporaryDirectory(prefix="_gen_walk_") as folder:
        write_all({Path(folder, name): text.encode() for name, text in files.items()})
        package = Path(folder).name
        spec = importlib.util.spec_from_file_location(
            package, Path(folder, "__init__.py")
        )
        assert spec is not None
        sys.modules[package] = importlib.util.module_from_spec(spec)
        try:
            yield package
        finally:
            for name in list(sys.modules):
                if name.partition(".")[0] == package:
                    del sys.modules[name]
