"""Loading a graph's generated code and its bodies, if the code matches the spec."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gen.emit import emit_code
from gen.errors import CannotRun
from gen.model.graph import Graph
from gen.model.node import Body
from gen.operate.importing import import_graph, import_nodes
from gen.project.output import outdated
from gen.project.selection import settings_for
from gen.project.specs import Project


class StaleCode(CannotRun):
    """The generated code is not what the spec builds now."""


class LoadedGraph(NamedTuple):
    graph: Graph
    module: Any
    bodies: object | None  # None if the user named none
    graphs: Mapping[str, Graph]  # it, and those that it calls

    @property
    def can_advance(self) -> bool:
        """Whether it has bodies, or needs none."""
        nodes = (x for g in self.graphs.values() for x in g.nodes.values())
        has_bodies = any(isinstance(task, Body) for x in nodes for task in x.tasks)
        return self.bodies is not None or not has_bodies


class NoBodies:
    """Passes a runner's check that every body exists, where none will be called."""

    def __getattr__(self, name: str) -> "NoBodies":
        # `inspect` would follow these attributes forever.
        if name.startswith("__") or name == "_partialmethod":
            raise AttributeError(name)
        return self

    def __call__(self, *args: object) -> None:
        raise AssertionError("no body is called without --nodes")


class OutputFolder:
    """The generated code of the project nearest to a spec, or to the working folder."""

    def __init__(self, spec: Path | None = None, out: Path | None = None) -> None:
        settings = settings_for(spec)
        settings.require_runner()
        self.settings = settings._replace(out=out or settings.out)

    def load(self, project: Project, nodes: str | None = None) -> LoadedGraph:
        """The project's first graph, with the bodies that `module:object` names."""
        if not project.passed:
            raise CannotRun("the spec has errors: see `gen check`")
        if stale := outdated(self.settings.out, emit_code(project.verdicts)):
            path, kind = stale[-1].path, stale[-1].kind
            raise StaleCode(f"The generated code is stale: {path} is {kind}.")
        facts = project.asked[0].facts
        bodies = None if nodes is None else import_nodes(nodes, self.settings)
        module = import_graph(facts.graph.name, self.settings)
        return LoadedGraph(facts.graph, module, bodies, facts.graphs)


def new_runner(module: Any, bodies: object, db: object, **options: Any) -> Any:
    """An `AsyncRunner` if any body is async."""
    try:
        return module.Runner(bodies, db, **options)
    except TypeError:  # a body is async, or is missing
        try:
            return module.AsyncRunner(bodies, db, **options)
        except TypeError as error:
            lead = "give --nodes" if bodies is None else "--nodes"
            raise CannotRun(f"{lead}: {error}") from None
