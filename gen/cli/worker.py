"""`gen worker`: drive the runs that are ready or due, until a signal."""

import logging
import math
import signal
import threading
from contextlib import ExitStack
from pathlib import Path

import click

from gen.cli import common
from gen.cli.common import say
from gen.cli.generated import load_code
from gen.cli.projects import load_by_name, load_paths, locate_graph, require_passed
from gen.operate.failures import LOGGER
from gen.operate.importing import import_nodes
from gen.operate.running import working
from gen.operate.running.loading import LoadedGraph, OutputFolder, new_runner
from gen.operate.stored.runs import Db


@click.command("worker")
@common.nodes_option
@common.db_option
@click.option("--graph", metavar="NAME", help="The graph, if several could be meant.")
@click.option("--spec", type=common.PATH, help="Its spec. By default, the project's.")
@common.out_option
@click.option(
    "--concurrency",
    type=click.IntRange(1),
    default=8,
    show_default=True,
    help="How many runs to drive at once.",
)
@click.option(
    "--drain",
    type=click.FloatRange(0),
    default=30,
    show_default=True,
    metavar="SECONDS",
    help="How long the nodes under way may take after a signal.",
)
@click.option("--until-idle", is_flag=True, help="Stop when nothing is ready or due.")
def command(
    nodes: str | None,
    db: Db,
    graph: str | None,
    spec: Path | None,
    out: Path | None,
    concurrency: int,
    drain: float,
    until_idle: bool,
) -> None:
    """Drive every run that is ready or due, until SIGTERM or Ctrl-C."""
    if math.isnan(drain):
        raise click.BadParameter("nan is not a number of seconds", param_hint="--drain")
    stop = threading.Event()
    with ExitStack() as handlers:
        handlers.enter_context(common.set_on_signal(stop, signal.SIGTERM))
        loaded = _load(nodes, db, graph, spec, out)
        runner = new_runner(loaded.module, loaded.bodies, db)
        handlers.enter_context(common.set_on_signal(stop, signal.SIGINT))
        if not LOGGER.hasHandlers():  # the user's code has not set up logging
            LOGGER.addHandler(handler := logging.StreamHandler())
            handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        say(f"Working on the runs of `{loaded.graph.name}` in {db}.", err=True)
        options = {"concurrency": concurrency, "drain": drain, "until_idle": until_idle}
        working.work(runner, **options, stop=stop)


def _load(
    nodes: str | None, db: Db, graph: str | None, spec: Path | None, out: Path | None
) -> LoadedGraph:
    if spec is None and graph is not None:
        spec = locate_graph(graph, db)
    folder, paths = OutputFolder(spec, out), [spec] if spec else []
    bodies = None if nodes is None else import_nodes(nodes, folder.settings)
    if graph is None:
        project = load_paths(paths, folder.settings)
        graphs = [x.facts for x in project.asked or require_passed(project).asked]
        graph = working.choose_graph(graphs, bodies, db)
    project = load_by_name(graph, paths, folder.settings)
    return load_code(folder, project, out)._replace(bodies=bodies)
