"""Reading `[tool.gen]` from a `pyproject.toml`."""

import os
import tomllib
from pathlib import Path
from typing import NamedTuple

from gen.errors import CannotRun
from gen.names import listing, suggest

PYPROJECT = "pyproject.toml"
TARGETS = ("temporal", "postgres")
_KEYS = ("specs", "out", "targets", "runner")


class Settings(NamedTuple):
    specs: tuple[Path, ...] = (Path("specs"),)
    out: Path = Path("generated")
    targets: tuple[str, ...] = ()
    runner: bool = True  # whether the output has `Runner` and `AsyncRunner`
    root: Path = Path()  # the folder that the user's modules are imported from

    def lists(self, path: Path) -> bool:
        """Whether the path is one of `specs`, or is inside one."""
        return any(path.resolve().is_relative_to(p.resolve()) for p in self.specs)

    def require_runner(self, what: str = "saving a run") -> None:
        """Refuse what needs saved runs, where the output cannot save them."""
        if not self.runner:
            raise CannotRun(
                f"{what} needs `Runner`, which `runner = false` in "
                f"{self.root / PYPROJECT} leaves out: remove that line, and run `gen build`"
            )


def load_settings() -> Settings:
    """The working folder's settings: those of the nearest `pyproject.toml`, if any."""
    root = next(iter(pyproject_folders(Path())), None)
    return (root and read_settings(root)) or Settings()


def pyproject_folders(folder: Path) -> list[Path]:
    """The folders at or above this one that hold a `pyproject.toml`, nearest first."""
    folder = Path(os.path.abspath(folder))
    return [
        _relative(f) for f in (folder, *folder.parents) if (f / PYPROJECT).is_file()
    ]


def read_settings(root: Path) -> Settings | None:
    """The settings in this folder's `pyproject.toml`; None if it has no `[tool.gen]`."""
    file = root / PYPROJECT
    try:
        tools = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("tool")
    except ValueError as error:
        raise CannotRun(f"{file} cannot be read: {error}") from None
    table = tools.get("gen") if isinstance(tools, dict) else None
    return None if table is None else from_table(table, root)


def from_table(table: object, root: Path) -> Settings:
    """Check a `[tool.gen]` table, whose paths start at `root`."""
    where = f"[tool.gen] in {root / PYPROJECT}"
    if not isinstance(table, dict):
        raise CannotRun(f"{where} must be a table with {listing(_KEYS, 'or')}")
    _check_among(list(table), _KEYS, f"a key of {where}")

    def texts(key: str) -> list[str]:
        if key not in table:
            return []
        value = table[key]
        items = value if isinstance(value, list) and key != "out" else [value]
        if not all(isinstance(item, str) and "\0" not in item for item in items):
            expected = "text" if key == "out" else "text or a list of texts"
            raise CannotRun(f"`{key}` in {where} must be {expected}")
        return items

    def place(text: str) -> Path:
        path = root / text
        return path if path.is_absolute() else _relative(path)

    targets, runner = texts("targets"), table.get("runner", True)
    _check_among(targets, TARGETS, f"a target, in {where}")
    if not isinstance(runner, bool):
        raise CannotRun(f"`runner` in {where} must be true or false, without quotes")
    return Settings(
        specs=tuple(map(place, texts("specs") or ["specs"])),
        out=place((texts("out") or ["generated"])[0]),
        targets=tuple(targets),
        runner=runner,
        root=root,
    )


def _relative(path: Path) -> Path:
    try:
        return Path(os.path.relpath(path))
    except ValueError:  # on Windows, it is on another drive
        return path


def _check_among(names: list[str], choices: tuple[str, ...], what: str) -> None:
    for name in names:
        if name not in choices:
            help = suggest(name, choices, f"use {listing(choices, 'or')}")
            raise CannotRun(f"`{name}` is not {what}; {help}")
