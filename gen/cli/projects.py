"""Loading the specs at paths, and printing their findings."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from gen.cli.printers import print_findings
from gen.errors import CannotRun
from gen.names import listing
from gen.operate.walks.stories import stories
from gen.project.selection import innermost, select, settings_for
from gen.project.settings import Settings, load_settings
from gen.project.specs import Project, find_specs, load


def no_specs(paths: Sequence[Path]) -> CannotRun:
    where = ", ".join(map(str, paths))
    return CannotRun(f"there is no .yaml, .yml or .json spec in {where}")


def load_projects(paths: Sequence[Path]) -> Project:
    """The checked specs at these paths, each checked within its own project."""
    selections = select(paths)
    if not any(selection.files for selection in selections):
        raise no_specs([path for selection in selections for path in selection.paths])
    projects = [load(files, settings.specs) for settings, _, files in selections]
    return Project(
        asked=[verdict for project in projects for verdict in project.asked],
        called=[verdict for project in projects for verdict in project.called],
        findings=[finding for project in projects for finding in project.findings],
    )


def load_paths(paths: Sequence[Path], settings: Settings) -> Project:
    """The checked specs at these paths, or else at those of one project's settings."""
    files = find_specs(paths or settings.specs)
    if not files:
        raise no_specs(paths or settings.specs)
    return load(files, settings.specs)


def load_file(spec: Path, settings: Settings) -> Project:
    if spec.is_dir():
        raise CannotRun(f"{spec} is a folder: name one spec in it")
    return load_paths([spec], settings)


def load_by_name(name: str, paths: Sequence[Path], settings: Settings) -> Project:
    """The checked spec of one graph, out of those at the paths."""
    for verdict in load_paths(paths, settings).asked:
        if verdict.graph.name == name:
            return load([Path(verdict.graph.source.path)], settings.specs)
    where = ", ".join(map(str, paths or settings.specs))
    raise CannotRun(f"no spec in {where} can be read as the graph `{name}`")


def load_for_run(name: str, db: os.PathLike[str], paths: Sequence[Path]) -> Project:
    """The checked spec of a saved run's graph. With no paths, it is looked for."""
    if not paths and (spec := locate_graph(name, db)):
        paths = [spec]
    return load_by_name(name, paths, settings_for(paths[0] if paths else None))


def locate_graph(name: str, db: os.PathLike[str]) -> Path | None:
    """A graph's spec among the projects below the working folder.

    None if the working folder's own project has the specs. If several projects have
    such a graph, it is that of the innermost one whose folder holds the saved runs.
    """
    if any(map(Path.exists, load_settings().specs)):
        return None
    mend = "name the run's spec with --spec"
    try:
        selections = select([])
    except CannotRun:
        why = "`gen check` says why none is found from here"
        raise CannotRun(f"the graph `{name}` needs a spec: {mend} ({why})") from None
    found = [
        (settings, Path(verdict.graph.source.path))
        for settings, _, files in selections
        for verdict in load(files, settings.specs).asked
        if verdict.graph.name == name
    ]
    if project := innermost((settings for settings, _ in found), db):
        return next(spec for settings, spec in found if settings == project)
    if len(found) == 1:
        return found[0][1]
    specs = listing([str(spec) for _, spec in found]) if found else "no project here"
    raise CannotRun(f"the graph `{name}` is in {specs}: {mend}")


def print_faults(project: Project, err: bool = True) -> None:
    print_findings(project.findings, err, stories(project.verdicts))


def require_passed(project: Project) -> Project:
    """The project, for a command that is no use on a refused design."""
    print_faults(project)
    if not project.passed:
        sys.exit(1)
    return project
