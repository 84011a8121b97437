"""`gen check`: report the findings, and what was proved of each graph."""

import json
import sys
from pathlib import Path

import click

from gen.checks.promises import Status, length_in_words
from gen.checks.statements import results
from gen.checks.verdict import Verdict
from gen.cli.common import format_option, paths_argument, say
from gen.cli.printers import as_annotation, as_data, print_summary
from gen.cli.projects import load_projects, print_faults
from gen.names import count, printable
from gen.operate.walks.stories import stories
from gen.project.specs import Project

_COLOURS = {"proved": "green", "waived": "yellow", "broken": "red", "unproved": "red"}


@click.command("check")
@paths_argument
@format_option
def command(paths: tuple[Path, ...], form: str) -> None:
    """Report each fault in the specs, and what was proved of each graph."""
    project = load_projects(paths)
    if form == "json":
        say(_as_json(project))
    elif form == "github":
        told = stories(project.verdicts)
        for finding in project.findings:
            say(as_annotation(finding, told.get(id(finding))))
    else:
        print_faults(project, err=False)
        for verdict in project.verdicts:
            _print_verdict(verdict)
        print_summary(
            f"Checked {count(len(project.verdicts), 'graph')}", project.findings
        )
    sys.exit(0 if project.passed else 1)


def _as_json(project: Project) -> str:
    graphs = [
        {"name": v.graph.name, "file": v.graph.source.path, "max_steps": v.max_steps}
        for v in project.verdicts
    ]
    told = stories(project.verdicts)
    findings = [as_data(finding, told.get(id(finding))) for finding in project.findings]
    return json.dumps({"graphs": graphs, "findings": findings}, indent=2)


def _print_verdict(verdict: Verdict) -> None:
    graph = verdict.graph
    length = length_in_words(verdict) if verdict.passed else "refused"
    name = click.style(printable(graph.name), bold=True)
    say(f"{name} ({printable(graph.source.path)}): {length}")
    for claim, status, evidence in results(verdict):
        _print_result(status, f"{claim}: {evidence}")
    say()


def _print_result(status: Status, text: str) -> None:
    word = click.style(f"{status:<8}", fg=_COLOURS[status])
    say(f"  {word} {printable(text)}")
