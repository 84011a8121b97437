"""Loading a graph's generated code, or saying how to build it."""

import shlex
import sys
from pathlib import Path

from gen.cli.common import say
from gen.cli.projects import require_passed
from gen.operate.running.loading import LoadedGraph, OutputFolder, StaleCode
from gen.project.specs import Project


def load_code(
    folder: OutputFolder, project: Project, out: Path | None, nodes: str | None = None
) -> LoadedGraph:
    """Exits if the spec is refused or the code is stale. `out` is the user's `-o`."""
    try:
        return folder.load(require_passed(project), nodes)
    except StaleCode as error:
        build = ["gen", "build", project.asked[0].graph.source.path]
        build += ["-o", str(out)] if out else []
        say(f"{error}\nTo mend, run: {shlex.join(build)}", err=True)
        sys.exit(1)
