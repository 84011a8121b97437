"""The designs at some paths, as they are on disk now."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gen.checks.verdict import Verdict
from gen.project.selection import select
from gen.project.specs import load


class Design(NamedTuple):
    key: str  # names it in an address. For a spec, its graph's name if no other has it
    path: Path
    verdict: Verdict


class Catalog:
    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths

    def designs(self) -> dict[str, Design]:
        projects = [load(x.files, x.settings.specs) for x in select(self.paths)]
        verdicts = [verdict for project in projects for verdict in project.verdicts]
        return {
            x.graph.name: Design(x.graph.name, Path(x.graph.source.path), x)
            for x in verdicts
        }

    def of_graph(self, name: str) -> Design | None:
        """The spec that a saved run of this graph follows."""
        return self.designs().get(name)
