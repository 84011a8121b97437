"""`gen ui`: serve the designs and their runs to a browser."""

from pathlib import Path

import click

from gen.cli import common
from gen.operate.catalog import Catalog
from gen.operate.saved_runs import Db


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
    from gen.ui.serving import Server
    from gen.ui.site import Site

    server = Server(Site(Catalog(paths), db, nodes, read_only), port)
    common.say(server.address)
    if opens:
        click.launch(server.address)
    server.run()
