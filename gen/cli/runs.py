"""`gen runs`."""

import json
from collections.abc import Callable
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from gen.cli import common
from gen.cli.asking import Answers, parse_values, split_settings
from gen.cli.common import db_option, graph_option, json_option, say, set_option
from gen.cli.console import operate, show_value
from gen.cli.live import Live
from gen.errors import CannotRun
from gen.names import printable
from gen.operate.saved_runs import SavedRun, find_run, list_runs, open_store
from gen.project.settings import load_settings
from gen.runtime.contract import Status

F = TypeVar("F", bound=Callable[..., None])


@click.group("runs")
def command() -> None:
    """List, show and operate saved runs."""


def _summary(run: SavedRun) -> dict[str, Any]:
    document = run.document
    shown = {key: document[key] for key in ("current", "version", "error")}
    return {"id": run.row.id, "graph": run.graph, "status": run.status, **shown}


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
    runs = [_summary(run) for run in islice(found, limit)]
    if as_json:
        say(json.dumps(runs))
        return
    columns = ("id", "graph", "status", "current")
    table = [columns, *(tuple(printable(run[key]) for key in columns) for run in runs)]
    widths = [max(map(len, column)) for column in zip(*table)]
    for line in table:
        say("  ".join(map(str.ljust, line, widths)).rstrip())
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
    summary, state, history = _summary(run), run.document["state"], run.history()
    if as_json:
        visited = [name for record in history for name in record["entered"]]
        say(
            json.dumps(
                summary | {"visited": visited, "state": state, "history": history}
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
        when = datetime.fromtimestamp(record["at"]).astimezone()
        onward = "".join(f" -> {name}" for name in record["entered"])
        say(
            printable(
                f"  {when.isoformat(' ', 'milliseconds')}  {_in_words(record)}{onward}"
            )
        )


def _in_words(record: dict[str, Any]) -> str:
    node = record["node"]
    match record:
        case {"kind": "node", "seconds": seconds, "error": error}:
            return f"{node} took {seconds * 1000:.1f} ms{f'; {error}' if error else ''}"
        case {"kind": "event", "event": event, "fields": fields}:
            return (
                f"event {event} at {node}{f' with {_joined(fields)}' if fields else ''}"
            )
        case {"kind": "resolve", "happened": happened, "retry": retry}:
            outcome = "happened" if happened else "did not happen"
            return f"resolved: {node} {outcome}{', and is due again' if retry else ''}"
        case {"kind": "start"}:
            return "start"
    return f"{record['kind']}: {node}"


def _joined(names: list[str]) -> str:
    return ", ".join(names)


@command.command()
@click.argument("id")
@db_option
@graph_option
def delete(id: str, db: Path, graph: str | None) -> None:
    """Remove a run and its record."""
    run = find_run(open_store(db), id, graph)
    run.store.delete(run.graph, id)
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
    first: Callable[[Live], Any],
    *,
    db: Path,
    nodes: str | None,
    graph: str | None,
    spec: Path | None,
    out: Path | None,
    as_json: bool,
    tracebacks: bool,
    asks: bool = False,
) -> None:
    settings, store = load_settings(), open_store(db)
    if spec is not None and graph is None:
        project = common.load_spec(spec, settings)
    else:
        name = find_run(store, id, graph).graph
        project = common.load_graph(name, [spec] if spec else [], settings)
    live = Live(project, settings, out, nodes)
    answers = Answers(None, asks and not as_json and common.on_a_terminal())
    operate(live, db, lambda: first(live), answers, as_json, tracebacks)


def _values(live: Live, pairs: tuple[str, ...]) -> dict[str, object] | None:
    return parse_values(split_settings(pairs, live.graph.fields), live.module) or None


@command.command()
@click.argument("id")
@click.argument("event")
@set_option
@click.option("--version", type=int, help="Only if the run is still at this version.")
@_changes_a_run
def send(
    id: str, event: str, pairs: tuple[str, ...], version: int | None, **options: Any
) -> None:
    """Send an event. With --nodes, also run the bodies that follow."""

    def first(live: Live) -> Any:
        values = _values(live, pairs)
        return live.call("send", id, event, values, version=version, advance=False)

    _change(id, first, **options)


@command.command()
@click.argument("id")
@_changes_a_run
def resume(id: str, **options: Any) -> None:
    """Drive a run on from where it was last saved. On a terminal, a gate asks."""

    def first(live: Live) -> Any:
        run = live.call("get", id)
        if run.status == "running":
            raise CannotRun(f"run {id!r} is busy: another caller is driving it")
        if run.status == "ready" and not live.can_advance:
            raise CannotRun(f"the body of `{run.current}` is due: give --nodes")
        return run

    _change(id, first, asks=True, **options)


@command.command()
@click.argument("id")
@click.option(
    "--happened/--not-happened", default=None, help="Whether the effect took place."
)
@click.option("--retry", is_flag=True, help="With --not-happened: call the body again.")
@set_option
@_changes_a_run
def resolve(
    id: str, happened: bool | None, retry: bool, pairs: tuple[str, ...], **options: Any
) -> None:
    """Say what came of a step that is in doubt."""
    if happened is None:
        raise click.UsageError("say which: --happened or --not-happened")

    def first(live: Live) -> Any:
        update = _values(live, pairs)
        return live.call(
            "resolve", id, happened=happened, update=update, retry=retry, advance=False
        )

    _change(id, first, **options)
