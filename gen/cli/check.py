"""`gen check`: report the findings, and what was proved of each graph."""

import os
import sys
from dataclasses import replace
from pathlib import Path

import click

from gen.checks.promises import Status, length_in_words, promises
from gen.checks.statements import statements
from gen.checks.verdict import Verdict
from gen.cli.common import count, load_projects, paths_argument, say
from gen.cli.printers import as_annotation, as_json, print_findings, tally
from gen.cli.stories import stories
from gen.diagnostics.findings import Finding
from gen.names import printable

_COLOURS = {"proved": "green", "waived": "yellow", "broken": "red", "unproved": "red"}


@click.command("check")
@paths_argument
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "github"]),
    default="text",
    help="For people, for scripts, or for annotations in a pull request.",
)
def command(paths: tuple[Path, ...], form: str) -> None:
    """Report each fault in the specs, and what was proved of each graph."""
    project = load_projects(paths)
    if form == "json":
        say(as_json(project))
    elif form == "github":
        told = stories(project.verdicts)
        for finding in project.findings:
            say(as_annotation(_placed_in_repository(finding), told.get(id(finding))))
    else:
        print_findings(project.findings, verdicts=project.verdicts)
        for verdict in project.verdicts:
            _print_verdict(verdict)
        say(
            f"Checked {count(len(project.verdicts), 'graph')}: {tally(project.findings)}."
        )
        if project.findings:
            say(f"For more on a rule, run `gen explain {project.findings[0].rule}`.")
    sys.exit(0 if project.passed else 1)


def _placed_in_repository(finding: Finding) -> Finding:
    """GitHub reads an annotation's path from the checkout's root, not from the step's folder."""
    root = os.environ.get("GITHUB_WORKSPACE")
    path = Path(finding.source.path).resolve()
    if not root or not path.is_relative_to(Path(root).resolve()):
        return finding
    inside = path.relative_to(Path(root).resolve()).as_posix()
    return replace(finding, source=replace(finding.source, path=inside))


def _print_verdict(verdict: Verdict) -> None:
    graph = verdict.graph
    length = length_in_words(verdict) if verdict.passed else "refused"
    name = click.style(printable(graph.name), bold=True)
    say(f"{name} ({printable(graph.source.path)}): {length}")
    for claim, status, evidence in promises(verdict):
        _print_result(status, f"{claim}: {evidence}")
    for rule in statements(verdict, "`{}`".format):
        where = f" in each call of `{rule.called}`" if rule.called else ""
        notes = f" ({rule.notes})" if rule.notes else ""
        _print_result(
            rule.status, f"the rule `{rule.name}`{where}: {rule.words}{notes}"
        )
    say()


def _print_result(status: Status, text: str) -> None:
    word = click.style(f"{status:<8}", fg=_COLOURS[status])
    say(f"  {word} {printable(text)}")
