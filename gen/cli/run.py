"""`gen run`: walk a design, or start a saved run."""

from pathlib import Path

import click
from click.core import ParameterSource

from gen.cli import common
from gen.cli.asking import Answers, split_pairs
from gen.cli.console import Options, operate
from gen.cli.printers import require_passed
from gen.cli.walk import walk
from gen.errors import CannotRun
from gen.operate.loading import OutputFolder
from gen.operate.operator import Operator, Run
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
    texts = split_pairs(pairs)
    project = common.load_spec(spec, settings_for(spec))
    source = click.get_current_context().get_parameter_source("db")
    if nodes is None and id is None and source is ParameterSource.DEFAULT:
        facts = require_passed(project).asked[0].facts
        walk(facts, texts, Answers(choose, not as_json), as_json)
        return

    def start(operator: Operator) -> Run:
        if not operator.can_advance:
            raise CannotRun(
                "a walk is not saved: give --nodes, or leave out --db and --id"
            )
        return operator.start(texts, id)

    answers = Answers(choose, not as_json and common.on_a_terminal())
    options = Options(db, nodes, out, as_json, tracebacks)
    operate(OutputFolder(spec, out), project, start, answers, options)
