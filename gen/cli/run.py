"""`gen run`: walk a design, or start a saved run."""

import sys
from pathlib import Path

import click
from click.core import ParameterSource

from gen.analysis.facts import Facts
from gen.cli import common
from gen.cli.asking import Answers, split_pairs
from gen.cli.console import Options, operate
from gen.cli.projects import load_file, print_faults, require_passed
from gen.cli.walk import replay, walk
from gen.diagnostics.rules import READING
from gen.errors import CannotRun
from gen.operate.running.loading import OutputFolder
from gen.operate.running.operator import Operator, Run
from gen.operate.stored.runs import Db
from gen.operate.walks.walking import prevents_walk
from gen.project.selection import settings_for
from gen.project.specs import Project

# With one of these there is no code to walk.
_NO_CODE = READING | {"conflicting-exits", "dead-end", "missing-guard"}


@click.command("run")
@click.argument("spec", type=common.PATH)
@common.nodes_option
@common.set_option
@click.option("--choose", metavar="A,B,C", help="The choices and events, in order.")
@click.option(
    "--replay",
    "is_replay",
    is_flag=True,
    help="Keep every value and follow --choose to its end, even in a refused design.",
)
@click.option(
    "--assume",
    metavar="RULE",
    help="With --replay: follow choices that the checker assumed, to break this rule.",
)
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
    is_replay: bool,
    assume: str | None,
    db: Db,
    id: str | None,
    out: Path | None,
    as_json: bool,
    tracebacks: bool,
) -> None:
    """Walk a design by hand; or, with --nodes, run it for real and save it."""
    texts = split_pairs(pairs)
    project = load_file(spec, settings_for(spec))
    source = click.get_current_context().get_parameter_source("db")
    is_walk = nodes is None and id is None and source is ParameterSource.DEFAULT
    if is_replay and not is_walk:
        raise CannotRun("--replay is a walk: leave out --nodes, --db and --id")
    if assume is not None and not is_replay:
        raise CannotRun("--assume goes with --replay")
    if is_replay:
        replay(_replayable(project), texts, choose or "", assume, as_json)
        return
    if is_walk:
        walk(_walkable(project), texts, Answers(choose, not as_json), as_json)
        return

    def start(operator: Operator) -> Run:
        if not operator.can_advance:
            raise CannotRun(
                "a walk is not saved: give --nodes, or leave out --db and --id"
            )
        return operator.start(texts, id)

    answers = Answers(choose, not as_json and common.on_a_terminal())
    options = Options(db, nodes, out, as_json, tracebacks, common.login_name())
    operate(OutputFolder(spec, out), project, start, answers, options)


def _walkable(project: Project) -> Facts:
    print_faults(project)
    if any(map(prevents_walk, project.findings)):
        sys.exit(1)
    return project.asked[0].facts


def _replayable(project: Project) -> Facts:
    """A replay never goes into a called graph, so only its own must be readable."""
    findings = project.asked[0].findings if project.asked else project.findings
    if any(x.is_error and x.rule in _NO_CODE for x in findings):
        require_passed(project)
    return project.asked[0].facts
