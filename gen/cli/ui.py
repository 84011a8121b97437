"""`gen ui`: serve the designs and their runs to a browser."""

import os
import signal
import sys
import threading
import webbrowser
from importlib.util import find_spec
from pathlib import Path

import click
from click.core import ParameterSource

from gen.cli import common
from gen.errors import CannotRun
from gen.names import listing, printable
from gen.operate.designs.catalog import Catalog
from gen.operate.stored.runs import Db, open_store
from gen.project.settings import load_settings
from gen.project.specs import find_specs

_EXTRA = ("pygraphviz", "starlette", "uvicorn")
_INSTALL = """\
`gen ui` needs the extra `ui`. gen is not on PyPI, so install it from where you got it:
  pip install 'PATH[ui]'                  # a clone
  pip install 'gen-graph[ui] @ git+URL'   # a git URL"""


@click.command("ui")
@common.paths_argument
@common.db_option
@common.nodes_option
@click.option("--read-only", is_flag=True, help="Show the runs, and change none.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="By default, a free one."
)
@click.option("--open", "opens", is_flag=True, help="Open the address in a browser.")
def command(
    paths: tuple[Path, ...],
    db: Db,
    nodes: str | None,
    read_only: bool,
    port: int,
    opens: bool,
) -> None:
    """See the designs, walk them, and operate their runs in a browser."""
    if nodes is not None and read_only:
        raise click.UsageError("--read-only calls no bodies: leave out --nodes")
    if not all(map(find_spec, _EXTRA)):
        raise CannotRun(_INSTALL)
    from gen.ui.serving import Server
    from gen.ui.site import Site

    _check_options(paths, db)
    site = Site(Catalog(paths), db, nodes, read_only)
    site.desk.codebase.import_bodies()
    stop = threading.Event()
    server = Server(site, port)
    with (
        common.set_on_signal(stop, signal.SIGTERM),
        common.set_on_signal(stop, signal.SIGINT),
        server,
    ):
        common.say(server.address)
        common.say("Open that address in a browser. Ctrl-C stops gen ui.", err=True)
        if opens:
            _open_browser(server.address)
        while not stop.wait(0.5):  # on Windows, Ctrl-C does not end a wait
            pass
        common.let_ctrl_c_kill()
        if busy := site.desk.drivers.busy():
            steps = f"Waiting for the steps under way in {printable(listing(busy))}."
            common.say(f"{steps} Ctrl-C again ends them at once.", err=True)


def _check_options(paths: tuple[Path, ...], db: Db) -> None:
    """A mistake is told now, and not by some page later."""
    load_settings()
    find_specs(paths)  # with none given, there may be only Python to show
    source = click.get_current_context().get_parameter_source("db")
    is_unused = isinstance(db, Path) and not (db.exists() and db.stat().st_size)
    if not (is_unused and source is ParameterSource.DEFAULT):
        open_store(db).graphs()


def _open_browser(address: str) -> None:
    # With no desktop, `webbrowser` would start a text browser in this terminal.
    signs = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    if sys.platform in ("darwin", "win32") or any(map(os.environ.get, signs)):
        # It may not return until the browser is closed.
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
