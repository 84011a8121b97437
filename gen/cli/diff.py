"""`gen diff`: what has changed in the specs since a git ref, and what that means."""

import os
import sys
from pathlib import Path

import click

from gen.cli.common import paths_argument, say
from gen.cli.projects import no_specs
from gen.diff import Specs, compare, report
from gen.project.git import commit_id
from gen.project.revisions import then_and_now
from gen.project.settings import load_settings

_FORMS = {
    "text": report.as_text,
    "json": report.as_json,
    "markdown": report.as_markdown,
}


@click.command("diff")
@click.argument("ref", default="HEAD")
@paths_argument
@click.option(
    "--format",
    "form",
    type=click.Choice(list(_FORMS)),
    default="text",
    help="For people, for scripts, or with a diagram for a pull request.",
)
def command(ref: str, paths: tuple[Path, ...], form: str) -> None:
    """Say what has changed in the specs since a git REF, by default HEAD.

    Exit 1 if a saved run could be stranded, a promise or rule is weaker, or routing
    changed with no new `version`.
    """
    if ref != "HEAD" and os.path.exists(ref) and not commit_id(Path(), ref):
        ref, paths = "HEAD", (Path(ref), *paths)
    projects = [
        (Specs(old.verdicts, old.findings), Specs(new.verdicts, new.findings))
        for old, new in then_and_now(ref, paths)
    ]
    if not (diffs := [diff for old, new in projects for diff in compare(old, new)]):
        raise no_specs(paths or load_settings().specs)
    say(_FORMS[form](diffs, ref).removesuffix("\n"))
    sys.exit(0 if all(diff.passed for diff in diffs) else 1)
