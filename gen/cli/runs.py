"""`gen runs`: the group, and the commands that change or delete a saved run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from gen.cli import backup, common, stranded, viewing
from gen.cli.asking import Answers, split_pairs
from gen.cli.common import db_option, graph_option, json_option, say, set_option
from gen.cli.console import Options, operate
from gen.cli.projects import load_by_name, load_file, locate_graph
from gen.names import printable
from gen.operate.running.loading import OutputFolder
from gen.operate.running.operator import Operator, Run, Wait
from gen.operate.stored.runs import Db, find_run, open_store

F = TypeVar("F", bound=Callable[..., None])
_at_option = click.option(
    "--at", metavar="PATH", help="The wait to answer. Needed if there are several."
)
_version_option = click.option(
    "--version", type=int, help="Only if the run is still at this version."
)


@click.group("runs")
def command() -> None:
    """List, show and operate saved runs."""


for _each in (backup.command, stranded.command, viewing.list_, viewing.show):
    command.add_command(_each)


@command.command()
@click.argument("id")
@db_option
@graph_option
def delete(id: str, db: Db, graph: str | None) -> None:
    """Remove a run and its record."""
    find_run(open_store(db), id, graph).delete()
    say(printable(f"Deleted run {id}."))


def _changes_a_run(function: F) -> F:
    """The options of the commands that need the graph's code; `_change` takes them."""
    spec_help = "The run's spec. By default, it is looked for among the project's."
    for option in (
        common.traceback_option,
        common.by_option,
        json_option,
        common.out_option,
        click.option("--spec", type=common.PATH, help=spec_help),
        graph_option,
        common.nodes_option,
        db_option,
    ):
        function = option(function)
    return function


def _change(
    id: str,
    first: Callable[[Operator], Run],
    *,
    graph: str | None,
    spec: Path | None,
    asks: bool = False,
    cancels: bool = False,
    **others: Any,
) -> None:
    options = Options(**others)
    folder, store = OutputFolder(spec, options.out), open_store(options.db)
    if spec is not None and graph is None:
        project = load_file(spec, folder.settings)
    else:
        name = find_run(store, id, graph).head.graph
        if spec is None and (spec := locate_graph(name, options.db)):
            folder = OutputFolder(spec, options.out)
        project = load_by_name(name, [spec] if spec else [], folder.settings)
    answers = Answers(None, asks and not options.as_json and common.on_a_terminal())
    operate(folder, project, first, answers, options, cancels)


@command.command()
@click.argument("id")
@click.argument("event")
@set_option
@_at_option
@_version_option
@_changes_a_run
def send(
    id: str,
    event: str,
    pairs: tuple[str, ...],
    at: str | None,
    version: int | None,
    **options: Any,
) -> None:
    """Send an event. With --nodes, also run the bodies that follow."""
    texts, wait = split_pairs(pairs), Wait(at, version)
    _change(id, lambda operator: operator.send(id, event, texts, wait), **options)


@command.command()
@click.argument("id")
@_changes_a_run
def resume(id: str, **options: Any) -> None:
    """Fire what is due, and drive a run on. On a terminal, a wait asks."""
    _change(id, lambda operator: operator.resume(id), asks=True, **options)


@command.command()
@click.argument("id")
@click.option(
    "--happened/--not-happened", default=None, help="Whether the effect took place."
)
@click.option("--retry", is_flag=True, help="With --not-happened: call the body again.")
@set_option
@_at_option
@_version_option
@_changes_a_run
def resolve(
    id: str,
    happened: bool | None,
    retry: bool,
    pairs: tuple[str, ...],
    at: str | None,
    version: int | None,
    **options: Any,
) -> None:
    """Say what came of a step that is in doubt."""
    if happened is None:
        raise click.UsageError("say which: --happened or --not-happened")
    texts, wait = split_pairs(pairs), Wait(at, version)
    _change(
        id,
        lambda operator: operator.resolve(id, happened, texts, retry, wait),
        **options,
    )


@command.command()
@click.argument("id")
@_changes_a_run
def cancel(id: str, **options: Any) -> None:
    """Send a run to its `on_cancel`, or end it. It may be running elsewhere."""
    _change(id, lambda operator: operator.cancel(id), cancels=True, **options)


@command.command()
@click.argument("id")
@_changes_a_run
def retry(id: str, **options: Any) -> None:
    """Make the node that ended a failed run due again. With --nodes, also run it."""
    _change(id, lambda operator: operator.retry(id), **options)
