"""Each project's specs as they are now, and as they were at a git commit.

The old ones are copied to a temporary folder, laid out as the working tree is. There the
same code finds and reads them, by the same relative paths.
"""

import os
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import chdir, suppress
from pathlib import Path

from gen.errors import CannotRun
from gen.project.git import Commit, find_commit
from gen.project.selection import select, settings_for
from gen.project.settings import PYPROJECT, Settings, load_settings, read_settings
from gen.project.specs import (
    Project,
    find_specs,
    is_spec,
    load,
    name_of,
)

Sides = tuple[Project, Project]  # then, and now


def then_and_now(ref: str, paths: Sequence[Path]) -> list[Sides]:
    """For each project at the paths. A path need only exist on one side."""
    paths = [_relative(path) for path in paths]
    near = next((x for x in paths if x.exists()), Path())
    commit = find_commit(near if near.is_dir() else near.parent, ref)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        past = _Past(commit, Path(folder).resolve())
        if paths:
            named = _named_projects(past, paths).items()
            return _with_moved([_both_sides(past, *project) for project in named])
        return _with_moved(
            [_both_sides(past, x, None) for x in _default_projects(past)]
        )


class _Past:
    def __init__(self, commit: Commit, folder: Path) -> None:
        self.commit, self._now = commit, Path.cwd()
        self._top = folder.joinpath(*commit.top.parts[1:])
        self.here = folder.joinpath(*self._now.parts[1:])  # the working folder's copy
        self.here.mkdir(parents=True, exist_ok=True)

    def copy(
        self, path: Path, wanted: Callable[[str], bool] = is_spec, deep: bool = True
    ) -> list[Path] | None:
        """Copy the file or folder, and list its files. None if the commit has neither."""
        whole, top = Path(os.path.normpath(self._now / path)), self.commit.top
        if not whole.is_relative_to(top):
            return None
        inside = "/".join(whole.relative_to(top).parts)
        if (files := self.commit.files(inside, wanted, deep)) is None:
            return None
        for name, data in files.items():
            if not (copy := self._top / name).resolve().is_relative_to(self._top):
                raise CannotRun(f"the commit holds a file outside its own tree: {name}")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(data)
        return [_relative(top / name) for name in files]

    def settings(self, root: Path) -> Settings | None:
        """None if the folder had no `[tool.gen]` that can be read."""
        if not self.copy(root / PYPROJECT):
            return None
        with chdir(self.here), suppress(CannotRun, OSError):
            return read_settings(root)
        return None


def _relative(path: Path) -> Path:
    """Since an absolute path would lead from the copy to the working tree."""
    if not path.is_absolute():
        return path
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name))
    except ValueError:
        raise CannotRun(f"{path} is on another drive: run gen from there") from None


def _default_projects(past: _Past) -> list[Settings]:
    """The working folder's project or, if it has none, each that is or was below it."""
    working = load_settings()
    if (
        any(map(Path.exists, working.specs))
        or ((working.root / PYPROJECT).is_file() and read_settings(working.root))
        or any(past.copy(_relative(path)) for path in working.specs)
    ):
        return [working]
    files = past.copy(Path(), PYPROJECT.__eq__) or []
    found = {x.root: x for file in files if (x := past.settings(file.parent))}
    try:
        return [*(found | {x.settings.root: x.settings for x in select([])}).values()]
    except CannotRun:
        if not found or any((root / PYPROJECT).exists() for root in found):
            raise
        return [*found.values()]  # they have all gone


def _named_projects(past: _Past, paths: list[Path]) -> dict[Settings, list[Path]]:
    """By project, the specs that are or were at the paths."""
    for path in paths:
        if past.copy(path) is None and not path.exists():
            raise CannotRun(f"{path} does not exist, and did not at that commit")
    present = [path for path in paths if path.exists()]
    found = {x.settings: x.files for x in (select(present) if present else ())}
    with chdir(past.here):
        old_files = _specs_at(paths)
    for file in old_files:
        if not file.exists():
            found.setdefault(settings_for(file), []).append(file)
    return found


def _both_sides(past: _Past, settings: Settings, named: list[Path] | None) -> Sides:
    specs = [_relative(path) for path in settings.specs]
    earlier = past.settings(settings.root)
    old_specs = [*map(_relative, earlier.specs)] if earlier else specs
    if not earlier:  # it had the default, unless the settings alone are new
        old_specs = [*old_specs, settings.root / "specs"]
    files = _specs_at(specs if named is None else named)
    _require_one_repository(past.commit.top, files)
    for path in old_specs:
        past.copy(path)
    with chdir(past.here):
        old_files = _specs_at(old_specs if named is None else named)
    folders = [*dict.fromkeys(file.parent for file in (*files, *old_files))]
    for folder in folders:
        past.copy(folder, deep=False)
    if named is not None:  # a graph may have moved to or from a file that is not named
        names = {name_of(file) for file in files}
        with chdir(past.here):
            old_names = {name_of(file) for file in old_files}
            old_files += _holding(names - old_names, folders, old_specs)
        files += _holding(old_names - names, folders, specs)
    new = load(files, specs)
    with chdir(past.here):
        return load(old_files, old_specs), new


def _with_moved(projects: list[Sides]) -> list[Sides]:
    """A project that is new is compared with one that has gone, if they share a graph."""
    gone = [old for old, new in projects if old.verdicts and not _has_specs(new)]
    found = []
    for old, new in (sides for sides in projects if _has_specs(sides[1])):
        names = {verdict.graph.name for verdict in new.verdicts}
        alike = [x for x in gone if any(y.graph.name in names for y in x.verdicts)]
        if alike and not _has_specs(old):
            old, gone = alike[0], [x for x in gone if x is not alike[0]]
        found.append((old, new))
    return found + [(old, Project([], [], [])) for old in gone]


def _has_specs(project: Project) -> bool:
    return bool(project.verdicts or project.findings)


def _specs_at(paths: Iterable[Path]) -> list[Path]:
    return find_specs(filter(Path.exists, paths))


def _holding(names: set[str], folders: list[Path], specs: list[Path]) -> list[Path]:
    """The specs of these graphs, directly in the folders or among the project's."""
    if not names:
        return []
    near = (x for y in folders for x in sorted(y.glob("*")) if is_spec(x.name))
    files = _specs_at([*filter(Path.is_file, near), *specs])
    return [file for file in files if name_of(file) in names]


def _require_one_repository(top: Path, files: Iterable[Path]) -> None:
    """The commit does not hold any other file, which would wrongly seem to be new."""
    for file in files:
        folders = file.resolve().parents
        if next((x for x in folders if x == top or (x / ".git").exists()), None) != top:
            raise CannotRun(
                f"{file} is not of the repository at {top}: run `gen diff` in its own"
            )
