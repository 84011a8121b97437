"""`gen stub`: print typed bodies for a spec."""

from pathlib import Path

import click

from gen.cli.common import PATH, out_option
from gen.cli.projects import load_file, require_passed
from gen.emit.python.stub import stub
from gen.errors import CannotRun
from gen.operate.importing import package_name
from gen.project.selection import settings_for


@click.command("stub")
@click.argument("spec", type=PATH)
@out_option
def command(spec: Path, out: Path | None) -> None:
    """Print typed bodies to fill in."""
    if out is not None and out.suffix == ".py":
        raise CannotRun(f"-o is the folder of generated code; to save, add `> {out}`")
    settings = settings_for(spec)
    project = require_passed(load_file(spec, settings))
    graphs = {verdict.graph.name: verdict.graph for verdict in project.verdicts}
    package = package_name(out or settings.out)
    click.echo(stub(project.asked[0].graph, graphs, package).encode(), nl=False)
