"""`gen run`."""

from pathlib import Path

import click
from click.core import ParameterSource

from gen.cli import common
from gen.cli.asking import Answers, initial_state, split_settings
from gen.cli.console import operate
from gen.cli.live import Live
from gen.cli.printers import require_passed
from gen.cli.walk import walk
from gen.errors import CannotRun
from gen.project.selection import settings_for


@click.command("run")
@click.argument("spec", type=common.PATH)
@common.nodes_option
@common.set_option
@click.option("--choose", metavar="A,B,C", help="The choices and events, in order.")
@common.db_option
@click.option("--id", help="The run's id. By default, a random one.")
@common.out_option
@common.json_option
@common.traceback_option
def command(
    spec: Path,
    nodes: str | None,
    pairs: tuple[str, ...],
    choose: str | None,
    db: Path,
    id: str | None,
    out: Path | None,
    as_json: bool,
    tracebacks: bool,
) -> None:
    """Walk a design by hand; or, with --nodes, run it for real and save it."""
    settings = settings_for(spec)
    project = common.load_spec(spec, settings)
    source = click.get_current_context().get_parameter_source("db")
    if nodes is None and id is None and source is ParameterSource.DEFAULT:
        graph = require_passed(project).asked[0].graph
        texts = split_settings(pairs, graph.fields)
        walk(graph, texts, Answers(choose, not as_json), as_json)
        return
    settings.require_runner()
    live = Live(project, settings, out, nodes)
    if not live.can_advance:
        raise CannotRun("a walk is not saved: give --nodes, or leave out --db and --id")
    state = initial_state(split_settings(pairs, live.graph.fields), live.module)
    answers = Answers(choose, not as_json and common.on_a_terminal())
    operate(
        live,
        db,
        lambda: live.call("start", state, id=id, advance=False),
        answers,
        as_json,
        tracebacks,
    )
