"""Findings as text, as JSON and as GitHub annotations."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from click import style

from gen.cli.common import say
from gen.diagnostics.excerpts import excerpts
from gen.diagnostics.findings import Finding, in_brief, route, tally
from gen.names import printable

if TYPE_CHECKING:  # `gen audit` need not wait for the checker to be imported
    from gen.operate.walks.stories import Story

_COLOURS = {"error": "red", "warning": "yellow"}


def print_findings(
    findings: Sequence[Finding],
    err: bool = False,
    told: Mapping[int, Story] | None = None,
) -> None:
    """`told` holds their examples, by the `id` of each finding."""
    told, brief = told or {}, in_brief(findings)
    for finding in findings:
        lines = _text(finding, told.get(id(finding)))
        # In brief, a finding is its message and its place.
        say("\n".join(islice(lines, 2) if id(finding) in brief else lines) + "\n", err)


def print_summary(done: str, findings: Sequence[Finding], more: str = "") -> None:
    say(f"{done}: {tally(findings)}{more}.")
    if findings:
        say(f"For more on a rule, run `gen explain {findings[0].rule}`.")


def _text(finding: Finding, story: Story | None) -> Iterator[str]:
    colour, span = _COLOURS[finding.severity], finding.span
    places = excerpts(finding)
    margin = " " * max(2, len(str(places[-1].number)))
    head = style(f"{finding.severity}[{finding.rule}]", fg=colour, bold=True)
    yield head + style(f": {printable(finding.message)}", bold=True)
    where = f"{printable(finding.source.path)}:{span.line}:{span.column}"
    yield f"{margin}{_blue('-->')} {where}"
    yield f"{margin} {_blue('|')}"
    shown = None
    for number, before, inside, after, remark in places:
        line = before + inside + after
        indent, length = width(before), max(width(inside), 1)
        if shown != (number, line):
            yield f"{_blue(f'{number:>{len(margin)}} |')} {line}".rstrip()
        shown = number, line
        mark = (
            _blue(f"{'-' * length} {remark}")
            if remark
            else style("^" * length, fg=colour)
        )
        yield f"{margin} {_blue('|')} {' ' * indent}{mark}"
    for line in _remarks(finding, story):
        yield f"{margin} {' ' if line.startswith(' ') else _blue('=')} {line}"


def _remarks(finding: Finding, story: Story | None) -> list[str]:
    """What follows the message. The lines of an example are indented."""
    lines = [f"path: {route(finding)}"] if finding.path else []
    if story and (steps := [f"  {line}" for line in story.lines()]):
        lines += ["for example:", *steps]
    if story and (assumed := story.assumed()):
        lines.append(f"assumed: {assumed}")
    lines = [*map(printable, lines), f"help: {printable(finding.help)}"]
    # The command has a line to itself, to be copied whole.
    return lines + (["to replay it:", f"  {story.command}"] if story else [])


def _blue(text: str) -> str:
    return style(text, fg="blue", bold=True)


def width(text: str) -> int:
    """The columns that printable text takes in a terminal."""
    from wcwidth import wcswidth  # slow to import, and a clean build never needs it

    return wcswidth(text)


def padded(text: str, columns: int) -> str:
    return text + " " * (columns - width(text))


def as_data(finding: Finding, story: Story | None = None) -> dict[str, object]:
    """For JSON."""
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "file": finding.source.path,
        "line": finding.span.line,
        "column": finding.span.column,
        "message": finding.message,
        "node": finding.node,
        "path": finding.path,
        "help": finding.help,
        **({"other_nodes": finding.other_nodes} if finding.other_nodes else {}),
        **({"user_rule": finding.user_rule} if finding.user_rule else {}),
        **({} if (at := finding.cancelled_at) is None else {"cancelled_at": at}),
        **({"example": story.data(), "command": story.command} if story else {}),
    }


def as_annotation(finding: Finding, story: Story | None = None) -> str:
    """A workflow command, which GitHub shows on the line in a pull request."""
    span = finding.span
    lines = [printable(finding.message), *_remarks(finding, story)]
    place = f"line={span.line},col={span.column},endColumn={span.column + span.length}"
    options = f"{place},title={finding.rule}"
    return annotation(finding.severity, finding.source.path, options, "\n".join(lines))


def annotation(level: str, path: str, options: str, message: str) -> str:
    file = _escape(_in_repository(path)).replace(":", "%3A").replace(",", "%2C")
    return f"::{level} file={file},{options}::{_escape(message)}"


def _in_repository(path: str) -> str:
    """GitHub reads an annotation's path from the checkout's root, not from the step's folder."""
    root, real = os.environ.get("GITHUB_WORKSPACE"), Path(path).resolve()
    if not root or not real.is_relative_to(Path(root).resolve()):
        return path
    return real.relative_to(Path(root).resolve()).as_posix()


def _escape(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
