"""`gen runs backup`: a safe copy of the file of saved runs."""

from pathlib import Path

import click

from gen.cli.common import PATH, db_option, say
from gen.names import count, printable
from gen.operate.stored.backup import back_up
from gen.operate.stored.runs import Db


@click.command("backup")
@click.argument("dest", type=PATH)
@db_option
@click.option("--force", is_flag=True, help="Replace DEST, if it is an older backup.")
def command(dest: Path, db: Db, force: bool) -> None:
    """Copy the saved runs to one new file. Programs may go on using them."""
    copied = back_up(db, dest, force)
    say(printable(f"Copied {count(copied, 'run')} to {dest}."))
