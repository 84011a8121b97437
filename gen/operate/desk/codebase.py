"""Each graph's generated code, for a process that stays up while specs are edited.

Python cannot safely load a module again: the bodies hold on to its old classes. So once
the code on disk is not the code that was imported, it is refused until a restart.
"""

import os
import shlex
import sys
import threading
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from gen.analysis.facts import Facts
from gen.errors import CannotRun
from gen.model.graph import Graph
from gen.names import listing
from gen.operate.designs.catalog import Catalog
from gen.operate.designs.spec import Spec
from gen.operate.designs.stamps import Stamps
from gen.operate.importing import import_nodes
from gen.operate.running.loading import LoadedGraph, OutputFolder, StaleCode
from gen.operate.running.working import has_bodies_of
from gen.project.selection import select
from gen.project.specs import Project

# What each generated file held when it was last known not to have been imported.
_sources: dict[Path, bytes | None] = {}
_IMPORTING = threading.Lock()


class Code(NamedTuple):
    """What there is for one graph."""

    facts: Facts | None = None  # of its spec, or of the last good one if that is broken
    key: str | None = None  # of its design
    problem: str = ""  # why its runs cannot be changed from here
    loaded: LoadedGraph | None = None  # unless there is a problem, or it is read-only
    no_bodies: str = ""  # why those of `--nodes` are not in `loaded`
    files: tuple[Path, ...] = ()  # the modules of the graph, and of those that it calls

    @property
    def graphs(self) -> Mapping[str, Graph]:
        return self.facts.graphs if self.facts else {}

    def is_on_disk(self) -> bool:
        """Whether what was imported is still what its files hold."""
        return all(_sources.get(file) == _read(file) for file in self.files)

    def runtime(self, module: str) -> Any:
        """A module of the runtime's copy that this code uses."""
        assert self.loaded is not None
        return import_module(f"{self.loaded.module.__package__}._runtime.{module}")


class Codebase:
    """Threads may share it. If `read_only`, it imports nothing."""

    def __init__(self, catalog: Catalog, nodes: str | None, read_only: bool) -> None:
        self._catalog, self._nodes, self._read_only = catalog, nodes, read_only
        self._bodies: object | None = None
        self._known: dict[str, tuple[list[Spec], Stamps, Code]] = {}

    def import_bodies(self) -> None:
        """Now, and not when they are first needed. Raises `CannotRun`."""
        if self._nodes is not None:
            projects = [x.settings for x in select(self._catalog.paths)]
            with _IMPORTING:
                for settings in projects:
                    _note_sources(settings.out.resolve())
                self._bodies = import_nodes(self._nodes, projects[0])
            graphs = [spec.facts for spec in self._catalog.specs(lambda spec: False)]
            # A spec that is broken just now may be the one that they are for.
            if not any(x is None or has_bodies_of(self._bodies, x) for x in graphs):
                why = "has all the bodies of no graph here; `gen stub SPEC` lists them"
                raise CannotRun(f"--nodes {self._nodes} {why}")

    def code(self, graph: str) -> Code:
        """The same object, until a spec or a generated file changes."""
        specs = self._catalog.specs(lambda spec: spec.name == graph)
        with _IMPORTING:
            known = self._known.get(graph)
            if known and known[0] == specs and not known[1].have_changed():
                return known[2]
            stamps = Stamps()
            code = self._find(graph, specs, stamps)
            code = known[2] if known and known[2] == code else code
            self._known[graph] = specs, stamps, code
            return code

    def _find(self, graph: str, specs: list[Spec], stamps: Stamps) -> Code:
        named = [spec for spec in specs if spec.name == graph]
        if not named:
            mend = "Start `gen ui` with the path of its spec."
            return Code(problem=f"No spec here is named `{graph}`. {mend}")
        if named[1:]:
            paths = listing([str(spec.path) for spec in named])
            mend = "Start `gen ui` with the path of this run's alone."
            return Code(problem=f"{paths} are each named `{graph}`. {mend}")
        spec = named[0]
        code = Code(spec.last_good.facts if spec.last_good else None, spec.key)
        paths_used = {Path(x.source.path) for x in code.graphs.values()}
        called = [x for x in specs if x.path in paths_used and x is not spec]
        project = Project(
            [spec.verdict] if spec.verdict else [],
            [x.verdict for x in called if x.verdict],
            [finding for x in (spec, *called) for finding in x.findings],
        )
        if not (project.asked and project.passed):
            mend = f"See `{shlex.join(['gen', 'check', str(spec.path)])}`."
            return code._replace(problem=f"Its spec has errors. {mend}")
        try:
            if self._read_only:
                stamps.watch(*(x.module for x in (spec, *called)))
                if any(x.has_stale_code() for x in (spec, *called)):
                    raise StaleCode
                return code
            # The bodies may import any project's code.
            for folder in {x.settings.out.resolve() for x in specs}:
                stamps.watch(folder, *folder.glob("*.py"), *folder.glob("_runtime"))
                _note_sources(folder)
            return self._load(code, spec, project)
        except StaleCode:
            build = shlex.join(["gen", "build", str(spec.path)])
            why = "Its generated code is stale: it is not what the spec builds now."
            return code._replace(problem=f"{why} To mend it, run `{build}`.")
        except CannotRun as error:
            return code._replace(problem=f"Its code cannot be used: {error}.")

    def _load(self, code: Code, spec: Spec, project: Project) -> Code:
        folder = OutputFolder(spec.path, spec.settings.out)
        out, loaded = folder.settings.out.resolve(), folder.load(project)
        files = tuple(out / f"{name}.py" for name in code.graphs)
        runtime = tuple((out / "_runtime").rglob("*.py"))
        if not code._replace(files=files + runtime).is_on_disk():
            why = "Its code has been built again since `gen ui` loaded it."
            return code._replace(problem=f"{why} Restart `gen ui`.")
        code = code._replace(loaded=loaded, files=files)
        if self._nodes is None:
            return code
        try:
            if self._bodies is None:
                self._bodies = import_nodes(self._nodes, folder.settings)
            check = code.runtime("execute.bodies").check_bodies
            check(loaded.module._GRAPH, self._bodies, allow_async=True)
        except (CannotRun, TypeError) as error:
            return code._replace(no_bodies=str(error))
        return code._replace(loaded=loaded._replace(bodies=self._bodies))


def _note_sources(folder: Path) -> None:
    """Call it before anything that may import from the folder."""
    sources = {file: _read(file) for file in folder.rglob("*.py")}
    names = {file.name for file in sources}
    paths = (
        getattr(x, "__dict__", {}).get("__file__") for x in [*sys.modules.values()]
    )
    imported = {Path(x).resolve() for x in paths if x and os.path.basename(x) in names}
    for file, source in sources.items():
        if file not in imported or file not in _sources:
            _sources[file] = source


def _read(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except OSError:
        return None
