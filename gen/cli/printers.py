"""Findings as text, as JSON and as GitHub annotations."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from click import style

from gen.cli.common import count, say
from gen.diagnostics.findings import Finding, Source, Span, in_brief
from gen.names import printable

if TYPE_CHECKING:  # `gen audit` need not wait for the checker to be imported
    from gen.cli.stories import Story

_COLOURS = {"error": "red", "warning": "yellow"}
_WINDOW = 120  # of a very long line, such as minified JSON
_PATH_ENDS = 12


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


def tally(findings: Sequence[Finding]) -> str:
    errors = sum(finding.is_error for finding in findings)
    warnings = len(findings) - errors
    return count(errors, "error") + (
        f", {count(warnings, 'warning')}" if warnings else ""
    )


def _text(finding: Finding, story: Story | None) -> Iterator[str]:
    colour, span = _COLOURS[finding.severity], finding.span
    places = sorted([(span, ""), *((ref.span, ref.name) for ref in finding.also)])
    margin = " " * max(2, len(str(places[-1][0].line)))
    head = style(f"{finding.severity}[{finding.rule}]", fg=colour, bold=True)
    yield head + style(f": {printable(finding.message)}", bold=True)
    where = f"{printable(finding.source.path)}:{span.line}:{span.column}"
    yield f"{margin}{_blue('-->')} {where}"
    yield f"{margin} {_blue('|')}"
    shown = None
    for place, remark in places:
        line, indent, length = _excerpt(finding.source, place)
        if shown != (place.line, line):
            yield f"{_blue(f'{place.line:>{len(margin)}} |')} {line}".rstrip()
        shown = place.line, line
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
    lines = [f"path: {_route(finding)}"] if finding.path else []
    if story and (steps := [f"  {line}" for line in story.lines()]):
        lines += ["for example:", *steps]
    if story and (assumed := story.assumed()):
        lines.append(f"assumed: {assumed}")
    lines = [*map(printable, lines), f"help: {printable(finding.help)}"]
    # The command has a line to itself, to be copied whole.
    return lines + (["to replay it:", f"  {story.command}"] if story else [])


def _blue(text: str) -> str:
    return style(text, fg="blue", bold=True)


def _route(finding: Finding) -> str:
    path, at = list(finding.path), finding.cancelled_at
    if at is not None:
        path[at] += " (cancelled)"
    if (skipped := len(path) - 2 * _PATH_ENDS) > 1:
        hides = at is not None and 0 <= at - _PATH_ENDS < skipped
        path[_PATH_ENDS:-_PATH_ENDS] = [f"({skipped} more{', with a cancel' * hides})"]
    return " -> ".join(path)


def _excerpt(source: Source, span: Span) -> tuple[str, int, int]:
    """The line as it is shown, and the indent and width of the marks under it."""
    line, at = source.line(span.line), span.column - 1
    first = max(0, at - _WINDOW // 2) if len(line) > _WINDOW else 0
    last = first + _WINDOW
    end = min(at + span.length, last)
    before, inside, after = (
        printable(part.replace("\t", "    "))
        for part in (line[first:at], line[at:end], line[end:last])
    )
    before, after = "..." * (first > 0) + before, after + "..." * (last < len(line))
    return before + inside + after, width(before), max(width(inside), 1)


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
