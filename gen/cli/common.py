"""What several commands share: options and printing."""

import getpass
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click

from gen.cli.paths import OnePath, PathOrUrl, expand_all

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
format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "github"]),
    default="text",
    help="For people, for scripts, or for annotations in a pull request.",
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


@contextmanager
def set_on_signal(stop: threading.Event, number: int) -> Iterator[None]:
    """Meanwhile, the signal of this number sets the event."""
    old = signal.signal(number, lambda *_: None if stop.is_set() else stop.set())
    try:
        yield
    finally:
        if not stop.is_set():  # a signal that is sent twice must not spoil the exit
            signal.signal(number, old)


def let_ctrl_c_kill() -> None:
    """The next Ctrl-C ends the process at once, which is safe because runs are saved.

    A `KeyboardInterrupt` would not do: a `with` block that it leaves may wait for a body.
    """
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def on_a_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()
