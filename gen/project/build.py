"""Working out what an output folder should hold, for `gen build` and its `--check`."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gen.emit import features_for, folder_files, graph_files
from gen.emit.header import source_name
from gen.emit.runtime import POSTGRES, RUNNER, features_imported_by, features_used_in
from gen.errors import CannotRun
from gen.names import RUNTIME_FOLDER
from gen.project.output import Change, compare, generated_files, read_text
from gen.project.selection import Selection
from gen.project.settings import load_settings
from gen.project.specs import Project, find_specs

Checked = tuple[Selection, Project]


class Plan(NamedTuple):
    out: Path
    graphs: int
    files: dict[str, str]
    changes: list[Change]
    neighbours: list[Path]  # modules in the folder whose specs are not being built


def plan(projects: Sequence[Checked]) -> list[Plan]:
    """A plan for each output folder, of projects that passed. Some may share one."""
    folders: dict[Path, list[Checked]] = {}
    for selection, project in projects:
        out = selection.settings.out.resolve()
        folders.setdefault(out, []).append((selection, project))
    return [_plan_folder(sharing) for sharing in folders.values()]


def _plan_folder(projects: list[Checked]) -> Plan:
    out = projects[0][0].settings.out
    specs = _spec_of_each_graph(projects, out)
    files: dict[str, str] = {}
    features: set[str] = set()
    for (settings, _, _), project in projects:
        if POSTGRES in settings.targets:
            settings.require_runner(f"the target `{POSTGRES}`")
        files |= graph_files(project.verdicts, settings.targets, settings.runner)
        features |= features_for(settings.targets, settings.runner)

    # A header holds only a spec's file name, so specs are told apart by that.
    built = {source_name(spec.name) for spec in specs}
    resolved = {spec.resolve() for spec in specs}
    known = _specs_sharing(out, projects)
    unbuilt = {source_name(p.name) for p in known if p.resolve() not in resolved}
    named_a_folder = any(
        p.is_dir() for selection, _ in projects for p in selection.paths
    )

    def owns(source: str) -> bool:
        return source not in unbuilt and (named_a_folder or source in built)

    neighbours = [
        path
        for path, source in generated_files(out, except_for=files, nested=False)
        if path.suffix == ".py" and source is not None and not owns(source)
    ]
    theirs = {x for path in neighbours for x in features_imported_by(read_text(path))}
    # No module names the Postgres store, so any neighbour's runners may be using it.
    if RUNNER in theirs and (out / RUNTIME_FOLDER / POSTGRES / "store.py").exists():
        theirs.add(POSTGRES)
    files = folder_files(features | theirs | features_used_in(files)) | files
    graphs = len({v.graph.name for _, project in projects for v in project.verdicts})
    return Plan(out, graphs, files, compare(out, files, owns), neighbours)


def _spec_of_each_graph(projects: list[Checked], out: Path) -> set[Path]:
    """Refuses two specs that would write the same files."""
    specs: dict[str, Path] = {}
    for graph in (v.graph for _, project in projects for v in project.verdicts):
        spec = Path(graph.source.path)
        first = specs.setdefault(graph.name.casefold(), spec)
        if first is not spec and not first.samefile(spec):
            raise CannotRun(
                f"{first} and {spec} would both write `{graph.name}` to {out}: "
                "rename one graph, or give each project its own `out`"
            )
    return set(specs.values())


def _specs_sharing(out: Path, projects: list[Checked]) -> list[Path]:
    """Every spec of the projects that are known to write to this folder."""
    sharing = [selection.settings for selection, _ in projects]
    if (working := load_settings()).out.resolve() == out.resolve():
        sharing.append(working)
    return find_specs(p for s in sharing for p in s.specs if p.exists())
