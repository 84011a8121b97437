"""Python files: finding them, reading them, and which one an import names."""

import ast
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from glob import glob
from importlib.util import decode_source
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gen.diagnostics.findings import Source, Span
from gen.errors import CannotRun

MAX_BYTES = 1_000_000
_NOT_SOURCE = {"__pycache__", "node_modules", "site-packages", "dist-packages"}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta", "bin/activate", "Lib/site-packages")
_DECLARED = re.compile(r"(?:global|nonlocal)[ \t]((?:[\w, \t]|\\\n)+)")
_NEWER_SYNTAX = re.compile(
    r"""\b(type \w+.*=|(def|class) \w+\[|[rR]?[fFt][rR]?["']|except \w+,)"""
)

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class PythonSource(Source):
    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")


@dataclass(frozen=True, eq=False)
class File:
    path: Path  # absolute
    source: PythonSource

    @cached_property
    def tree(self) -> ast.Module:
        return parse(self.source.text)

    @cached_property
    def calls(self) -> list[tuple[ast.Call, tuple[Definition, ...]]]:
        """Each call in it, with the functions and classes that it is in."""
        found = []
        pending: list[tuple[ast.AST, tuple[Definition, ...]]] = [(self.tree, ())]
        while pending:
            node, around = pending.pop()
            if isinstance(node, ast.Call):
                found.append((node, around))
            elif isinstance(node, Definition):
                around += (node,)
            pending += [(part, around) for part in ast.iter_child_nodes(node)]
        return found

    @cached_property
    def set_from_afar(self) -> frozenset[str]:
        """The names that it declares `global` or `nonlocal`, and `exec` and the like if
        it calls them."""
        text = self.source.text
        listed = " ".join(_DECLARED.findall(text))
        called = re.findall(r"(globals|exec|(?:locals|vars)(?=\(\)[\[.]))\(", text)
        return frozenset(re.findall(r"\w+", listed) + called)


class Place(NamedTuple):
    """A statement or an expression, in its file."""

    file: File
    node: ast.expr | ast.stmt

    @property
    def _start(self) -> tuple[int, int]:
        """In a chain of calls over several lines, each begins at its method's name."""
        node = self.node
        if isinstance(node, ast.Call) and isinstance(
            method := node.func, ast.Attribute
        ):
            line, end = method.end_lineno or 0, method.end_col_offset or 0
            if line > node.lineno:
                return line, max(end - len(method.attr.encode()), 0)
        return node.lineno, node.col_offset

    @property
    def line(self) -> int:
        return self._start[0]

    @property
    def span(self) -> Span:
        """As much of it as is on its first line. `ast` counts columns in bytes."""
        line, start = self._start
        data = self.file.source.line(line).encode()
        end = self.node.end_col_offset if self.node.end_lineno == line else None
        before, inside = data[:start], data[start:end]
        length = len(inside.decode(errors="replace"))
        return Span(line, len(before.decode(errors="replace")) + 1, max(length, 1))

    @property
    def text(self) -> str:
        """Its first line, to quote in a message."""
        line, column, length = self.span
        return self.file.source.line(line)[column - 1 :][:length].strip()

    def __repr__(self) -> str:
        return f"{self.file.source.path}:{self.line}"


class PassedOver(NamedTuple):
    path: str
    why: str


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # of bad escapes, and the like
        return ast.parse(text)


class Files:
    """The files under some paths, and any that they import from beside them."""

    def __init__(self, paths: Iterable[Path], libraries: tuple[str, ...] = ()) -> None:
        """An import that starts with one of `libraries` never names a file of the user's."""
        self.passed_over: list[PassedOver] = []
        self._libraries = libraries
        self._read: dict[Path, File | None] = {}
        self._located: dict[tuple[Path, str], Path | None] = {}
        self._roots = cache(_roots)
        found = (self.read(x, str(x)) for path in paths for x in self._under(path))
        self.listed = list(dict.fromkeys(filter(None, found)))

    def _under(self, path: Path) -> Iterator[Path]:
        if not os.path.exists(path):
            raise CannotRun(f"{path} does not exist")
        if not os.path.isdir(path):
            yield path
            return
        yield from python_files(path, self._cannot_list)

    def _cannot_list(self, error: OSError) -> None:
        self.passed_over.append(PassedOver(error.filename, str(error.strerror)))

    def read(self, path: Path, shown: str | None = None) -> File | None:
        real = Path(os.path.realpath(path))
        if real not in self._read:
            shown = shown or _as_shown(real)
            self._read[real] = None
            if isinstance(text := _text_or_fault(real), _Fault):
                self.passed_over.append(PassedOver(shown, text.why))
            else:
                self._read[real] = File(real, PythonSource(shown, text))
        return self._read[real]

    @property
    def known(self) -> list[File]:
        return list(filter(None, self._read.values()))

    def locate(self, module: str, importer: File) -> Path | None:
        """The file or the folder that `import module` would find, as far as can be told."""
        key = importer.path, module
        if key not in self._located:
            self._located[key] = self._locate(module, importer.path)
        return self._located[key]

    def is_only(self, module: Path) -> bool:
        """Whether no other listed module has its name, so an import can mean no other."""
        return all(x == module for x in self._by_name.get(module.stem, ()))

    def _locate(self, module: str, importer: Path) -> Path | None:
        parts = module.split(".")
        if parts[0] in sys.stdlib_module_names or parts[0] in self._libraries:
            return None
        for root in self._roots(importer.parent):
            found = module_at(root.joinpath(*parts))
            if found and found != importer:
                return found
        # A package that is installed from another folder of the same repository.
        matches = [
            path
            for path in self._by_name.get(parts[-1], ())
            if list(path.with_suffix("").parts[-len(parts) :]) == parts
            and not os.path.exists(path.parents[len(parts) - 1] / "__init__.py")
        ]
        if len(matches) == 1 and matches[0] != importer:
            return matches[0]
        return None

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        modules: dict[str, list[Path]] = {}
        for file in self.listed:
            path = file.path.parent if file.path.stem == "__init__" else file.path
            modules.setdefault(path.stem, []).append(path)
        return modules


def python_files(
    top: Path, onerror: Callable[[OSError], None] | None = None
) -> Iterator[Path]:
    for folder, folders, names in os.walk(top, onerror=onerror):
        folders[:] = sorted(x for x in folders if _holds_source(Path(folder, x)))
        yield from (Path(folder, x) for x in sorted(names) if x.endswith(".py"))


def module_at(path: Path) -> Path | None:
    """The package or the module of this path, which has no suffix."""
    file = Path(f"{path}.py")
    if os.path.isfile(path / "__init__.py"):
        return path
    if os.path.isfile(file):
        return file
    # A folder with no `__init__.py` is a package too, if there is source near its top.
    inside = (name for _, _, names in islice(os.walk(path), 200) for name in names)
    return path if any(name.endswith(".py") for name in inside) else None


def _roots(start: Path) -> list[Path]:
    """The folders that may be on `sys.path`: those above a file, packages last."""
    folders = []
    for folder in (start, *start.parents):
        folders += [folder, folder / "src"]
        if os.path.exists(folder / ".git"):
            break
    return sorted(
        filter(os.path.isdir, folders), key=lambda x: os.path.exists(x / "__init__.py")
    )


def _holds_source(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in _NOT_SOURCE:
        return False
    if any(os.path.exists(folder / mark) for mark in _ENVIRONMENT_MARKS):
        return False
    return not glob("lib/python*/site-packages", root_dir=folder)


def _as_shown(path: Path) -> str:
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


class _Fault(NamedTuple):
    why: str


def _text_or_fault(path: Path) -> str | _Fault:
    try:
        if not path.is_file():
            return _Fault("it is not a regular file")
        if path.stat().st_size > MAX_BYTES:
            return _Fault(f"it is larger than {MAX_BYTES:,} bytes")
        text = decode_source(path.read_bytes())
        parse(text)  # and let go, since few trees are needed and each is large
    except OSError as error:
        return _Fault(str(error.strerror))
    except SyntaxError as error:
        where = f" at line {error.lineno}" if error.lineno else ""
        why = f"it does not parse{where}: {error.msg}"
        if "f-string" in error.msg or _NEWER_SYNTAX.search(error.text or ""):
            version = "{}.{}".format(*sys.version_info)
            why += (
                f" (if that is newer syntax, run gen on a later Python than {version})"
            )
        return _Fault(why)
    except (ValueError, LookupError) as error:
        return _Fault(f"it is not Python text: {error}")
    except (RecursionError, MemoryError):
        return _Fault("it is nested too deeply")
    return text
