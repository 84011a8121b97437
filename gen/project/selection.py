"""Which project each path on a command line belongs to, in a monorepo or not."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gen.errors import CannotRun
from gen.names import RUNTIME_FOLDER
from gen.project.git import ask_git
from gen.project.settings import (
    PYPROJECT,
    Settings,
    from_table,
    load_settings,
    pyproject_folders,
    read_settings,
)
from gen.project.specs import find_specs


class Selection(NamedTuple):
    """What a command line names of one project."""

    settings: Settings
    paths: list[Path]  # as they were given
    files: list[Path]  # the project's specs at those paths


def settings_for(path: Path | None) -> Settings:
    """The settings nearest to a spec or a folder; for None, to the working folder."""
    return load_settings() if path is None else _finder()(path)


def innermost(projects: Iterable[Settings], db: object) -> Settings | None:
    """The project nearest above a file of saved runs. None for a database's URL."""
    if not isinstance(db, Path):
        return None
    around = (x for x in projects if db.resolve().is_relative_to(x.root.resolve()))
    return max(around, key=lambda x: x.root.resolve(), default=None)


def select(paths: Sequence[Path], out: Path | None = None) -> list[Selection]:
    """The specs at the paths, by project. `out` replaces the output folder."""
    if paths:
        selections = _by_project(paths)
    else:
        projects = [load_settings()] if out else default_projects()
        selections = [_selection(settings, settings.specs) for settings in projects]
    if out is None:
        return selections
    # Specs of several projects that are sent to one folder are built as one project.
    [only] = [_selection(load_settings(), paths)] if selections[1:] else selections
    return [only._replace(settings=only.settings._replace(out=out))]


def _selection(settings: Settings, paths: Sequence[Path]) -> Selection:
    return Selection(settings, list(paths), find_specs(paths))


def _by_project(paths: Sequence[Path]) -> list[Selection]:
    settings_of = _finder()
    found: dict[Settings, Selection] = {}
    for path in paths:
        files = find_specs([path])
        for place in files or [path]:
            settings = settings_of(place)
            selection = found.setdefault(settings, Selection(settings, [], []))
            if path not in selection.paths:
                selection.paths.append(path)
            if files:
                selection.files.append(place)
    return [s._replace(files=find_specs(s.files)) for s in found.values()]


def _finder() -> Callable[[Path], Settings]:
    """A function from a path to its settings, which searches from each folder once."""
    working, working_root = load_settings(), pyproject_folders(Path())[:1]

    @cache
    def nearest(folder: Path) -> Settings:
        for root in pyproject_folders(folder):
            if any(map(root.samefile, working_root)):
                break
            if settings := _project_at(root):
                return settings
        return working

    def settings_of(path: Path) -> Settings:
        found = nearest(path if path.is_dir() else path.parent)
        # A project may list specs that lie in the tree of another, which does not.
        borrowed = (
            found is not working and working.lists(path) and not found.lists(path)
        )
        return working if borrowed else found

    return settings_of


def _project_at(root: Path) -> Settings | None:
    """Without `[tool.gen]`, a folder is a project once it has been built by default."""
    defaults = from_table({}, root)
    built = (defaults.out / RUNTIME_FOLDER).is_dir() and defaults.specs[0].is_dir()
    return read_settings(root) or (defaults if built else None)


def default_projects() -> list[Settings]:
    """The working folder's project or, if it has none, each project below it."""
    working = load_settings()
    if any(map(Path.exists, working.specs)):
        return [working]
    if any(map(read_settings, pyproject_folders(Path())[:1])):
        return [working]
    return list(_projects_below()) or [working]


def _projects_below() -> Iterator[Settings]:
    """Git lists them, so that ignored folders such as environments are not searched."""
    kinds = ("--cached", "--others", "--exclude-standard")
    listed = ask_git(Path(), "ls-files", "-z", *kinds, "--", f"*/{PYPROJECT}")
    for file in filter(Path.is_file, map(Path, sorted(set(listed.split("\0"))))):
        try:
            if settings := _project_at(file.parent):
                yield settings
        except CannotRun:
            # A project template's file, say, is not TOML yet and is no concern of gen's.
            if b"tool.gen" in file.read_bytes():
                raise
