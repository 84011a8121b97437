"""Compiling a graph into a temporary package, and importing it."""

import importlib.util
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gen.analysis.facts import analyse
from gen.emit import shared_files
from gen.emit.python.module import python
from gen.emit.runtime import features_used_in
from gen.model.graph import Graph
from gen.project.writing import write_all


@contextmanager
def compiled(graph: Graph) -> Iterator[Any]:
    """The graph's module, in a temporary package with a name of its own."""
    files = {"graph.py": python(analyse(graph))}
    files |= shared_files(features_used_in(files))
    with package_of_files(files) as package:
        yield importlib.import_module(f"{package}.graph")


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
