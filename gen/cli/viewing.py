"""`gen runs list` and `gen runs show`, which need no spec and no generated code."""

import json
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any, get_args

import click

from gen.cli import common
from gen.cli.common import db_option, graph_option, json_option, say
from gen.cli.printers import padded, width
from gen.cli.projects import load_for_run
from gen.cli.records import history_lines
from gen.cli.waits import Commands, local_time, show_value, show_waits
from gen.errors import CannotRun
from gen.model.graph import Graph
from gen.names import printable
from gen.operate.stored.runs import Db, find_run, list_runs, open_store
from gen.operate.stored.waits import OpenWait, earliest
from gen.runtime.contract import Status
from gen.runtime.durable.history import details_of, to_data
from gen.runtime.machine.records import Record


@click.command("list")
@db_option
@graph_option
@click.option("--status", type=click.Choice(get_args(Status)), help="Only such runs.")
@click.option("--node", metavar="NAME", help="Only runs that were saved at this node.")
@click.option("--limit", type=click.IntRange(1, 10**9), default=100, show_default=True)
@click.option("--after", metavar="ID", help="Start after this id.")
@json_option
def list_(
    db: Db,
    graph: str | None,
    status: str | None,
    node: str | None,
    limit: int,
    after: str | None,
    as_json: bool,
) -> None:
    """List runs, in order of id."""
    found = list_runs(open_store(db), graph, status, after, node)
    runs = []
    for run in islice(found, limit):
        now = run.standing()
        runs.append((run.summary(now), now.waits))
    if as_json:
        say(json.dumps([summary | _waits_data(waits) for summary, waits in runs]))
        return
    rows = [summary | _wait_cells(waits) for summary, waits in runs]
    columns = ["id", "graph", "status", "current"]
    columns += [key for key in ("waits", "due") if any(row[key] for row in rows)]
    table = [columns, *([printable(row[key]) for key in columns] for row in rows)]
    widths = [max(map(width, column)) for column in zip(*table)]
    for line in table:
        say("  ".join(map(padded, line, widths)).rstrip())
    if next(found, None) is not None:
        say(f"There are more: add --after {printable(rows[-1]['id'])}", err=True)


def _wait_cells(waits: list[OpenWait]) -> dict[str, str]:
    """A wait at the current node is not named again."""
    paths, due = [wait.at for wait in waits if wait.is_called], earliest(waits)
    more = f" and {len(paths) - 1} more" if paths[1:] else ""
    return {"waits": "".join(paths[:1]) + more, "due": local_time(due) if due else ""}


def _waits_data(waits: list[OpenWait]) -> dict[str, Any]:
    due = earliest(waits)
    return {"due_at": due and due.isoformat(), "waits": [wait.data() for wait in waits]}


@click.command()
@click.argument("id")
@db_option
@graph_option
@click.option(
    "--spec", type=common.PATH, help="The run's spec, for each wait's events."
)
@json_option
@common.traceback_option
def show(
    id: str,
    db: Db,
    graph: str | None,
    spec: Path | None,
    as_json: bool,
    tracebacks: bool,
) -> None:
    """Show a run's state, the timed record of all that happened to it, and its waits."""
    run = find_run(open_store(db), id, graph)
    details = run.details()
    state, history, now = details
    summary = run.summary(now)
    if run.head.cancel is not None:
        summary["cancel"] = "requested"
    graphs = _specs(run.head.graph, db, spec) if now.waits else {}
    waits = [wait.explained(graphs) for wait in now.waits]
    if as_json:
        data = summary | _waits_data(waits)
        for wait, shown in zip(waits, data["waits"], strict=True):
            if wait.is_called:
                shown["state"] = wait.state
        data |= {"visited": details.visited, "state": state}
        say(json.dumps(data | {"history": [*map(_record_data, history)]}))
        return
    for key, value in summary.items():
        if value != "":
            say(printable(f"{key}: {value}"))
    say("state:")
    for name, value in state.items():
        show_value(name, value)
    say("history:")
    for record in history:
        for line in history_lines(record, tracebacks):
            say(printable(line))
    options = ["--db", str(db), *(["--graph", graph] if graph else [])]
    options += ["--spec", str(spec)] if spec else []
    show_waits(run.status, waits, Commands(id, now.version, options))


def _record_data(record: Record) -> dict[str, Any]:
    return {"number": record.number} | to_data(record) | details_of(record)


def _specs(name: str, db: Db, spec: Path | None) -> Mapping[str, Graph]:
    """The graph and those that it calls. Empty if no spec was named, and none is found."""
    try:
        project = load_for_run(name, db, [spec] if spec else [])
    except CannotRun:
        if spec is not None:
            raise
        return {}
    return {verdict.graph.name: verdict.graph for verdict in project.verdicts}
