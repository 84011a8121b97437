"""What several commands share: options, printing, and loading the specs at paths."""

import getpass
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

from gen.cli.paths import OnePath, PathOrUrl, expand_all
from gen.errors import CannotRun
from gen.names import listing
from gen.project.selection import select
from gen.project.settings import Settings, load_settings
from gen.project.specs import Project, find_specs, load

PATH = OnePath(path_type=Path)
paths_argument = click.argument(
    "paths", nargs=-1, type=click.Path(), callback=expand_all
)
out_option = click.option(
    "-o", "--out", type=PATH, help="The folder of generated code. [default: generated]"
)
db_option = click.option(
    "--db",
    type=PathOrUrl(path_type=Path),
    metavar="FILE|URL",
    default="runs.db",
    show_default=True,
    help="The file of saved runs, or a postgresql:// URL.",
)
graph_option = click.option(
    "--graph", metavar="NAME", help="Which graph's run, if several share the id."
)
nodes_option = click.option(
    "--nodes",
    metavar="MODULE:OBJECT",
    help="The bodies: an object, a class or a module.",
)
set_option = click.option(
    "--set",
    "pairs",
    multiple=True,
    metavar="FIELD=VALUE",
    help="A field or an event's value: plain text for a str, JSON for any other or after `:=`.",
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON, and never ask."
)
traceback_option = click.option(
    "--traceback",
    "tracebacks",
    is_flag=True,
    help="Show the traceback of a failing body.",
)


def login_name() -> str | None:
    with suppress(ImportError, KeyError, OSError):  # a container's user may have none
        return getpass.getuser()
    return None


by_option = click.option(
    "--by",
    metavar="NAME",
    default=login_name,
    help="Who the history says acted. By default, your login name.",
)


def say(text: str = "", err: bool = False) -> None:
    """Print, in colour if this is a terminal and `NO_COLOR` is not set."""
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    click.echo(text, err=err, color=False if plain else None)


def on_a_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def no_specs(paths: Sequence[Path]) -> CannotRun:
    where = ", ".join(map(str, paths))
    return CannotRun(f"there is no .yaml, .yml or .json spec in {where}")


def load_projects(paths: Sequence[Path]) -> Project:
    """The checked specs at these paths, each checked within its own project."""
    selections = select(paths)
    if not any(selection.files for selection in selections):
        raise no_specs([path for selection in selections for path in selection.paths])
    projects = [load(files, settings.specs) for settings, _, files in selections]
    return Project(
        asked=[verdict for project in projects for verdict in project.asked],
        called=[verdict for project in projects for verdict in project.called],
        findings=[finding for project in projects for finding in project.findings],
    )


def load_paths(paths: Sequence[Path], settings: Settings) -> Project:
    """The checked specs at these paths, or else at those of one project's settings."""
    files = find_specs(paths or settings.specs)
    if not files:
        raise no_specs(paths or settings.specs)
    return load(files, settings.specs)


def load_graph(name: str, paths: Sequence[Path], settings: Settings) -> Project:
    """The checked spec of one graph, out of those at the paths."""
    for verdict in load_paths(paths, settings).asked:
        if verdict.graph.name == name:
            return load([Path(verdict.graph.source.path)], settings.specs)
    where = ", ".join(map(str, paths or settings.specs))
    raise CannotRun(f"no spec in {where} can be read as the graph `{name}`")


def locate_graph(name: str, db: os.PathLike[str]) -> Path | None:
    """A graph's spec among the projects below the working folder.

    None if the working folder's own project has the specs. If several projects have
    such a graph, it is that of the innermost one whose folder holds the saved runs.
    """
    if any(map(Path.exists, load_settings().specs)):
        return None
    mend = "name the run's spec with --spec"
    try:
        selections = select([])
    except CannotRun:
        why = "`gen check` says why none is found from here"
        raise CannotRun(f"the graph `{name}` needs a spec: {mend} ({why})") from None
    found = [
        (settings.root.resolve(), Path(verdict.graph.source.path))
        for settings, _, files in selections
        for verdict in load(files, settings.specs).asked
        if verdict.graph.name == name
    ]
    file = db.resolve() if isinstance(db, Path) else None
    around = [pair for pair in found if file and file.is_relative_to(pair[0])]
    if around:
        return max(around, key=lambda pair: len(pair[0].parts))[1]
    if len(found) == 1:
        return found[0][1]
    specs = listing([str(spec) for _, spec in found]) if found else "no project here"
    raise CannotRun(f"the graph `{name}` is in {specs}: {mend}")


def load_spec(spec: Path, settings: Settings) -> Project:
    if spec.is_dir():
        raise CannotRun(f"{spec} is a folder: name one spec in it")
    return load_paths([spec], settings)
