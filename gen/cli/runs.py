"""`gen runs`: list, show, change and delete saved runs."""

import json
from collections.abc import Callable
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from gen.cli import backup, common
from gen.cli.asking import Answers, split_pairs
from gen.cli.common import db_option, graph_option, json_option, say, set_option
from gen.cli.console import Options, operate, show_value
from gen.cli.printers import padded, width
from gen.names import printable
from gen.operate.loading import OutputFolder
from gen.operate.operator import Operator, Run, Wait
from gen.operate.saved_runs import find_run, list_runs, open_store
from gen.runtime.contract import Status
from gen.runtime.durable.history import to_data
from gen.runtime.machine.records import Record

F = TypeVar("F", bound=Callable[..., None])
_at_option = click.option(
    "--at", metavar="NODE", help="Only if the run is at this node."
)
_version_option = click.option(
    "--version", type=int, help="Only if the run is still at this version."
)


@click.group("runs")
def command() -> None:
    """List, show and operate saved runs."""


command.add_command(backup.command)


@command.command("list")
@db_option
@graph_option
@click.option("--status", type=click.Choice(get_args(Status)), help="Only such runs.")
@click.option("--limit", type=click.IntRange(1, 10**9), default=100, show_default=True)
@click.option("--after", metavar="ID", help="Start after this id.")
@json_option
def list_(
    db: Path,
    graph: str | None,
    status: str | None,
    limit: int,
    after: str | None,
    as_json: bool,
) -> None:
    """List runs, in order of id."""
    found = list_runs(open_store(db), graph, status, after)
    runs = [run.summary() for run in islice(found, limit)]
    if as_json:
        say(json.dumps(runs))
        return
    columns = ("id", "graph", "status", "current")
    table = [columns, *(tuple(printable(run[key]) for key in columns) for run in runs)]
    widths = [max(map(width, column)) for column in zip(*table)]
    for line in table:
        say("  ".join(map(padded, line, widths)).rstrip())
    if next(found, None) is not None:
        say(f"There are more: add --after {printable(runs[-1]['id'])}", err=True)


@command.command()
@click.argument("id")
@db_option
@graph_option
@json_option
def show(id: str, db: Path, graph: str | None, as_json: bool) -> None:
    """Show a run's state, and the timed record of all that happened to it."""
    run = find_run(open_store(db), id, graph)
    summary, details = run.summary(), run.details()
    state, history = details
    if as_json:
        say(
            json.dumps(
                summary
                | {
                    "visited": details.visited,
                    "state": state,
                    "history": [*map(to_data, history)],
                }
            )
        )
        return
    for key, value in summary.items():
        if value != "":
            say(printable(f"{key}: {value}"))
    say("state:")
    for name, value in state.items():
        show_value(name, value)
    say("history:")
    for record in history:
        when = datetime.fromtimestamp(record.time).astimezone()
        onward = "".join(f" -> {name}" for name in record.entered)
        say(
            printable(
                f"  {when.isoformat(' ', 'milliseconds')}  {_in_words(record)}{onward}"
            )
        )


def _in_words(record: Record) -> str:
    node, error = record.node, f"; {record.error}" if record.error else ""
    match record.kind:
        case "node":
            return f"{node} took {(record.seconds or 0) * 1000:.1f} ms{error}"
        case "event":
            values = f" with {', '.join(record.fields)}" if record.fields else ""
            return f"event {record.event} at {node}{values}"
        case "resolve":
            outcome = "happened" if record.happened else "did not happen"
            return (
                f"resolved: {node} {outcome}{', and is due again' * bool(record.retry)}"
            )
        case "start":
            return "start"
    return f"{record.kind}: {node}{error}"


@command.command()
@click.argument("id")
@db_option
@graph_option
def delete(id: str, db: Path, graph: str | None) -> None:
    """Remove a run and its record."""
    find_run(open_store(db), id, graph).delete()
    say(printable(f"Deleted run {id}."))


def _changes_a_run(function: F) -> F:
    """The options of the commands that need the graph's code; `_change` takes them."""
    spec_help = "The run's spec. By default, it is looked for among the project's."
    for option in (
        common.traceback_option,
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
    **others: Any,
) -> None:
    options = Options(**others)
    folder, store = OutputFolder(spec, options.out), open_store(options.db)
    if spec is not None and graph is None:
        project = common.load_spec(spec, folder.settings)
    else:
        name = find_run(store, id, graph).head.graph
        if spec is None and (spec := common.locate_graph(name, options.db)):
            folder = OutputFolder(spec, options.out)
        project = common.load_graph(name, [spec] if spec else [], folder.settings)
    answers = Answers(None, asks and not options.as_json and common.on_a_terminal())
    operate(folder, project, first, answers, options)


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
    """Drive a run on from where it was last saved. On a terminal, a gate asks."""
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
