"""`[tool.gen]` in the nearest `pyproject.toml`."""

import os
import tomllib
from pathlib import Path
from typing import NamedTuple

from gen.errors import CannotRun
from gen.names import listing, suggest

TARGETS = ("temporal",)


class Settings(NamedTuple):
    specs: tuple[Path, ...] = (Path("specs"),)
    out: Path = Path("generated")
    targets: tuple[str, ...] = ()
    root: Path = Path()  # the folder that the user's modules are imported from


def load_settings() -> Settings:
    here = Path.cwd()
    files = (folder / "pyproject.toml" for folder in (here, *here.parents))
    file = next(filter(Path.is_file, files), None)
    if file is None:
        return Settings()
    root = Path(os.path.relpath(file.parent))
    shown = root / file.name
    try:
        tools = tomllib.loads(file.read_text(encoding="utf-8-sig")).get("tool")
    except ValueError as error:
        raise CannotRun(f"{shown} cannot be read: {error}") from None
    table = tools.get("gen") if isinstance(tools, dict) else None
    if table is None:
        return Settings()
    return _read(table, root, f"[tool.gen] in {shown}")


def _read(table: object, root: Path, where: str) -> Settings:
    keys = ("specs", "out", "targets")
    if not isinstance(table, dict):
        raise CannotRun(f"{where} must be a table with {listing(keys, 'or')}")
    _check_among(list(table), keys, f"a key of {where}")
    given = {}
    for key, value in table.items():
        given[key] = value if isinstance(value, list) and key != "out" else [value]
        if not all(isinstance(item, str) and "\0" not in item for item in given[key]):
            expected = "text" if key == "out" else "text or a list of texts"
            raise CannotRun(f"`{key}` in {where} must be {expected}")
    _check_among(given.get("targets", []), TARGETS, f"a target, in {where}")
    return Settings(
        tuple(_tidy(root / path) for path in given.get("specs") or ["specs"]),
        _tidy(root / given.get("out", ["generated"])[0]),
        tuple(given.get("targets", ())),
        root,
    )


def _tidy(path: Path) -> Path:
    return path if path.is_absolute() else Path(os.path.relpath(path))


def _check_among(names: list[str], choices: tuple[str, ...], what: str) -> None:
    for name in names:
        if name not in choices:
            help = suggest(name, choices, f"use {listing(choices, 'or')}")
            raise CannotRun(f"`{name}` is not {what}; {help}")
