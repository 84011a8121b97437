"""Importing the user's code and their generated code, for `gen run` and `gen runs`.

The compiler itself imports neither.
"""

import importlib
import inspect
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from types import ModuleType

from gen.errors import CannotRun
from gen.names import is_plain_identifier
from gen.project.settings import Settings
from gen.runtime.values.wording import describe


def package_of(folder: Path) -> tuple[Path, str]:
    """The folder to have on the import path, and the dotted name of this one under it."""
    folder = top = folder.resolve()
    while (top.parent / "__init__.py").is_file() and top.parent != top:
        top = top.parent
    return top.parent, ".".join(folder.relative_to(top.parent).parts)


def package_name(folder: Path) -> str:
    """What an `import` statement calls the folder."""
    name = package_of(folder)[1]
    if not all(map(is_plain_identifier, name.split("."))):
        raise CannotRun(f"Python cannot import `{name}`: rename the output folder")
    return name


def place_of(error: BaseException) -> str:
    """Where in the user's code an exception was raised, or nothing."""
    frames = traceback.extract_tb(error.__traceback__)
    ours = (str(Path(__file__).parents[1]), str(Path(importlib.__file__).parent), "<")
    theirs = [
        f
        for f in frames
        if not f.filename.startswith(ours) and "_runtime" not in f.filename
    ]
    return f" (at {theirs[-1].filename}:{theirs[-1].lineno})" if theirs else ""


@contextmanager
def importing(what: str, settings: Settings) -> Iterator[None]:
    for folder in (package_of(settings.out)[0], settings.root.resolve(), Path.cwd()):
        if str(folder) not in sys.path:
            sys.path.insert(0, str(folder))
    try:
        yield
    except (Exception, SystemExit) as error:  # noqa: BLE001 - the user's code ran
        raise CannotRun(
            f"cannot load {what}: {describe(error)}{place_of(error)}"
        ) from None


def import_nodes(path: str, settings: Settings) -> object:
    """`module:object`, or a module alone. A class or a function is called for one."""
    module, _, name = path.partition(":")
    if module.endswith(".py") and Path(module).is_file():
        dotted = ".".join(Path(module).with_suffix("").parts)
        raise CannotRun(
            f"--nodes takes a module's name, such as `{dotted}`, not a file"
        )
    with importing(f"--nodes {path}", settings):
        found: object = importlib.import_module(module)
        found = reduce(getattr, name.split(".") if name else [], found)
        return found() if inspect.isclass(found) or inspect.isfunction(found) else found


def import_graph(name: str, settings: Settings) -> ModuleType:
    """The generated module. If the bodies have imported it, their copy is reused."""
    file = (settings.out / f"{name}.py").resolve()
    for dotted, module in list(sys.modules.items()):
        path = (
            getattr(module, "__file__", None) if dotted.endswith(f".{name}") else None
        )
        if path and Path(path).resolve() == file:
            return module
    with importing(str(settings.out / file.name), settings):
        module = importlib.import_module(f"{package_of(settings.out)[1]}.{name}")
    if Path(module.__file__ or "").resolve() != file:
        raise CannotRun(f"`{module.__name__}` is {module.__file__}, not {file}")
    return module
