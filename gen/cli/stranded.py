"""`gen runs check`: which saved runs will not open under the present specs."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from gen.cli import common
from gen.cli.common import db_option, json_option, say
from gen.cli.projects import load_paths, require_passed
from gen.errors import CannotRun
from gen.names import count, printable, suggest
from gen.operate.running.stranded import stranded_runs
from gen.operate.stored.runs import Db, open_store
from gen.project.selection import settings_for


@click.command("check")
@common.paths_argument
@db_option
@click.option("--graph", metavar="NAME", help="Only the runs of this graph.")
@json_option
def command(paths: list[Path], db: Db, graph: str | None, as_json: bool) -> None:
    """List the runs that will not open under the present specs. It changes nothing."""
    store, settings = open_store(db), settings_for(paths[0] if paths else None)
    project = require_passed(load_paths(paths, settings))
    named = [verdict.graph.name for verdict in project.asked]
    graphs = [x for x in sorted(store.graphs()) if x in named or not paths]
    if graph is not None and graph not in (*graphs, *named):
        help = suggest(graph, [*graphs, *named], "see `gen runs list`")
        raise CannotRun(f"there is no spec and no run of `{graph}`; {help}")
    # What a migration prints is no part of the answer.
    with redirect_stdout(sys.stderr):
        found = [*stranded_runs(store, [graph] if graph else graphs, project, settings)]
    if as_json:
        say(json.dumps([run._asdict() for run in found]))
    else:
        for run in found:
            say(printable(f"{run.id} ({run.graph}, {run.status}): {run.reason}"))
        say(
            f"{count(len(found), 'run')} will not open."
            if found
            else "Every run opens."
        )
    sys.exit(1 if found else 0)
